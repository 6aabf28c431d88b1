/** All the script that a visitor without a token gets. It finds a token, and fetches the inbox with it. */
import type { start } from './main.tsx';

/** Local storage belongs to one port. A cookie would reach every other server on the same host. */
const KEY = 'toolwright-token';

const panel = document.querySelector<HTMLElement>('#sign-in')!;
const field = panel.querySelector('input')!;
const problem = panel.querySelector('[role=alert]')!;

async function enter(token: string): Promise<void> {
  const headers = { Authorization: `Bearer ${token}` };
  const response = /^[!-~]+$/.test(token) ? await fetch('inbox.js', { headers }) : undefined;
  if (!response?.ok) throw new Error('The server does not accept that token.');
  const inbox = (await import(URL.createObjectURL(await response.blob()))) as { start: typeof start };
  localStorage.setItem(KEY, token);
  panel.remove();
  inbox.start(token, () => {
    localStorage.removeItem(KEY);
    location.reload();
  });
}

function explain(error: Error): void {
  problem.textContent = error.message;
  panel.hidden = false;
  field.focus();
}

function linkedToken(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get('token');
}

panel.addEventListener('submit', (event) => {
  event.preventDefault();
  enter(field.value.trim()).catch(explain);
});
// A new link that is opened in this tab changes only the fragment.
addEventListener('hashchange', () => linkedToken() !== null && location.reload());

const linked = linkedToken();
if (linked !== null) history.replaceState(null, '', location.pathname);
const token = linked ?? localStorage.getItem(KEY);
if (token === null) panel.hidden = false;
else enter(token).catch(explain);
