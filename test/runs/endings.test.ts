/** However a run ends, Temporal, the store and its result say the same, true thing. */
import { expect, test } from '@jest/globals';
import { defineCascade, scripted, ToolError, z } from '../../src/index.ts';
import { harness, until } from '../support/harness.ts';
import { openShop, statuses, YES } from '../support/shop.ts';

test('a run that fails is Failed in Temporal, with only its code outside the details', async () => {
  const { exec, temporal } = await openShop();
  const result = await exec('throw new Error("a private reason")');
  const handle = temporal.workflow.getHandle(result.runId);
  await expect(handle.result()).rejects.toMatchObject({
    cause: { message: 'The run failed: program_error', nonRetryable: true, details: [result] },
  });
  expect((await handle.describe()).status.name).toBe('FAILED');
});

test('a run that is cancelled is Canceled in Temporal', async () => {
  const { client, questions, temporal } = await openShop();
  const run = await client.call('buy', { amount: 5000 });
  await questions(run);
  await run.cancel();
  const handle = temporal.workflow.getHandle(run.id);
  await Promise.allSettled([handle.result()]);
  expect([(await handle.describe()).status.name, statuses(await run.result())]).toEqual(['CANCELLED', ['withdrawn']]);
});

test('a run that is terminated with no client watching ends in the store, with its writes', async () => {
  const events = [];
  const { client, questions, temporal } = await openShop({}, { onEvent: ({ type }) => events.push(type) });
  const run = await client.exec('await tools.buy({ amount: 1 }); await tools.buy({ amount: 5000 });');
  await questions(run);
  await temporal.workflow.getHandle(run.id).terminate('by hand');
  await until(async () => events.includes('run.finished') && (await run.status()) === 'cancelled');
  expect([await client.approvals(), statuses(await run.result())]).toEqual([[], ['done']]);
});

test('a write that finishes after its program gave up on it is never passed off as not made', async () => {
  const { client, questions, shop } = await openShop();
  // The read stands for the deadline, which passes just after the write has begun.
  shop.on('read', () => until(() => shop.amounts().length === 1).then(() => ({})));
  const run = await client.exec(
    `return Promise.race([tools.buy({ amount: 5000 }), tools.read({}).then(() => 'Nobody approved')])`,
  );
  shop.on('buy', () => until(async () => (await run.timeline()).some(({ type }) => type === 'program.finished')));
  await client.decide((await questions(run))[0].id, YES);
  expect(await run.result()).toMatchObject({
    result: 'Nobody approved',
    confidence: 'low',
    reason: expect.stringContaining('buy finished after the program'),
    writes: [{ status: 'done' }],
  });
});

test.each([
  ['and never looks at it', '', 'low'],
  ['and awaits it after all', 'await order;', 'high'],
])('a program goes on past its deadline while the write is made, %s', async (_what, rest, confidence) => {
  const { client, questions, shop } = await openShop();
  const run = await client.exec(`
    const order = tools.buy({ amount: 5000 });
    await Promise.race([order, sleep(1)]);
    await tools.buy({ amount: 6000 });
    ${rest} return 'Nobody approved'`);
  const [late, next] = (await questions(run, 2)).sort((a, b) => a.args.amount - b.args.amount);
  await client.decide(late.id, YES);
  await until(async () => (await run.timeline()).some(({ type }) => type === 'call.finished'));
  await client.decide(next.id, YES);
  expect([(await run.result()).confidence, shop.amounts()]).toEqual([confidence, [5000, 6000]]);
});

test('a write whose every strategy is skipped is listed as failed', async () => {
  const pay = defineCascade({
    name: 'pay',
    description: 'Pay',
    input: z.object({}),
    effect: 'write',
    breaker: { failures: 1, cooldown: '1h' },
    strategies: [{ name: 'card', level: 'ideal', run: () => Promise.reject(new ToolError('down')) }],
  });
  const { call } = await harness({ tools: [pay] });
  await call('pay');
  const skipped = await call('pay');
  expect([skipped.reason, statuses(skipped)]).toEqual([expect.stringContaining('breaker is open'), ['failed']]);
});

test.each([
  ['happened', 'done', ({ id }) => id],
  ['not-happened', 'failed', (_question, { key }) => key],
])("a cancelled run's unknown write can be settled as %s, and the run pruned", async (outcome, status, idOf) => {
  const { client, questions, shop } = await openShop({ timeout: '1s' });
  shop.on('buy', () => 500);
  const run = await client.call('buy', { amount: 1 });
  const [question] = await questions(run);
  await run.cancel();
  const [write] = (await run.result()).writes;
  const prune = () => client.prune({ olderThan: '1ms', dryRun: true });
  await until(async () => (await prune()).keptRuns === 1);

  expect(await client.decide(idOf(question, write), { outcome, by: 'ops' })).toBe('accepted');
  expect(await client.decide(question.id, { outcome })).toBe('already_decided');
  expect([statuses(await run.result()), (await prune()).runs]).toEqual([[status], 1]);
});

test("an answer that fails a refinement of the caller's schema is corrected, or else fails", async () => {
  const output = z.object({ total: z.number() }).refine(({ total }) => total % 2 === 0, 'must be even');
  const script = ({ request }) =>
    request.messages[0].text === 'Learn' && JSON.stringify(request.messages).includes('must be even')
      ? '{"total":4}'
      : '{"total":3}';
  const { run } = await harness({ models: [scripted(script)] });
  expect(await run('Learn', { output })).toMatchObject({ status: 'completed', result: { total: 4 } });
  expect(await run('Refuse', { output })).toMatchObject({
    status: 'failed',
    error: { code: 'invalid_output', message: expect.stringContaining('must be even') },
  });
});
