import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { scripted, ToolError, z } from '../../src/index.ts';
import { until } from '../support/harness.ts';
import { never, openShop, statuses } from '../support/shop.ts';

test('a definite failure is retried as the tool says, with one key', async () => {
  const { call, shop } = await openShop({ retry: { maxAttempts: 4, initialInterval: '10ms' } });
  shop.on('buy', ({ amount }, number) => (amount === 2 ? 400 : amount === 3 || number < 3 ? 503 : { ok: 1 }));
  const done = await call('buy', { amount: 1 });
  expect(shop.requests('buy').map(({ key }) => key)).toEqual(Array(3).fill(done.writes[0].key));

  const refused = await call('buy', { amount: 2 });
  expect([refused.error, statuses(refused)]).toEqual([{ code: 'tool_failed', message: 'HTTP 400' }, ['failed']]);
  await call('buy', { amount: 3 });
  expect(shop.amounts()).toEqual([1, 1, 1, 2, 3, 3, 3, 3]);
});

test('an idempotent write is sent again after an open outcome, and a later ToolError does not clear that', async () => {
  const { client, call, questions, shop } = await openShop({ idempotent: true });
  shop.on('buy', (_args, number) => [500, { ok: 1 }, 500, 400][number - 1]);
  expect(statuses(await call('buy', { amount: 1 }))).toEqual(['done']);
  expect(await questions(await client.call('buy', { amount: 2 }))).toMatchObject([{ kind: 'outcome' }]);
  expect(shop.amounts()).toEqual([1, 1, 2, 2]);
});

test('an unknown write is never retried, takes no yes, and expires as outcome_unknown', async () => {
  const { client, questions, shop, temporal } = await openShop({}, { approvals: { timeout: '5s' } });
  shop.on('buy', () => 500);
  const run = await client.call('buy', { amount: 1 });
  const [{ id }] = await questions(run);
  await temporal.workflow.getHandle(run.id).signal('decide', { id, approved: true });
  expect(await run.result()).toMatchObject({ error: { code: 'outcome_unknown' }, writes: [{ status: 'unknown' }] });
  expect(shop.amounts()).toEqual([1]);
});

test('after an unknown write, the next one to that tool asks first', async () => {
  const { exec, shop } = await openShop({}, { approvals: { timeout: '200ms' } });
  shop.on('buy', () => 500);
  const result = await exec(
    'await tools.buy({ amount: 1 }).catch(() => {}); return tools.buy({ amount: 2 }).catch((e) => e.code)',
  );
  expect(result).toMatchObject({
    result: 'expired',
    confidence: 'low',
    reason: expect.stringContaining('not known whether buy happened'),
  });
  expect(shop.amounts()).toEqual([1]);
});

test('"not happened" is taken only after the attempt could no longer land', async () => {
  const sentAt = [];
  const { client, questions } = await openShop({
    timeout: '1s',
    run: () => (sentAt.push(Date.now()), Promise.reject(new Error('reset'))),
  });
  const run = await client.call('buy', { amount: 1 });
  await client.decide((await questions(run))[0].id, { outcome: 'not-happened' });
  expect(await run.result()).toMatchObject({ error: { code: 'tool_failed' }, writes: [{ status: 'failed' }] });
  expect(Date.parse((await run.summary()).finishedAt)).toBeGreaterThan(sentAt[0] + 1000);
  expect(sentAt).toHaveLength(1);
});

test('a success that lands after its timeout clears the question by itself', async () => {
  const landing = Promise.withResolvers();
  const { client, questions } = await openShop({ timeout: '50ms', run: () => landing.promise });
  const run = await client.call('buy', { amount: 1 });
  await questions(run);
  landing.resolve('receipt');
  expect(await run.result()).toMatchObject({ result: 'receipt', writes: [{ status: 'done' }] });
  expect(await client.approvals()).toEqual([]);
});

test('a success that lands after "not happened" is reported as a conflict', async () => {
  const landing = Promise.withResolvers();
  const events = [];
  const { client, questions } = await openShop(
    { timeout: '50ms', run: () => landing.promise },
    { onEvent: ({ type }) => events.push(type) },
  );
  const run = await client.call('buy', { amount: 1 });
  await client.decide((await questions(run))[0].id, { outcome: 'not-happened' });
  await run.result();
  landing.resolve('receipt');
  await until(() => events.includes('write.conflict'));
  expect((await run.result()).writes).toMatchObject([{ status: 'done', conflict: true }]);
});

test.each([
  [
    { status: 'done', result: { id: 9 } },
    { result: { id: 9 }, confidence: 'high', writes: [{ status: 'done' }] },
  ],
  [{ status: 'done' }, { result: null, confidence: 'medium', writes: [{ status: 'done' }] }],
  [{ status: 'failed' }, { error: { code: 'tool_failed' }, writes: [{ status: 'failed' }] }],
])('reconcile answering %j needs no person', async (answer, expected) => {
  const keys = [];
  const { call, shop } = await openShop({
    timeout: '1s',
    reconcile: (_args, ctx) => (keys.push(ctx.idempotencyKey), answer),
  });
  shop.on('buy', () => 500);
  const result = await call('buy', { amount: 1 });
  expect(result).toMatchObject(expected);
  expect(keys[0]).toBe(result.writes[0].key);
});

test("a tool's own key makes one write across runs of a scope, and other arguments conflict", async () => {
  const { call, shop } = await openShop({ key: ({ order }) => order });
  shop.on('buy', (_args, number) => ({ receipt: number }));
  const results = await Promise.all([1, 2, 3].map(() => call('buy', { order: 'A', amount: 1 })));
  expect(results.map(({ result }) => result)).toEqual(Array(3).fill({ receipt: 1 }));
  expect(results.filter(({ writes }) => writes[0].reused)).toHaveLength(2);

  expect((await call('buy', { order: 'A', amount: 2 })).error.code).toBe('conflict');
  expect((await call('buy', { order: 'A', amount: 2 }, { scope: 'other' })).result).toEqual({ receipt: 2 });
  expect((await call('buy', { amount: 3 })).error.message).toContain('The key of buy could not be made');
  expect(shop.amounts()).toEqual([1, 2]);
});

test('a key whose write failed is free again, and the first run still says that it failed', async () => {
  const { client, call, shop } = await openShop({ key: () => 'one' });
  shop.on('buy', (_args, number) => (number === 1 ? 400 : { ok: 1 }));
  const first = await client.call('buy', { amount: 1 });
  await first.result();
  expect(statuses(await call('buy', { amount: 2 }))).toEqual(['done']);
  expect(statuses(await first.result())).toEqual(['failed']);
});

test('a key left unknown by one run is not sent by the next', async () => {
  const { client, questions, shop } = await openShop({ key: () => 'one' });
  shop.on('buy', () => 500);
  const first = await client.call('buy', { amount: 1 });
  await questions(first);
  const second = await client.call('buy', { amount: 1 });
  await client.decide((await questions(second))[0].id, { outcome: 'happened', result: 'found it' });
  expect([(await first.result()).result, (await second.result()).result, shop.amounts()]).toEqual([
    'found it',
    'found it',
    [1],
  ]);
});

test('a write whose output is not valid is still done', async () => {
  const { call } = await openShop({ output: z.object({ receipt: z.string() }) });
  expect(await call('buy', { amount: 1 })).toMatchObject({
    error: { code: 'invalid_output', message: expect.stringContaining('The write itself was made') },
    writes: [{ status: 'done' }],
  });
});

test('concurrency holds across workers', async () => {
  const { exec, shop, startWorker } = await openShop({ concurrency: 2 });
  await startWorker();
  let [now, most] = [0, 0];
  shop.on('buy', async () => {
    most = Math.max(most, ++now);
    await until(() => most === 2);
    await new Promise((resolve) => setTimeout(resolve, 30));
    now--;
  });
  const result = await exec('await Promise.all(Array.from({ length: 10 }, (_, amount) => tools.buy({ amount })))');
  expect([statuses(result), most]).toEqual([Array(10).fill('done'), 2]);
});

test('cancelling during a slow write lets it finish, lists it, and starts nothing new', async () => {
  const { client, shop, temporal } = await openShop();
  const slow = Promise.withResolvers();
  shop.on('buy', () => slow.promise);
  const run = await client.exec(
    'console.log("buying"); try { await tools.buy({ amount: 1 }) } finally { await tools.buy({ amount: 2 }) }',
  );
  await until(() => shop.amounts().length === 1);
  await run.cancel();
  await until(async () => (await run.timeline()).some(({ type }) => type === 'program.finished'));
  expect((await temporal.workflow.getHandle(run.id).describe()).status.name).toBe('RUNNING');
  slow.resolve({ ok: 1 });
  expect(await run.result()).toMatchObject({
    status: 'cancelled',
    logs: ['buying'],
    writes: [{ args: { amount: 1 }, status: 'done' }],
  });
  expect(shop.amounts()).toEqual([1]);
});

test('cancelling stops a read that hangs', async () => {
  const { client, shop } = await openShop();
  shop.on('read', never);
  const run = await client.exec('await tools.read({}); await tools.buy({ amount: 1 })');
  await until(() => shop.requests('read').length === 1);
  await run.cancel();
  expect(await run.result()).toMatchObject({ status: 'cancelled', writes: [] });
  expect(shop.requests('read')).toHaveLength(1);
});

test('a program that ends awaits the writes that have begun, and withdraws the rest', async () => {
  const id = randomUUID();
  const { client, shop } = await openShop();
  shop.on('read', () => until(() => shop.amounts().length === 1));
  shop.on('buy', () =>
    until(async () => (await (await client.getRun(id)).timeline()).some(({ type }) => type === 'program.finished')),
  );
  const run = await client.exec(
    `
    tools.buy({ amount: 1 });
    await tools.read({});
    tools.buy({ amount: 2 });
    throw new Error("oops");`,
    { id },
  );
  const result = await run.result();
  expect([result.error.code, statuses(result), shop.amounts()]).toEqual(['program_error', ['done', 'withdrawn'], [1]]);
});

test.each([
  ['the same thing gets the old receipt, and nothing is sent', 5000, [5000], []],
  [
    'something else gets neither the old receipt nor the old yes',
    6000,
    [5000, 6000],
    [[false, { amount: 6000 }, [5000]]],
  ],
])('after a reset in Temporal, buying %s', async (_name, secondAmount, sent, askedAgain) => {
  let amount = 5000;
  const model = scripted([() => ({ call: 'buy', args: { amount } }), ({ replies }) => replies[0].text]);
  const { client, questions, shop, reset } = await openShop({}, { models: [model] });
  shop.on('buy', (args) => ({ paid: args.amount }));
  const run = await client.run('Buy');
  const [old] = await questions(run);
  await client.decide(old.id, { approved: true });
  await run.result();

  amount = secondAmount;
  const again = await reset(run.id);
  const asks = [];
  if (secondAmount !== 5000) {
    const [asked] = await until(async () => (await client.approvals()).length > 0 && client.approvals());
    asks.push([asked.id === old.id, asked.args, shop.amounts()]);
    await client.decide(asked.id, { approved: true });
  }
  await again.result();
  expect(asks).toEqual(askedAgain);
  expect([(await run.result()).result, shop.amounts()]).toEqual([
    expect.stringContaining(`{"paid":${secondAmount}}`),
    sent,
  ]);
});

test("a ToolError's details and code reach the program", async () => {
  const run = () => Promise.reject(new ToolError('No stock', { code: 'not_found', details: { left: 0 } }));
  const { exec } = await openShop({ run });
  const { result } = await exec(
    'return tools.buy({ amount: 1 }).catch(({ code, message, details }) => ({ code, message, details }))',
  );
  expect(result).toEqual({ code: 'not_found', message: 'No stock', details: { left: 0 } });
});

test('a stated result that does not fit the output is refused, and can be corrected', async () => {
  const { client, questions, shop } = await openShop({ output: z.object({ id: z.string() }) });
  shop.on('buy', () => 500);
  const run = await client.call('buy', { amount: 1 });
  const [{ id }] = await questions(run);
  await expect(client.decide(id, { outcome: 'happened', result: { idd: 1 } })).rejects.toThrow(/output of buy: id/);
  expect(await client.decide(id, { outcome: 'happened', result: { id: 'a' } })).toBe('accepted');
  expect((await run.result()).result).toEqual({ id: 'a' });
});
