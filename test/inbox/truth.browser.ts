/** What the inbox says stays true when tabs, workers and the network do not behave. */
import { expect, test } from '@jest/globals';
import { scripted } from '../../src/index.ts';
import { until } from '../support/harness.ts';
import { follow, inspect, open, PHONE, press, shows, stopsShowing } from './browser.ts';
import { invoice, payRun, purchase, secretOf, served } from '../http/support.ts';

async function signIn(page, name) {
  await page.getByLabel('Token').fill(secretOf(name));
  await press(page, 'Sign in');
}

test('signing out ends the sign-in of every tab, and leaves no draft for the next person', async () => {
  const { as, url } = await served();
  const { id } = await as('ana').ask(purchase('motor'));
  const first = await open(url, 'ana');
  const tabs = [first, await first.context().newPage(), await first.context().newPage()];
  for (const tab of tabs) {
    await tab.goto(`${url}/#/questions/${id}`);
    await tab.getByLabel('Note').fill('For my eyes');
  }
  // This tab is elsewhere when it happens, and so hears nothing of it.
  await tabs[2].goto('about:blank');
  await press(first, 'Sign out');
  await tabs[1].getByLabel('Token').waitFor();
  await signIn(first, 'dana');
  await first.getByLabel('Note').waitFor();
  await tabs[1].reload();
  await tabs[2].goBack();
  for (const tab of tabs) {
    await shows(tab, /^dana$/);
    expect(await tab.getByLabel('Note').inputValue()).toBe('');
  }
});

test('with no worker, the saved answer is shown with who gave it, also to the one who came second', async () => {
  const { as, url, workers, startWorker } = await served();
  const { id } = await as('ana').ask(purchase('motor'));
  await workers[0].stop();
  const page = await open(url, 'dana');
  await follow(page, /Buy motor/);
  const denial = Promise.withResolvers();
  await page.route('**/decision', async (route) => {
    denial.resolve(as('omar').post(`approvals/${id}/decision`, { approved: false, note: 'Too dear' }));
    await until(async () => (await as('ana').get(`approvals/${id}`)).body.answer);
    await route.continue();
  });
  const [reply] = await Promise.all([page.waitForResponse('**/decision'), press(page, 'Approve')]);
  expect((await reply.json()).error.message).toContain('already answered by omar');
  await shows(page, 'It came before yours');
  await page.reload();
  await shows(page, /omar said no: Too dear.*saved, and waits for a worker/);
  expect(await page.getByRole('button', { name: 'Approve' }).count()).toBe(0);
  await inspect(page, 'saved');
  await startWorker();
  await shows(page, 'Denied by omar');
  await denial.promise;
});

test('a lost reply is called that, until the question shows what came of the answer', async () => {
  const { as, url } = await served();
  await Promise.all(['motor', 'belt', 'chain'].map((part) => as('ana').ask(purchase(part))));
  const page = await open(url, 'ana');
  await follow(page, /Buy motor/);
  await page.getByLabel('Note').fill('Fine');
  await page.route('**/decision', (route) => route.fulfill({ status: 502, body: 'Bad Gateway' }), { times: 1 });
  await press(page, 'Approve');
  await shows(page, /status 502.*may or may not have arrived/);
  await page.route('**/decision', (route) => route.fetch().then(() => route.abort()));
  await Promise.all([page.waitForEvent('requestfailed'), press(page, 'Approve')]);
  await shows(page, 'Approved by ana: Fine');
  expect(await page.getByRole('article').innerText()).not.toMatch(/not sent|No reply|did not count/);

  await page.getByRole('link', { name: /Buy motor/ }).waitFor({ state: 'detached' });
  await page.getByLabel('Select the single calls').check();
  await follow(page, 'Review 2 selected');
  await press(page, 'Deny 2');
  await shows(page, '2 of 2 answers counted.');
  await stopsShowing(page, 'No reply');
});

test("a proxy's error does not blame the token, and a double click signs in once", async () => {
  const { url } = await served({}, { workers: 0 });
  const page = await open(url);
  await page.route('**/inbox.js', (route) => route.fulfill({ status: 502, body: 'Bad Gateway' }), { times: 1 });
  await signIn(page, 'ana');
  await shows(page, 'status 502. Try again');

  const held = Promise.withResolvers();
  let requests = 0;
  await page.route('**/inbox.js', (route) => (requests++, held.promise.then(() => route.continue())));
  await page.getByRole('button', { name: 'Sign in' }).dblclick();
  await stopsShowing(page, 'status 502');
  held.resolve();
  await shows(page, 'Nothing waits');
  expect([requests, await page.getByRole('banner').count()]).toEqual([1, 1]);
});

test('a run is shown as cancelling until it has ended', async () => {
  const { as, url, workers, startWorker } = await served();
  const { runId } = await as('acme').ask(purchase('motor'));
  await workers[0].stop();
  const page = await open(url, 'acme');
  await page.goto(`${url}/#/runs/${runId}`);
  page.once('dialog', (dialog) => dialog.accept());
  await press(page, 'Cancel run');
  await shows(page, 'Cancelling.');
  await page.reload();
  await shows(page, 'Cancelling.');
  expect(await page.getByText(/Cancel run|Open in Temporal/).count()).toBe(0);
  await startWorker();
  await shows(page, /^Cancelled$/);
  await stopsShowing(page, 'Cancelling.');
});

test('rows with one hint can be told apart, and a task and an argument can be read whole, as text', async () => {
  const letter = (name) => `Dear customer, we are writing about your order.\nYours, "${name}"\nC:\\new`;
  const args = { part: 'motor', amount: 5000, letter: letter('Ada') };
  const { as, url } = await served({ models: [scripted([{ call: 'buy', args }, 'Done'])] });
  const task = `${'Buy the motor. '.repeat(30)}\nThen stop.`;
  const { runId } = await as('ana').ask({ kind: 'agent', task });
  await as('ana').ask({ kind: 'call', tool: 'buy', args: { ...args, letter: letter('Bo') } });
  const page = await open(url, 'ana', PHONE);
  await shows(page, /^letter: ….*Bo/);
  await inspect(page, 'phone-alike');
  await follow(page, /letter: ….*Ada/);
  await shows(page, 'Then stop.');
  const article = () => page.getByRole('article').innerText();
  expect(await article()).toContain(task);
  expect(await article()).toContain(letter('Ada'));
  await inspect(page, 'phone-letter');
  await press(page, 'Approve');
  await as('ana').result(runId);
  await follow(page, runId);
  await press(page, 'All arguments');
  await shows(page, 'Then stop.');
  expect(await article()).toContain(task);
  expect(await article()).toContain(letter('Ada'));
});

test('a search ignores case in any script, finds ids, and outlasts Back and a reload', async () => {
  const { as, url } = await served();
  const [power, belt] = await Promise.all(['Électricité', 'belt'].map((part) => as('ana').ask(purchase(part))));
  const page = await open(url, 'ana', PHONE);
  const search = page.getByLabel('Search questions');
  const findsOnly = ({ hint }) =>
    until(async () => (await page.locator('.rows strong').allInnerTexts()).join() === hint);
  await search.fill(belt.id);
  await findsOnly(belt);
  await search.fill('électricité');
  await findsOnly(power);
  for (const leaveAndReturn of [
    () => follow(page, /Buy/).then(() => follow(page, 'All questions')),
    () => follow(page, 'Runs').then(() => page.goBack()),
    () => page.reload(),
  ]) {
    await leaveAndReturn();
    await findsOnly(power);
    expect(await search.inputValue()).toBe('électricité');
  }
});

test('a saved edit that a worker then refuses is no longer called saved', async () => {
  const { as, url, workers, startWorker } = await served();
  const { id } = await as('ana').ask(payRun([invoice(1, 'Acme', 100)]));
  await workers[0].stop();
  const edits = { 1: invoice(1, 'nobody', 100) };
  const refused = as('omar').post(`approvals/${id}/decision`, { approved: true, edits });
  const page = await open(url, 'dana');
  await follow(page, /Make 1 write/);
  await shows(page, 'waits for a worker');
  await startWorker();
  await shows(page, 'A saved answer was not taken');
  await stopsShowing(page, 'waits for a worker');
  await refused;
  expect(await page.getByRole('button', { name: 'Approve 1 write' }).count()).toBe(1);
});
