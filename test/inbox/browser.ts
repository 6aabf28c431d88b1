/** Headless Chromium, on the inbox. With SCREENSHOTS set to a folder, `inspect` saves what it sees there. */
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { chromium } from 'playwright-core';
import { afterTest } from '../support/harness.ts';
import { secretOf } from '../http/support.ts';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const FLAGS =
  '--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync';

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };
export const TALL = { viewport: { width: 1180, height: 1100 } };

export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
export const follow = (page, name) => page.getByRole('link', { name }).click();
export const shows = (page, words) => page.getByText(words).filter({ visible: true }).first().waitFor();
export const stopsShowing = (page, words) => page.getByText(words).waitFor({ state: 'detached' });

function findChromium() {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
    ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)),
  );
  const found = process.env.CHROME_PATH ?? onPath.find((path) => existsSync(path));
  if (!found) throw new Error('Install Chromium or Chrome, and put it on PATH or name it in CHROME_PATH.');
  return found;
}

let browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS.split(' ') });
});
afterAll(() => browser?.close());

/** A new browser profile, signed in by link as `name` if given. An error or a blocked script fails the test. */
export async function open(url, name, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1180, height: 720 }, locale: 'en-US', ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on(
    'console',
    (message) => /Content Security Policy|Trusted/.test(message.text()) && errors.push(message.text()),
  );
  afterTest(async () => {
    await context.close();
    expect(errors).toEqual([]);
  });
  await page.goto(name ? `${url}/#token=${secretOf(name)}` : url);
  if (name) await page.getByRole('button', { name: 'Sign out' }).waitFor();
  return page;
}

/** Checks the page as it is, in light and dark, with axe, and that nothing sticks out sideways. */
export async function inspect(page, name) {
  await page.evaluate(AXE);
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) });
    const { violations } = await page.evaluate('axe.run()');
    expect(
      violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${name}, ${colorScheme}: ${id} ${html}`)),
    ).toEqual([]);
  }
  const overflowing = (all) =>
    all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.className);
  expect(await page.locator('html, nav, dialog, .detail, .rows').evaluateAll(overflowing)).toEqual([]);
  expect(await page.evaluate('innerWidth')).toBe(page.viewportSize().width);
}
