/** Nothing that was fetched or made for one caller reaches another. */
import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { cached, defineCascade, scripted, ToolError, z } from '../../src/index.ts';
import { harness } from '../support/harness.ts';
import { openShop } from '../support/shop.ts';

const as = (user, more) => ({ context: { user, ...more } });

function cascade(live, below, options) {
  return defineCascade({
    name: 'my_salary',
    description: "The caller's salary",
    input: z.object({}),
    effect: 'read',
    retry: { maxAttempts: 1 },
    strategies: [{ name: 'live', level: 'ideal', run: (_args, ctx) => live(ctx) }, below],
    ...options,
  });
}

/** Gives what each of `later` is served from the cache, after `first` has asked and the source has gone down. */
async function servedTo(first, later, { shared, ...config } = {}) {
  let isUp = true;
  const live = ({ context }) => (isUp ? `salary of ${context.user}` : Promise.reject(new ToolError('down')));
  const cache = cached({ level: 'good', maxAge: '1h', ...(shared && { shared }) });
  const { call } = await harness({ tools: [cascade(live, cache)], ...config });
  await call('my_salary', {}, first);
  isUp = false;
  const served = [];
  for (const options of later) served.push((await call('my_salary', {}, options)).result.result);
  return served;
}

test('a cached value is served to its own caller only', async () => {
  expect(await servedTo(as('a'), [as('b'), {}, as('a')])).toEqual([null, null, 'salary of a']);
});

test('identify says who the caller is, and when it names nobody it merges nobody', async () => {
  const identify = ({ user }) => user;
  expect(await servedTo(as('a', { request: 1 }), [as('a', { request: 2 }), as('b')], { identify })).toEqual([
    'salary of a',
    null,
  ]);
  expect(await servedTo(as('a'), [as('b')], { identify: ({ usr }) => usr })).toEqual([null]);
});

test('a shared cache serves the whole scope, and no other', async () => {
  expect(await servedTo(as('a'), [as('b'), { scope: 'other' }], { shared: true })).toEqual(['salary of a', null]);
});

test("a scope's failures open only its own breaker, whose last error only its caller is told", async () => {
  const live = ({ scope, context }) => (scope === 'bad' ? Promise.reject(new ToolError(`bad key ${context.user}`)) : 1);
  const backup = { name: 'backup', level: 'good', run: () => 2 };
  const { call, client } = await harness({ tools: [cascade(live, backup, { breaker: { failures: 1 } })] });
  await call('my_salary', {}, { scope: 'bad', ...as('a') });
  expect((await call('my_salary', {}, { scope: 'good' })).result.strategy).toBe('live');

  const { reason } = await call('my_salary', {}, { scope: 'bad', ...as('b') });
  expect([reason.includes('breaker is open'), reason.includes('bad key')]).toEqual([true, false]);
  expect(await client.breakers.list()).toMatchObject([{ name: 'my_salary/live', scope: 'bad', state: 'open' }]);
});

test("another caller's write under a tool's own key is neither repeated nor shown", async () => {
  const { call, shop } = await openShop({ key: ({ order }) => order });
  shop.on('buy', () => ({ receipt: 'for a alone' }));
  const order = { order: 'A', amount: 1 };
  await call('buy', order, as('a'));

  const other = await call('buy', order, as('b'));
  expect(other.error).toEqual({ code: 'conflict', message: expect.stringContaining('already done') });
  expect(JSON.stringify(other)).not.toContain('for a alone');
  expect([(await call('buy', order, as('a'))).result, shop.amounts()]).toEqual([{ receipt: 'for a alone' }, [1]]);
});

test('an id attaches only the same request of the same caller', async () => {
  const { call, client, shop } = await openShop();
  const id = randomUUID();
  const first = await call('buy', { amount: 1, n: 1 }, { id, ...as('a') });
  const others = [
    () => client.call('buy', { amount: 2, n: 1 }, { id, ...as('a') }),
    () => client.call('buy', { amount: 1, n: 1 }, { id, ...as('b') }),
    () => client.call('buy', { amount: 1, n: 1 }, { id, ...as('a'), files: [{ path: 'a', data: 'b' }] }),
    () => client.exec('return 1', { id, ...as('a') }),
  ];
  for (const start of others) await expect(start()).rejects.toMatchObject({ code: 'conflict' });
  expect([await call('buy', { n: 1, amount: 1 }, { id, ...as('a') }), shop.amounts()]).toEqual([first, [1]]);
});

test('of two callers who start one id together, one gets a conflict', async () => {
  const { client } = await openShop();
  const id = randomUUID();
  const starts = await Promise.allSettled(['a', 'b'].map((user) => client.call('read', {}, { id, ...as(user) })));
  expect(starts.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['conflict']);
});

test('only its own caller can continue a conversation', async () => {
  const { run } = await harness({ models: [scripted(({ request }) => request.messages[0].text)] });
  const { runId: continueFrom } = await run('My secret', as('a'));
  for (const other of [as('b'), {}]) {
    const result = await run('What was it?', { continueFrom, ...other });
    expect([result.error?.code, JSON.stringify(result).includes('secret')]).toEqual(['not_allowed', false]);
  }
  expect((await run('What was it?', { continueFrom, ...as('a') })).result).toBe('My secret');
});
