/**
 * All the script that a visitor without a token gets. It finds a token, and fetches the inbox with it.
 *
 * A browser has one sign-in, which all of its tabs share. A tab's drafts belong to that sign-in and to no later one.
 */
import type { start } from './main.tsx';

/** Local storage belongs to one port. A cookie would reach every other server on the same host. */
const TOKEN = 'toolwright-token';
/** Tells one sign-in from the next. A tab keeps its own copy beside its drafts. */
const SIGN_IN = 'toolwright-sign-in';

const panel = document.querySelector<HTMLElement>('#sign-in')!;
const field = panel.querySelector('input')!;
const problem = panel.querySelector('[role=alert]')!;
let isEntering = false;

async function fetchInbox(token: string): Promise<{ start: typeof start }> {
  const refused = 'The server does not accept that token.';
  if (!/^[!-~]+$/.test(token)) throw new Error(refused);
  const unreached = (): never => {
    throw new Error('The server could not be reached. Try again in a moment.');
  };
  const response = await fetch('inbox.js', { headers: { Authorization: `Bearer ${token}` } }).catch(unreached);
  if (response.status === 401) throw new Error(refused);
  if (!response.ok) throw new Error(`The server answered with status ${response.status}. Try again in a moment.`);
  return (await import(URL.createObjectURL(await response.blob().catch(unreached)))) as { start: typeof start };
}

async function enter(token: string, isStored: boolean): Promise<void> {
  const inbox = await fetchInbox(token);
  const isNew = localStorage.getItem(TOKEN) !== token;
  if (isNew && isStored) return location.reload();
  if (isNew || localStorage.getItem(SIGN_IN) === null) localStorage.setItem(SIGN_IN, String(Math.random()));
  localStorage.setItem(TOKEN, token);
  const signIn = localStorage.getItem(SIGN_IN)!;
  if (sessionStorage.getItem(SIGN_IN) !== signIn) sessionStorage.clear();
  sessionStorage.setItem(SIGN_IN, signIn);

  const goesOn = (): boolean => {
    if (localStorage.getItem(SIGN_IN) === signIn) return true;
    sessionStorage.clear();
    location.reload();
    return false;
  };
  // A page that Back brings out of the browser's cache has missed the first of these.
  for (const event of ['storage', 'pageshow']) addEventListener(event, goesOn);
  panel.remove();
  inbox.start({
    token: () => (goesOn() ? token : ''),
    signOut() {
      for (const key of [TOKEN, SIGN_IN]) localStorage.removeItem(key);
      goesOn();
    },
  });
}

function tryToEnter(token: string, isStored = false): void {
  if (isEntering) return;
  isEntering = true;
  problem.textContent = '';
  enter(token, isStored).catch((error: Error) => {
    isEntering = false;
    problem.textContent = error.message;
    panel.hidden = false;
    field.value = token;
    field.select();
  });
}

function linkedToken(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get('token');
}

panel.addEventListener('submit', (event) => {
  event.preventDefault();
  tryToEnter(field.value.trim());
});
// A new link that is opened in this tab changes only the fragment.
addEventListener('hashchange', () => linkedToken() !== null && location.reload());
// After a failed start the form holds the stored token, which must not outlast a sign-out in another tab.
addEventListener('storage', ({ key, newValue }) => {
  if (key === TOKEN && newValue === null) field.value = '';
});

const linked = linkedToken();
if (linked !== null) history.replaceState(null, '', location.pathname);
const token = linked ?? localStorage.getItem(TOKEN);
if (token === null) panel.hidden = false;
else tryToEnter(token, linked === null);
