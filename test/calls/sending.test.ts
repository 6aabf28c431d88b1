/** Only a tool can say that nothing happened. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { defineCascade, ToolError, z } from '../../src/index.ts';
import { afterTest, harness, until } from '../support/harness.ts';
import { serveJson } from '../support/json-server.ts';
import { closedUrl, never, openShop, startShop, statuses, YES } from '../support/shop.ts';

const POST = { method: 'POST', body: '{"args":{}}' };

/** A write by `card`, which falls back to the shop's `bank`. */
async function setUp(card, options = {}) {
  const shop = await startShop();
  const closed = await closedUrl();
  const pay = defineCascade({
    name: 'pay',
    description: 'Pay',
    input: z.object({}),
    effect: 'write',
    retry: { maxAttempts: 3, initialInterval: '1ms' },
    strategies: [
      { name: 'card', level: 'ideal', ...card({ charge: `${shop.url}/charge`, closed }) },
      { name: 'bank', level: 'good', run: shop.send('bank') },
    ],
    ...options,
  });
  const sent = () => ['charge', 'bank'].map((name) => shop.requests(name).length);
  return { shop, sent, ...(await harness({ tools: [pay] })) };
}

test.each([
  ['fetch', () => fetch, undefined],
  ['ctx.fetch with fetchOnly', (ctx) => ctx.fetch, true],
])(
  'a charge whose second request by %s is refused a connection is made once, and is unknown',
  async (_, by, fetchOnly) => {
    const { client, questions, sent } = await setUp(
      ({ charge, closed }) => ({
        ...(fetchOnly && { fetchOnly }),
        run: (_args, ctx) => by(ctx)(charge, POST).then(() => by(ctx)(closed, POST)),
      }),
      { confirm: true },
    );
    const run = await client.call('pay');
    await client.decide((await questions(run))[0].id, YES);
    expect(await questions(run)).toMatchObject([{ kind: 'outcome', hint: expect.stringContaining('ECONNREFUSED') }]);
    await run.cancel();
    expect([statuses(await run.result()), sent()]).toEqual([['unknown'], [1, 0]]);
  },
);

test('with fetchOnly, a failure before any request has left is retried, and then falls back', async () => {
  let attempts = 0;
  const { call, sent } = await setUp(({ closed }) => ({
    fetchOnly: true,
    run: (_args, ctx) => (attempts++, ctx.fetch(closed, POST)),
  }));
  const result = await call('pay');
  expect([result.reason, attempts, sent()]).toEqual([expect.stringContaining('ECONNREFUSED'), 3, [0, 1]]);
});

test('without fetchOnly, the same failure is not taken for "nothing happened"', async () => {
  const { client, questions, sent } = await setUp(({ closed }) => ({ run: (_args, ctx) => ctx.fetch(closed, POST) }));
  expect([(await questions(await client.call('pay')))[0].kind, sent()]).toEqual(['outcome', [0, 0]]);
});

test('with fetchOnly, a request that has left and gets no answer is unknown', async () => {
  const { client, questions, shop, sent } = await setUp(
    ({ charge }) => ({ fetchOnly: true, run: (_args, ctx) => ctx.fetch(charge, POST) }),
    { timeout: '1s' },
  );
  shop.on('charge', never);
  expect([(await questions(await client.call('pay')))[0].kind, sent()]).toEqual(['outcome', [1, 0]]);
});

test('a ToolError is not believed while the last request has left and has no answer', async () => {
  const { client, questions, shop, sent } = await setUp(({ charge }) => ({
    run: (_args, ctx) =>
      ctx.fetch(charge, POST).catch(({ message }) => Promise.reject(new ToolError(message, { retryable: true }))),
  }));
  shop.on('charge', () => Promise.reject(new Error('hangs up')));
  expect([(await questions(await client.call('pay')))[0].kind, sent()]).toEqual(['outcome', [1, 0]]);
});

test('ctx.fetch sends nothing after the deadline, though the timer has not yet had its turn', async () => {
  const { call, sent } = await setUp(
    ({ charge }) => ({
      fetchOnly: true,
      run(_args, ctx) {
        const sending = ctx.fetch(charge, POST);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);
        return Promise.any([sending, ctx.fetch(charge, POST)]);
      },
    }),
    { timeout: '1s', retry: { maxAttempts: 1 } },
  );
  expect([(await call('pay')).result.strategy, sent()]).toEqual(['bank', [0, 1]]);
});

test("ctx.fetch follows a read's redirect, and leaves a write's unknown", async () => {
  const shop = await startShop();
  const moved = await serveJson(() => ({ status: 307, body: {}, headers: { location: `${shop.url}/moved` } }));
  afterTest(() => moved.close());
  const options = { run: async (_args, ctx) => (await ctx.fetch(moved.url, POST)).json() };
  const { call, client, questions } = await harness({
    tools: [shop.read(options), shop.buy({ ...options, fetchOnly: true })],
  });
  expect((await call('read')).result).toEqual({ ok: true });
  expect(await questions(await client.call('buy', { amount: 1 }))).toMatchObject([{ kind: 'outcome' }]);
  expect([moved.requests.length, shop.requests('moved').length]).toEqual([2, 1]);
});

test('a write that acts and then misses a file is unknown', async () => {
  const { client, questions } = await openShop({ run: (_args, ctx) => ctx.files.read('absent.txt') });
  expect(await questions(await client.call('buy', { amount: 1 }))).toMatchObject([{ kind: 'outcome' }]);
});

test('concurrency counts a call that has passed its timeout for as long as it still runs', async () => {
  const shop = await startShop();
  const stuck = Promise.withResolvers();
  const entered = [];
  const read = shop.read({
    concurrency: 1,
    timeout: '200ms',
    retry: { maxAttempts: 1 },
    run: ({ n }) => (entered.push(n), n === 1 ? stuck.promise : n),
  });
  const { call, client } = await harness({ tools: [read] });
  expect((await call('read', { n: 1 })).error.code).toBe('timeout');
  const second = await client.call('read', { n: 2 });
  await until(async () => (await second.timeline()).length > 0);
  // Longer than a slot's lease, which must be renewed.
  await sleep(3000);
  expect(entered).toEqual([1]);
  stuck.resolve();
  expect((await second.result()).result).toBe(2);
});
