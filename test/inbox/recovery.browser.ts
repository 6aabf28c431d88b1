/** Taking a job back, and carrying it on. */
import { expect, test } from '@jest/globals';
import { openStore } from '../../src/store/store.ts';
import { afterTest, until } from '../support/harness.ts';
import { follow, inspect, open, PHONE, press, shows, stopsShowing, TALL } from './browser.ts';
import { agency, purchase, TRIP, trip } from '../http/support.ts';

const part = (page, name) => page.getByRole('region', { name, exact: true }).innerText();

test('Undo shows what it would do, leads to its question, and ends in a report', async () => {
  const { as, url, cancelled } = await agency();
  const { runId } = await as('ana').finish(trip());
  const other = await as('ana').finish({ kind: 'call', tool: 'book', args: { what: 'hotel' } });
  const page = await open(url, 'dana', TALL);
  await page.goto(`${url}/#/runs/${runId}`);
  await follow(page, 'Undo…');
  const expectLists = async () => {
    expect(await part(page, 'To undo, newest first')).toMatch(/hotel.*flight/s);
    expect(await part(page, 'Cannot be undone')).toContain('guide');
    expect(await part(page, 'Reused by other runs')).toContain(other.runId);
  };
  await expectLists();
  await inspect(page, 'undo-preview');
  expect((await as('ana').get('runs')).body).toHaveLength(2);

  await press(page, 'Ask to undo');
  await page.getByRole('button', { name: 'Undo 2 writes' }).waitFor();
  await expectLists();
  await inspect(page, 'undo-question');
  await page.setViewportSize(PHONE.viewport);
  await inspect(page, 'phone-undo-question');
  await page.setViewportSize(TALL.viewport);
  expect(cancelled).toEqual([]);
  await press(page, 'Undo 2 writes');
  await shows(page, 'Approved by dana');
  await follow(page, 'See the run');
  expect(await part(page, 'Undone')).toMatch(/hotel.*flight/s);
  expect(await part(page, 'Not undone')).toContain('guide');
  expect(cancelled).toEqual(['hotel-1', 'flight-1']);
  await inspect(page, 'undo-report');

  await page.locator('.lineage').getByRole('link', { name: runId }).click();
  await follow(page, 'Resume…');
  await page.getByLabel('Corrected program').waitFor();
  await follow(page, 'Back to the run');
  await until(async () => (await page.getByText('undone', { exact: true }).count()) === 2);
  await follow(page, 'Undo…');
  await shows(page, 'no write that can be undone');
  expect(await page.getByRole('button', { name: 'Ask to undo' }).isDisabled()).toBe(true);
});

test('Resume shows what it would do, takes corrected code, and says why it is refused', async () => {
  const { as, url, booked, purchases } = await agency();
  const { runId } = await as('ana').finish(trip());
  const shop = await open(url, 'shop');
  await shop.goto(`${url}/#/runs/${runId}/resume`);
  await shows(shop, 'fixes "tier"');
  expect(await shop.getByRole('button', { name: 'Resume' }).count()).toBe(0);

  const page = await open(url, 'dana', TALL);
  await page.goto(`${url}/#/runs/${runId}`);
  await follow(page, 'Resume…');
  expect(await part(page, 'Done, and not made again')).toMatch(/^(?=.*flight)(?=.*guide)(?=.*hotel)(?!.*car)/s);
  await press(page, 'Resume');
  await shows(page, `resumes ${runId}, started by dana`);
  await shows(page, 'Why it failed');

  await follow(page, 'Resume…');
  await page.getByLabel('Correct the program').check();
  const editor = page.getByLabel('Corrected program');
  await until(async () => (await editor.inputValue()) === TRIP);
  await editor.fill(TRIP.replace('car', 'train'));
  await page.reload();
  await editor.waitFor();
  await inspect(page, 'resume');
  await page.setViewportSize(PHONE.viewport);
  await inspect(page, 'phone-resume');
  await page.setViewportSize(TALL.viewport);
  await press(page, 'Resume with this code');
  await shows(page, /^booked$/);
  expect([booked, purchases.length]).toEqual([['flight', 'hotel', 'train'], 1]);
  await inspect(page, 'resumed');

  await page.goto(`${url}/#/runs/${runId}/resume`);
  await shows(page, (await as('ana').get(`runs/${runId}/resume`)).body.refusal.message);
  expect(await page.getByRole('button', { name: 'Resume' }).count()).toBe(0);
  await inspect(page, 'resume-refused');
});

test('a pending write shows its key until its service completes it', async () => {
  const { as, url, tickets } = await agency();
  const { runId } = (await as('ana').post('runs', { kind: 'call', tool: 'ticket' })).body;
  const page = await open(url, 'ana');
  await page.goto(`${url}/#/runs/${runId}`);
  await shows(page, 'Its service has accepted it');
  expect(await page.getByRole('list', { name: 'Writes' }).innerText()).toMatch(new RegExp(`^pending.*${tickets[0]}`));
  await inspect(page, 'pending');
  await as('airline').post(`writes/${tickets[0]}/complete`, { result: 'Ticket 17' });
  await shows(page, /^Ticket 17$/);
  await stopsShowing(page, 'Its service has accepted it');
});

test('an undo of 10,000 writes is fetched once and shown a page at a time, with what needs a look first', async () => {
  const { as, url, settings } = await agency();
  const real = await as('ana').ask(purchase('motor'));
  // Making that many writes would take minutes, and the page reads only the question.
  const store = await openStore(settings);
  afterTest(() => store.close());
  const { execution, requestedAt, expiresAt } = await store.approvals.get(real.id);
  const line = (n) => ({ tool: 'book', args: { what: `seat ${n}` }, key: `k${n}`, status: 'done' });
  const undo = Array.from({ length: 10_000 }, (_, n) => ({ ...line(n), ...(n === 9000 && { reusedBy: ['other'] }) }));
  const form = { value: { undo, left: [{ ...line('in the aisle'), reason: 'It has no undo.' }] } };
  const question = { id: 'many', kind: 'undo', tool: 'book', hint: 'Undo 10,000 writes?', args: { value: {} }, form };
  await store.approvals.open(execution, question, requestedAt, expiresAt);

  const page = await open(url, 'ana');
  let fetched = 0;
  page.on('request', (request) => request.url().endsWith('/approvals/many') && fetched++);
  await follow(page, /Undo 10,000/);
  await shows(page, '1–25 of 10,000');
  expect(await page.getByRole('article').innerText()).toMatch(/in the aisle.*seat 9000.*Reused by other.*seat 0/s);
  await inspect(page, 'undo-many');
  await press(page, 'Next');
  await shows(page, '"seat 49"');
  await page.getByLabel('Search these writes').fill('SEAT 9999');
  await shows(page, '1 of 10,000');
  await page.waitForRequest('**/approvals/many?brief=true');
  expect([fetched, await page.getByRole('button', { name: 'Undo 10,000 writes' }).count()]).toEqual([1, 1]);
});
