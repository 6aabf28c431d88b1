/** What the approver sees, what the policy judges, what the ledger records and what the tool gets are one value. */
import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { defineCascade, ToolError, z } from '../../src/index.ts';
import { harness } from '../support/harness.ts';
import { openShop, startShop, statuses, YES } from '../support/shop.ts';

const sent = (shop) => shop.requests('buy').map(({ args }) => args);

test('a field that the schema does not know is refused by name, and a default is shown', async () => {
  const input = z.object({ table: z.string(), cascade: z.boolean().default(true) });
  const { client, questions, shop } = await openShop({ input, action: () => ({ type: 'drop' }) });
  const stray = await client.call('buy', { table: 'users', dryRun: true });
  expect(await questions(stray).catch(() => 'unasked')).toBe('unasked');
  expect((await stray.result()).error).toEqual({ code: 'invalid_input', message: expect.stringContaining('dryRun') });

  const [question] = await questions(await client.call('buy', { table: 'users' }));
  expect([question.args, sent(shop)]).toEqual([{ table: 'users', cascade: true }, []]);
});

test('a random default and a transform give one value everywhere, on any worker', async () => {
  const judged = [];
  const options = () => ({
    input: z.object({ id: z.string().default(() => randomUUID()), amount: z.number().transform((n) => n * 100) }),
    confirm: (args) => judged.push(args) > 0,
  });
  const { client, questions, shop, workers, startWorker } = await openShop(options());
  const run = await client.call('buy', { amount: 5 });
  const [question] = await questions(run);
  expect(question.args).toEqual({ id: expect.any(String), amount: 500 });

  await workers[0].stop();
  await startWorker({ tools: [shop.buy(options())] });
  await client.decide(question.id, YES);
  const { writes } = await run.result();
  expect([...judged, writes[0].args, ...sent(shop)]).toEqual(Array(judged.length + 2).fill(question.args));
});

test.each([
  ['the same arguments', `{ amount: 5, to: 'a' }`],
  ['a default spelt out', `{ amount: 5, to: 'a', currency: 'USD' }`],
  ['another letter case', `{ amount: 5, to: 'A' }`],
])('a repeat with %s is noticed though its random id and its time differ', async (_name, again) => {
  const input = z.object({
    amount: z.number(),
    to: z.string().toLowerCase(),
    currency: z.string().default('USD'),
    id: z.string().default(() => randomUUID()),
    at: z.number().default(() => Date.now()),
  });
  const { client, questions, shop } = await openShop({ input });
  const run = await client.exec(`
    await tools.buy({ amount: 5, to: 'a' });
    await tools.buy({ amount: 5, to: 'a', currency: 'EUR' });
    await tools.buy(${again});`);
  expect([(await questions(run))[0].hint, shop.amounts()]).toEqual([expect.stringContaining('already called'), [5, 5]]);
});

test('retries and fallbacks get the same random default', async () => {
  const seen = [];
  const down = ({ id }) => (seen.push(id), Promise.reject(new ToolError('down', { retryable: true })));
  const pay = defineCascade({
    name: 'pay',
    description: 'Pay',
    input: z.object({ id: z.string().default(() => randomUUID()) }),
    effect: 'write',
    retry: { maxAttempts: 2, initialInterval: '1ms' },
    strategies: [
      { name: 'card', level: 'ideal', run: down },
      { name: 'bank', level: 'good', run: ({ id }) => seen.push(id) },
    ],
  });
  const { writes } = await (await harness({ tools: [pay] })).call('pay');
  expect(seen).toEqual(Array(3).fill(writes[0].args.id));
});

test('a date, a bigint and an instance keep their types across workers, and no callback can change them', async () => {
  class Money {
    constructor(cents) {
      this.cents = cents;
    }
  }
  const got = [];
  const options = () => ({
    input: z.object({ on: z.coerce.date(), id: z.coerce.bigint(), price: z.number().transform((n) => new Money(n)) }),
    action: undefined,
    confirm: (args) => Boolean(args.on.setFullYear(1999)),
    run: (args) => got.push(args),
  });
  const { client, questions, shop, workers, startWorker } = await openShop(options());
  const run = await client.call('buy', { on: '2030-01-02', id: '12345678901234567890', price: 7 });
  const [question] = await questions(run);
  expect(question.args).toEqual({ on: '2030-01-02T00:00:00.000Z', id: '12345678901234567890', price: { cents: 7 } });
  await workers[0].stop();
  await startWorker({ tools: [shop.buy(options())] });
  await client.decide(question.id, YES);
  await run.result();
  expect(got).toStrictEqual([{ on: new Date('2030-01-02'), id: 12345678901234567890n, price: new Money(7) }]);
});

test('a deploy that changes what the schema makes of a waiting call asks again', async () => {
  const times = (factor) => ({ input: z.object({ amount: z.number().transform((n) => n * factor) }), confirm: true });
  const { client, questions, shop, workers, startWorker } = await openShop(times(1));
  const run = await client.call('buy', { amount: 5 });
  const [first] = await questions(run);
  await workers[0].stop();
  await startWorker({ tools: [shop.buy(times(100))] });
  await client.decide(first.id, YES);

  const [second] = await questions(run);
  expect([second.args, second.id === first.id, sent(shop)]).toEqual([{ amount: 500 }, false, []]);
  await client.decide(second.id, YES);
  expect([statuses(await run.result()), shop.amounts()]).toEqual([['done'], [500]]);
});

test.each([
  ['while it runs', 'read'],
  ['while it runs', 'write'],
  ['in confirm', 'write'],
])('a yes to what a tool found %s (a %s) does not hold once it finds something else', async (where, effect) => {
  let rows = 150;
  const deleted = [];
  const hint = () => `Delete ${rows} rows?`;
  const options =
    where === 'in confirm'
      ? { confirm: hint, run: () => deleted.push(rows) }
      : { run: (_args, ctx) => (ctx.confirmation ? deleted.push(rows) : ctx.requestConfirmation(hint())) };
  const shop = await startShop();
  const { client, questions } = await harness({ tools: [shop.tool('wipe', effect, options)] });
  const run = await client.call('wipe');
  const [first] = await questions(run);
  rows = 150_000;
  await client.decide(first.id, YES);

  const [second] = await questions(run);
  expect([second.hint, deleted]).toEqual([expect.stringContaining('Delete 150000 rows?'), []]);
  await client.decide(second.id, YES);
  expect([(await run.result()).status, deleted]).toEqual(['completed', [150_000]]);
});
