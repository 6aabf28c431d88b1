/**
 * The inbox's two parts. The page is only a sign-in form, which is what a browser gets with a refusal. Its script
 * fetches the inbox with the token, so no route is open and no cookie is needed.
 */
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';

export interface Page {
  html: string;
  script: string;
  /** Its Content-Security-Policy: nothing runs but these two parts, nothing else loads, and no page may frame it. */
  policy: string;
}

/** Found from both src/ and dist/. */
const ASSETS = new URL('../../dist/inbox/', import.meta.url);

const ICON = `<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'><rect width='16' height='16' rx='4' fill='#2457c5'/><path d='M4 5h8M8 5v7' stroke='#fff' stroke-width='2'/></svg>`;

export async function loadPage(): Promise<Page> {
  const read = (name: string): Promise<string> => readFile(new URL(name, ASSETS), 'utf8');
  const [signIn, style, script] = await Promise.all([read('sign-in.js'), read('style.css'), read('main.js')]);
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Toolwright</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
<main id="sign-in" hidden>
  <form class="card">
    <h1>Toolwright</h1>
    <p class="quiet">Open the link that <code>toolwright dev</code> printed, or paste your token.</p>
    <label>Token <input type="password" autocomplete="current-password" required></label>
    <p role="alert" class="problem"></p>
    <button class="primary">Sign in</button>
  </form>
</main>
<noscript>The inbox needs JavaScript.</noscript>
<script type="module">${signIn}</script>
</html>`;
  const source = (text: string): string => `'sha256-${hash('sha256', text, 'base64')}'`;
  const policy = [
    `default-src 'none'`,
    `script-src ${source(signIn)} blob:`,
    `style-src ${source(style)}`,
    `connect-src 'self'`,
    `img-src data:`,
    `base-uri 'none'`,
    `form-action 'none'`,
    `frame-ancestors 'none'`,
    `require-trusted-types-for 'script'`,
  ].join('; ');
  return { html, script, policy };
}
