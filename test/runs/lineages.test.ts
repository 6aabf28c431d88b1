/** A run that is continued, re-planned or reset knows what came before. The models here are scripted. */
import { expect, test } from '@jest/globals';
import { ModelError, scripted } from '../../src/index.ts';
import { harness, until } from '../support/harness.ts';
import { NO, openShop, startShop, statuses, YES } from '../support/shop.ts';

const buy = (amount, n) => ({ call: 'buy', args: { amount, n } });
const code = (text) => ({ call: 'run_code', args: { code: text } });
const FAIL = Symbol('fail');

/** One model for every run, whose lines are used up in order. */
function saying(...lines) {
  const next = () => {
    const line = lines.shift() ?? 'Done.';
    if (line === FAIL) throw new ModelError('refused', { retryable: false, fault: 'reply' });
    return line;
  };
  return { models: [scripted(next)] };
}

test('a run that continues a failed one asks before it makes the same write, and so does a second branch', async () => {
  const { client, run, questions, shop } = await openShop({}, saying(buy(5), FAIL, buy(5), buy(5)));
  const first = await run('Buy');
  expect([first.status, statuses(first)]).toEqual(['failed', ['done']]);
  for (const task of ['Go on', 'Go on again']) {
    const [question] = await questions(await client.run(task, { continueFrom: first.runId }));
    expect([question.hint, shop.amounts()]).toEqual([expect.stringContaining('already called buy'), [5]]);
  }
});

test('a continued run keeps the low confidence of its ancestors, and asks again for what was denied', async () => {
  const shop = await startShop();
  const guess = shop.read({ run: (_args, ctx) => ctx.degraded(7, { confidence: 'low', reason: 'It is a guess' }) });
  const { client, run, questions } = await harness({
    tools: [guess, shop.buy({ minConfidence: 'high' })],
    ...saying({ call: 'read' }, buy(7), 'Denied.', 'Yes?', buy(7)),
  });
  const first = await client.run('Buy');
  await client.decide((await questions(first))[0].id, NO);
  await first.result();
  const second = await run('Hello', { continueFrom: first.id });

  const third = await client.run('Buy after all', { continueFrom: second.runId });
  const [question] = await questions(third);
  expect([question.hint, shop.amounts()]).toEqual([expect.stringContaining("this run's is low"), []]);
  await client.decide(question.id, YES);
  expect(await third.result()).toMatchObject({ confidence: 'low', reason: expect.stringContaining('It is a guess') });
});

test.each([
  ['directly', buy(900)],
  ['in a program', code('await tools.buy({ amount: 900 })')],
])('after a denial, a model that calls the tool %s for less is asked about', async (_how, call) => {
  const { client, questions, shop } = await openShop({}, saying(buy(5000), call));
  const run = await client.run('Pay 5000');
  await client.decide((await questions(run))[0].id, NO);
  expect(await questions(run)).toMatchObject([{ args: { amount: 900 }, hint: expect.stringContaining('denied') }]);
  expect(shop.amounts()).toEqual([]);
});

test('so is one that gave its question up at a deadline', async () => {
  const hasty = code('return Promise.race([tools.buy({ amount: 5000 }), tools.read({})])');
  const { client, shop } = await openShop({}, saying(hasty, buy(900)));
  shop.on('read', () => until(async () => (await client.approvals()).length === 1).then(() => ({})));
  await client.run('Pay 5000');
  await until(async () => shop.amounts().length > 0 || (await client.approvals())[0]?.args.amount === 900);
  expect(shop.amounts()).toEqual([]);
});

test("an agent's unapproved cost has a ceiling of 5000 by default, over its whole lineage", async () => {
  const three = (from) => code(`for (let n = ${from}; n < ${from + 3}; n++) await tools.buy({ amount: 900, n })`);
  const { client, run, questions, shop } = await openShop({}, saying(three(0), 'Done.', three(3)));
  const first = await run('Pay');
  const [question] = await questions(await client.run('Pay more', { continueFrom: first.runId }));
  expect([question.hint, shop.amounts().length]).toEqual([expect.stringContaining('5400, over the limit of 5000'), 5]);
});

test("the config can lift that ceiling, and a person's own program has none", async () => {
  const six = 'for (let n = 0; n < 6; n++) await tools.buy({ amount: 900, n })';
  const lifted = await openShop({}, { ...saying(code(six)), approvals: { maxUnapprovedCost: Infinity } });
  expect(statuses(await lifted.run('Pay'))).toEqual(Array(6).fill('done'));
  expect(statuses(await (await openShop()).exec(six))).toEqual(Array(6).fill('done'));
});

test("after a program fails, the next one's first call of a tool that it wrote with asks, once", async () => {
  const pay = 'await tools.buy({ amount: 5, memo: `${Date.now()} ${Math.random()}` });';
  const { client, questions, shop } = await openShop({}, saying(code(`${pay} oops();`), code(pay + pay)));
  const run = await client.run('Pay');
  const [question] = await questions(run);
  expect([question.hint, shop.amounts()]).toEqual([expect.stringContaining('stopped half-way'), [5]]);
  await client.decide(question.id, YES);
  expect(statuses(await run.result())).toEqual(['done', 'done', 'done']);
});

test('a tool with its own key needs no such question', async () => {
  const program = (ns, end) => code(`for (const n of [${ns}]) await tools.buy({ amount: 5, n }); ${end}`);
  const { run, shop } = await openShop({ key: ({ n }) => n }, saying(program('1', 'oops()'), program('1, 2', '')));
  expect([(await run('Pay')).status, shop.amounts()]).toEqual(['completed', [5, 5]]);
});

test('a program that is reset reads the same clock, so its writes are made once and listed once', async () => {
  const { client, shop, reset } = await openShop();
  const run = await client.exec(`
    await tools.buy({ amount: 1, at: new Date() });
    await tools.read({});
    await sleep(5);
    await tools.buy({ amount: 2, at: Date.now(), nonce: Math.random() });`);
  await run.result();
  const again = await (await reset(run.id)).result();
  expect([statuses(again), shop.amounts()]).toEqual([
    ['done', 'done'],
    [1, 2],
  ]);
  const made = (await run.timeline()).filter(({ type, tool }) => type === 'call.finished' && tool === 'buy');
  expect(made).toHaveLength(2);
});

test('a program whose read has changed by the reset asks before it writes something else in the same place', async () => {
  const { client, shop, reset } = await openShop();
  shop.on('read', (_args, number) => ({ amount: number }));
  const run = await client.exec('await tools.buy(await tools.read({}))');
  await run.result();
  await reset(run.id);
  const question = await until(async () => (await client.approvals())[0]);
  expect([question.hint, shop.amounts()]).toEqual([expect.stringContaining('before it was reset'), [1]]);
});
