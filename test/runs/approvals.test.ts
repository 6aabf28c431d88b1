import { describe, expect, test } from '@jest/globals';
import { defaultPolicy, z } from '../../src/index.ts';
import { harness, until } from '../support/harness.ts';
import { openShop, startShop, statuses, YES } from '../support/shop.ts';

describe('the default policy', () => {
  test.each([
    [{ type: 'purchase', cost: 999 }, false],
    [{ type: 'purchase', cost: 1000 }, true],
    [{ type: 'update', affectedRecords: 1000 }, false],
    [{ type: 'update', affectedRecords: 1001 }, true],
    [{ type: 'purchase', cost: Number.NaN }, true],
    ...['delete', 'DROP', 'Truncate', 'eMail', ' post ', 'DEPLOY_PROD'].map((type) => [{ type }, true]),
    [{ type: 'deploy_staging' }, false],
  ])('%j asks: %s', (action, asks) => {
    expect(Boolean(defaultPolicy(action))).toBe(asks);
  });
});

test('three questions wait at once, and each answer fits only its own', async () => {
  const { client, questions, shop, temporal } = await openShop();
  const run = await client.exec(`
    const all = await Promise.allSettled([1000, 2000, 3000].map((amount) => tools.buy({ amount })));
    return all.map((each) => each.reason?.message ?? 'bought');`);
  const [a, b, c] = (await questions(run, 3)).sort((x, y) => x.args.amount - y.args.amount);
  const handle = temporal.workflow.getHandle(run.id);
  expect(await run.status()).toBe('waiting');
  expect(await handle.query('pendingApprovals')).toContainEqual({
    id: a.id,
    runId: run.id,
    workflowId: run.id,
    kind: 'call',
    tool: 'buy',
    args: { amount: 1000 },
    hint: a.hint,
    expiresAt: a.expiresAt,
  });

  expect(await client.decide(a.id, { approved: false, by: 'ops', note: 'Too early' })).toBe('accepted');
  expect(await client.decide(c.id, YES)).toBe('accepted');
  await until(() => shop.amounts().length === 1);
  expect(await client.decide(a.id, YES)).toBe('already_decided');
  await handle.signal('decide', { id: a.id, approved: true });
  await handle.signal('decide', { id: c.id, approved: true });
  expect((await handle.query('pendingApprovals')).map(({ id }) => id)).toEqual([b.id]);
  expect(await client.decide(b.id, YES)).toBe('accepted');

  expect((await run.result()).result).toEqual(['buy was denied by ops: Too early.', 'bought', 'bought']);
  expect(shop.amounts()).toEqual([3000, 2000]);
  expect(await run.timeline()).toContainEqual(
    expect.objectContaining({ type: 'approval.settled', status: 'denied', by: 'ops', note: 'Too early' }),
  );
  expect(await client.decide('0'.repeat(32), YES)).toBe('not_found');
});

test('of two answers sent together, exactly one is reported as accepted, and it is the one that counts', async () => {
  const { client, questions, shop } = await openShop();
  const run = await client.call('buy', { amount: 5000 });
  const [{ id }] = await questions(run);
  const verdicts = await Promise.all([client.decide(id, YES), client.decide(id, { approved: false })]);
  await run.result();
  expect(verdicts.toSorted()).toEqual(['accepted', 'already_decided']);
  expect(shop.amounts()).toEqual(verdicts[0] === 'accepted' ? [5000] : []);
});

test('a wait does not enter catch, and a denial does', async () => {
  const { client, questions, shop } = await openShop({}, { worker: { parkedPrograms: 0 } });
  const run = await client.exec(
    `try { await tools.buy({ amount: 5000 }) } catch (error) { await tools.buy({ amount: 5 }); return error.code }`,
  );
  const [question] = await questions(run);
  expect(shop.amounts()).toEqual([]);
  await client.decide(question.id, { approved: false });
  const result = await run.result();
  expect([result.result, statuses(result), shop.amounts()]).toEqual(['denied', ['denied', 'done'], [5]]);
});

test('malformed signals change nothing, and the run stays healthy', async () => {
  const { client, questions, shop, temporal } = await openShop();
  const run = await client.call('buy', { amount: 5000 });
  const [{ id }] = await questions(run);
  const handle = temporal.workflow.getHandle(run.id);
  const payloads = [
    [],
    [null],
    ['yes'],
    [[id]],
    [{ approved: true }],
    [{ id }],
    [{ id: '__proto__', approved: true }],
    ...['false', 'true', 1, {}].map((approved) => [{ id, approved }]),
    [{ id, outcome: 'happened' }],
  ];
  for (const payload of payloads) await handle.signal('decide', ...payload);
  await handle.signal('no-such-signal', { id, approved: true });
  await expect(client.decide(id, { approved: 'false' })).rejects.toThrow('{ approved: true } or { approved: false }');

  expect(await handle.query('pendingApprovals')).toHaveLength(1);
  expect(shop.amounts()).toEqual([]);
  await handle.signal('decide', { id, approved: true });
  expect(statuses(await run.result())).toEqual(['done']);
});

test('a question that loses a race is withdrawn, and a late yes buys nothing', async () => {
  const { client, shop } = await openShop();
  shop.on('read', () => until(async () => (await client.approvals()).length === 1));
  const run = await client.exec(`
    const buying = tools.buy({ amount: 5000 });
    await tools.read({});
    return Promise.race([buying, sleep(1000).then(() => 'gave up')]);`);
  const result = await run.result();
  const { approval } = (await run.timeline()).find(({ type }) => type === 'approval.requested');
  expect([result.result, statuses(result)]).toEqual(['gave up', ['withdrawn']]);
  expect(await client.decide(approval.id, YES)).toBe('already_decided');
  expect([await client.approvals(), shop.amounts()]).toEqual([[], []]);
});

test("a yes that came after the program's own timeout loses to it, though no worker was there to see", async () => {
  const { client, questions, shop, temporal, workers, startWorker } = await openShop();
  const run = await client.exec(
    `return Promise.race([tools.buy({ amount: 5000 }), sleep(4000).then(() => 'gave up')])`,
  );
  const [{ id, requestedAt }] = await questions(run);
  await workers[0].stop();
  await until(() => Date.now() > Date.parse(requestedAt) + 4200);
  await temporal.workflow.getHandle(run.id).signal('decide', { id, approved: true });
  await startWorker();
  expect((await run.result()).result).toBe('gave up');
  expect(shop.amounts()).toEqual([]);
});

test('no answer in time is expired, never yes', async () => {
  const { client, shop } = await openShop({}, { approvals: { timeout: '300ms' } });
  const run = await client.call('buy', { amount: 5000 });
  expect(await run.result()).toMatchObject({ status: 'failed', error: { code: 'expired' } });
  const { approval } = (await run.timeline()).find(({ type }) => type === 'approval.requested');
  expect(await client.decide(approval.id, YES)).toBe('expired');
  expect(shop.amounts()).toEqual([]);
});

test.each([
  ['confirm: true', { confirm: true }, {}, 'Allow buy?'],
  ['an async confirm', { confirm: async ({ amount }) => `Spend ${amount}?` }, {}, 'Spend 5?'],
  ['a confirm that throws', { confirm: () => JSON.parse('{') }, {}, 'The confirm check of buy failed'],
  [
    'an action that is not valid',
    { action: () => ({ type: 'purchase', cost: '5' }) },
    {},
    'its action is not valid (cost:',
  ],
  ['an action with a misspelt field', { action: () => ({ type: 'purchase', costs: 5000 }) }, {}, 'costs'],
  ['a custom policy', {}, { approvals: { policy: ({ cost }) => cost > 1 && 'Over one.' } }, 'Over one.'],
  ['a policy that throws', {}, { approvals: { policy: () => Promise.reject(new Error('no rules')) } }, 'no rules'],
])('%s asks', async (_name, options, config, hint) => {
  const { client, questions, shop } = await openShop(options, config);
  const run = await client.call('buy', { amount: 5 });
  const [question] = await questions(run);
  expect([question.hint, shop.amounts()]).toEqual([expect.stringContaining(hint), []]);
  await client.decide(question.id, YES);
  expect([statuses(await run.result()), shop.amounts()]).toEqual([['done'], [5]]);
});

test('a custom policy replaces the default one', async () => {
  const { call } = await openShop({}, { approvals: { policy: () => false } });
  expect(statuses(await call('buy', { amount: 5000 }))).toEqual(['done']);
});

test.each(['read', 'write'])('a %s may ask while it runs, and runs again only on a yes', async (effect) => {
  const shop = await startShop();
  const run = (args, ctx) =>
    ctx.confirmation
      ? shop.send('wipe')({ ...args, by: ctx.confirmation.by }, ctx)
      : ctx.requestConfirmation('Wipe 12 rows?');
  const { client, questions } = await harness({ tools: [shop.tool('wipe', effect, { run })] });
  const program = await client.exec('return Promise.allSettled([1, 2].map((n) => tools.wipe({ n })))');
  for (const { id, args, hint } of await questions(program, 2)) {
    expect(hint).toBe('Wipe 12 rows?');
    await client.decide(id, { approved: args.n === 2, by: 'ops' });
  }
  expect((await program.result()).result.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
  expect(shop.requests('wipe').map(({ args }) => args)).toEqual([{ n: 2, by: 'ops' }]);
});

test('of ten parallel purchases of 999 under a ceiling of 5000, five run and five ask', async () => {
  const { client, questions, shop } = await openShop({}, { approvals: { maxUnapprovedCost: 5000 } });
  const run = await client.exec(
    'await Promise.allSettled(Array.from({ length: 10 }, (_, n) => tools.buy({ n, amount: 999 })))',
  );
  const open = await questions(run, 5);
  expect(open[0].hint).toContain('5994, over the limit of 5000');
  await Promise.all(open.map(({ id }) => client.decide(id, { approved: false })));
  expect(statuses(await run.result()).filter((status) => status === 'done')).toHaveLength(5);
  expect(shop.amounts()).toHaveLength(5);
});

test('a paid read counts towards the ceiling, and a negative cost makes no room', async () => {
  const shop = await startShop();
  const paid = shop.read({ action: ({ amount }) => ({ type: 'lookup', cost: amount }) });
  const { client, questions } = await harness({ tools: [paid, shop.buy()], approvals: { maxUnapprovedCost: 100 } });
  const run = await client.exec('await tools.buy({ amount: -500 }); for (;;) await tools.read({ amount: 40 })');
  expect(await questions(run)).toMatchObject([{ tool: 'read' }]);
  expect(shop.amounts('read')).toEqual([40, 40]);
});

test('the identical write asks the second time, also in disguise, unless the tool is repeatable', async () => {
  const shop = await startShop();
  const tools = [
    shop.buy({ input: z.object({ amount: z.number(), rush: z.boolean().default(false) }) }),
    shop.tool('ping', 'write', { repeatable: true }),
  ];
  const { client, questions } = await harness({ tools });
  const run = await client.exec(`
    await tools.ping({}); await tools.ping({});
    await tools.buy({ amount: 5 }); await tools.buy({ rush: false, amount: 5 });`);
  const [question] = await questions(run);
  expect([question.hint, shop.amounts()]).toEqual([expect.stringContaining('already called buy'), [5]]);
  await client.decide(question.id, YES);
  expect(new Set((await run.result()).writes.map(({ key }) => key)).size).toBe(4);
});

test('a write asks when the run has consumed something below its minConfidence', async () => {
  const shop = await startShop();
  const guess = shop.read({ run: (_args, ctx) => ctx.degraded(7, { confidence: 'low', reason: 'It is a guess' }) });
  const { client, questions } = await harness({ tools: [guess, shop.buy({ minConfidence: 'medium' })] });
  const run = await client.exec('await tools.buy({ amount: 1 }); await tools.buy({ amount: await tools.read({}) })');
  const [question] = await questions(run);
  expect([question.hint, shop.amounts()]).toEqual(["buy needs medium confidence, but this run's is low.", [1]]);
  await client.decide(question.id, YES);
  expect(await run.result()).toMatchObject({ confidence: 'low', reason: 'read: It is a guess.' });
});

test('a yes does not fit a tool whose version has changed since', async () => {
  const { client, questions, shop, workers, startWorker } = await openShop({ version: 1 });
  const run = await client.call('buy', { amount: 5000 });
  const [old] = await questions(run);
  await workers[0].stop();
  await startWorker({ tools: [shop.buy({ version: 2 })] });
  await client.decide(old.id, YES);
  const [again] = await questions(run);
  expect(again.id).not.toBe(old.id);
  expect(shop.amounts()).toEqual([]);
});

test('open questions keep their ids and deadlines, and lose no answer, through continue-as-new', async () => {
  const { client, questions, shop, histories } = await openShop({}, { worker: { historyEvents: 50 } });
  const run = await client.exec(
    'await Promise.all(Array.from({ length: 12 }, (_, n) => tools.buy({ amount: 1000 + n })))',
  );
  const open = await questions(run, 12);
  for (const [index, { id }] of open.entries()) {
    expect(await client.approvals()).toEqual(open.slice(index));
    expect(await client.decide(id, YES)).toBe('accepted');
  }
  expect(statuses(await run.result())).toEqual(Array(12).fill('done'));
  expect(shop.amounts()).toHaveLength(12);
  expect((await histories(run.id)).length).toBeGreaterThan(3);
});

test('a run that is terminated in Temporal ends for its client, and its question goes', async () => {
  const { client, questions, temporal } = await openShop();
  const run = await client.call('buy', { amount: 5000 });
  await questions(run);
  await temporal.workflow.getHandle(run.id).terminate('by hand');
  expect(await run.result()).toMatchObject({
    status: 'cancelled',
    error: { message: expect.stringContaining('by hand') },
  });
  expect(await client.approvals()).toEqual([]);
});
