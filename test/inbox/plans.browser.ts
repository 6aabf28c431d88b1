import { text } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { defineTool, z } from '../../src/index.ts';
import { until } from '../support/harness.ts';
import { follow, inspect, open, PHONE, press, shows, stopsShowing } from './browser.ts';
import { invoice, payRun, purchase, served } from '../http/support.ts';

const INVOICES = [
  invoice(2041, 'Northwind Freight', 840),
  invoice(2042, 'Électricité du Nord', 1275.4),
  invoice(2043, 'Harbor Steel', 18_400),
  invoice(2044, 'Pine Office Supply', 96.5),
  invoice(2041, 'Northwind Freight', 840),
  invoice(2045, 'Kite Software', 490),
];
const DESK = { viewport: { width: 1280, height: 900 } };

const totals = (page) => page.getByRole('list', { name: 'Totals' }).innerText();
const showsLines = (page, numbers) =>
  until(
    async () =>
      (await page.locator('tbody th').allInnerTexts()).map((each) => /\d+/.exec(each)[0]).join() === numbers.join(),
  );
const isFocused = (page, name) => page.getByRole('button', { name }).and(page.locator(':focus')).waitFor();

test('a plan is searched, sorted, struck from and edited by keyboard, and two people approve what is left', async () => {
  const { as, url, payments } = await served();
  const { id, runId } = await as('ana').ask(payRun(INVOICES, { id: 'march-payments' }));
  await as('ana').ask(purchase('motor-2kw', { id: 'restock' }));
  await as('omar').post(`approvals/${id}/decision`, { approved: true });
  const page = await open(url, 'dana', DESK);
  await follow(page, /Make 6 writes/);
  await shows(page, 'Needs 1 more person with the role finance');
  await shows(page, 'omar said yes');
  expect(await totals(page)).toMatch(/6 writes\s+cost 21,941.90/);

  await press(page, 'amount');
  await showsLines(page, [4, 6, 1, 5, 2, 3]);
  await page.getByLabel('Search lines').fill('ÉLECTRICITÉ');
  await showsLines(page, [2]);
  await page.reload();
  await showsLines(page, [2]);
  await page.getByLabel('Search lines').fill('');
  await press(page, 'line');

  await page.getByRole('button', { name: 'Strike line 4' }).focus();
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Space');
  await isFocused(page, 'Restore line 5');
  expect(await totals(page)).toMatch(/5 writes\s+cost 21,101.90\s+1 struck; was 21,941.90/);
  await page.getByRole('button', { name: 'Approve 5 of 6 writes', disabled: false }).waitFor();
  await inspect(page, 'plan');

  await page.getByRole('button', { name: 'Edit line 6' }).press('Enter');
  await page.getByLabel('amount').fill('49,00');
  await page.keyboard.press('Enter');
  await shows(page, 'no comma');
  await inspect(page, 'plan-edit');
  await page.getByLabel('amount').fill('49');
  await page.getByLabel('method').selectOption('card');
  await page.getByLabel('supplier').fill('nobody');
  await page.keyboard.press('Enter');
  await isFocused(page, 'Edit line 6');
  expect(await totals(page)).toMatch(/cost 20,611.90 plus that of 1 edited line/);
  await press(page, 'Approve 5 of 6 writes, 1 edited');
  await shows(page, 'no such supplier');

  await page.reload();
  await press(page, 'Edit line 6');
  await page.getByLabel('supplier').fill('Kite Software');
  await press(page, 'Keep edit');
  await inspect(page, 'plan-changed');
  await press(page, 'Approve 5 of 6 writes, 1 edited');
  await shows(page, 'Changed by dana, with 1 line struck and 1 line edited');
  expect(await page.getByRole('article').innerText()).not.toMatch(/approved/i);
  await follow(page, 'Open the changed plan');
  await shows(page, 'Your vote is recorded. It still needs 1 more person');
  await shows(page, 'Struck before this plan');
  await shows(page, 'edited by dana: amount was 490, method was not given');
  expect(await totals(page)).toMatch(/5 writes\s+cost 20,660.90/);
  await inspect(page, 'plan-replaced');
  expect(payments).toEqual([]);

  const phone = await open(url, 'omar', PHONE);
  await follow(phone, /Make 5 writes/);
  await phone.getByLabel('Sort').selectOption('By cost ↓');
  await showsLines(phone, [3, 2, 1, 4, 5]);
  await inspect(phone, 'phone-plan');
  await press(phone, 'Edit line 2');
  await inspect(phone, 'phone-plan-edit');
  await press(phone, 'Cancel');
  await press(phone, 'Approve 5 writes');
  await shows(phone, 'Approved by dana and omar');
  await inspect(phone, 'phone-plan-approved');
  await as('ana').result(runId);
  expect(payments).toEqual([...INVOICES.slice(0, 4), { ...INVOICES[5], amount: 49, method: 'card' }]);
});

test("marks that another's answer has overtaken are shown on the new plan", async () => {
  const { as, url } = await served();
  const { id } = await as('ana').ask(payRun(INVOICES));
  const page = await open(url, 'omar', DESK);
  await follow(page, /Make 6 writes/);
  await press(page, 'Strike line 4');
  await as('dana').post(`approvals/${id}/decision`, { approved: true, strike: [5] });
  await follow(page, 'Open the changed plan');
  await shows(page, /Strike pay .*Pine Office Supply/);
  expect(await totals(page)).toMatch(/5 writes/);
  await press(page, 'Dismiss');
  await stopsShowing(page, 'You had marked changes');
});

test('a token that cannot vote is told so, and can still read a plan and a dry run and save them', async () => {
  const { as, url } = await served();
  await as('dana').ask(payRun(INVOICES));
  const code = `const { reference } = await tools.pay(input[0]);
    await tools.buy({ part: reference, amount: 1 });`;
  const dry = await as('dana').finish(payRun(INVOICES, { code, plan: undefined, dryRun: true }));
  const page = await open(url, 'dana', DESK);
  const saved = async () => {
    const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download CSV')]);
    return text(await download.createReadStream());
  };
  await follow(page, /Make 6 writes/);
  await shows(page, 'You cannot vote: dana started this run');
  expect(await page.getByRole('button', { name: /Approve|Deny|Strike|Edit/ }).count()).toBe(0);
  expect(await saved()).toContain('2,pay,INV-2042,Électricité du Nord,1275.4');

  await page.goto(`${url}/#/runs/${dry.runId}`);
  await shows(page, 'nothing was written');
  await page.getByRole('cell', { name: 'known after line 1' }).waitFor();
  expect(await saved()).toContain('known after line 1');
  await inspect(page, 'dry-run');
  await page.setViewportSize({ width: 600, height: 900 });
  await shows(page, 'Not every column fits');
});

test('a long plan is fetched once and shown a page at a time, and a search can be struck whole', async () => {
  const { as, url } = await served();
  const invoices = Array.from({ length: 300 }, (_, n) => invoice(n + 1, n % 3 === 0 ? 'Acme' : 'Bolt', 10));
  const { id } = await as('ana').ask(payRun(invoices));
  const page = await open(url, 'ana', DESK);
  const requests = [];
  page.on('request', (request) => request.url().includes(id) && requests.push(new URL(request.url()).search));
  await follow(page, /Make 300 writes/);
  await press(page, 'Next');
  await shows(page, '51–100 of 300');
  expect(await page.locator('tbody tr').count()).toBe(50);
  await page.getByLabel('Search lines').fill('acme');
  await press(page, 'Strike these 100');
  await page.getByRole('button', { name: 'Approve 200 of 300 writes' }).waitFor();
  await until(() => requests.length > 1);
  expect(requests.filter((query) => query !== '?brief=true')).toEqual(['']);
});

test("a single call's arguments are edited in a form, or as JSON", async () => {
  const { as, url, purchases } = await served();
  const { runId } = await as('ana').ask(purchase('motor'));
  const page = await open(url, 'ana');
  await follow(page, /Buy motor/);
  await press(page, 'Edit arguments');
  await page.getByLabel('amount').fill('4000');
  await press(page, 'Edit as JSON');
  const json = page.getByLabel('All arguments');
  await json.fill((await json.inputValue()).replace('{', '{"rush": true,'));
  await press(page, 'Keep edit');
  await inspect(page, 'call-edited');
  await press(page, 'Approve as edited');
  await shows(page, 'Approved by ana, with edited arguments');
  await as('ana').result(runId);
  expect(purchases).toEqual([{ part: 'motor', amount: 4000, rush: true }]);
});

test('single calls are answered together, each shown whole and with its own result', async () => {
  const { as, url, purchases, payments } = await served();
  const ana = as('ana');
  const [, belt, , large] = await Promise.all([
    ana.ask(purchase('motor')),
    ana.ask(purchase('belt')),
    ana.ask({ kind: 'call', tool: 'pay', args: INVOICES[2] }),
    ana.ask(purchase('long'.padEnd(3000, '.'))),
    ana.ask(payRun(INVOICES)),
  ]);
  const page = await open(url, 'dana', DESK);
  await page.getByLabel('Select the single calls').check();
  await follow(page, 'Review 3 selected');
  await shows(page, '"Harbor Steel"');
  await inspect(page, 'together');
  await ana.post(`approvals/${belt.id}/decision`, { approved: false });
  await press(page, 'Approve 3');
  await shows(page, '2 of 3 answers counted. 1 did not.');
  const resultOf = (words) => page.locator('.selected', { hasText: words }).locator('.ending').innerText();
  expect(await Promise.all(['motor', 'belt', 'Harbor'].map(resultOf))).toEqual([
    'Approved.',
    'This question was already denied by ana.',
    expect.stringContaining('Your vote is recorded. It still needs 1 more person'),
  ]);
  await page.setViewportSize(PHONE.viewport);
  await inspect(page, 'phone-together');
  await until(() => purchases.length === 1);
  expect([payments, (await ana.get(`approvals/${large.id}`)).body.settlement]).toEqual([[], undefined]);
});

test('an edit starts from the arguments before parsing, and keeps one that is not known yet', async () => {
  const tips = [];
  const tip = defineTool({
    name: 'tip',
    description: 'Add a tip to a payment',
    input: z.object({ reference: z.string(), amount: z.number().transform((dollars) => dollars * 100) }),
    effect: 'write',
    expose: 'both',
    run: (args) => tips.push(args),
  });
  const { as, url } = await served({ tools: [tip] });
  const code = 'await tools.tip({ reference: (await tools.pay(input[0])).reference, amount: 5 });';
  const { runId } = await as('ana').ask(payRun(INVOICES, { code }));
  const page = await open(url, 'ana', DESK);
  await follow(page, /Make 2 writes/);
  await page.getByRole('cell', { name: '500', exact: true }).waitFor();
  await press(page, 'Edit line 2');
  expect(await page.getByLabel('amount').inputValue()).toBe('5');
  await page.getByLabel('amount').fill('7');
  await press(page, 'Keep edit');
  await press(page, 'Approve 2 writes, 1 edited');
  await follow(page, 'Open the changed plan');
  await page.getByRole('cell', { name: '700', exact: true }).waitFor();
  await press(page, 'Approve 2 writes');
  await as('ana').result(runId);
  expect(tips).toEqual([{ reference: 'paid INV-2041', amount: 700 }]);
});
