import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { defineTool, scripted, z } from '../../src/index.ts';
import { createShop } from '../cli/shop.ts';
import { onSharedServer } from '../support/cli.ts';
import { afterTest, harness, until } from '../support/harness.ts';

function shopWith(options = {}) {
  const bought = [];
  const buy = defineTool({
    name: 'buy',
    description: 'Buy an order',
    input: z.object({ order: z.string() }),
    effect: 'write',
    run: ({ order }) => (bought.push(order), order.repeat(2000)),
    ...options,
  });
  return { bought, tools: [buy] };
}

test('an answer that no worker confirms is reported as saved, and counts when one starts', async () => {
  const { bought, tools } = shopWith({ confirm: true });
  const { client, questions, workers, startWorker } = await harness({ tools });
  const run = await client.call('buy', { order: 'a' });
  const [{ id }] = await questions(run);
  await workers[0].stop();
  await expect(client.decide(id, { approved: true })).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringMatching(/answer is saved.*None is running, or all are busy/),
  });
  expect(bought).toEqual([]);
  await startWorker();
  await run.result();
  expect(bought).toEqual(['a']);
});

const pruneAll = (client) => until(async () => (await client.prune({ olderThan: '1ms' })).runs);

test("after a prune, a tool's own key still gives its recorded result, and a waiting program goes on", async () => {
  const { bought, tools } = shopWith({
    expose: 'both',
    key: ({ order }) => order,
    confirm: ({ order }) => order === 'big',
  });
  const { client, exec, questions } = await harness({ tools, worker: { parkedPrograms: 0 } });
  const code = 'return (await tools.buy(input)).length';
  const first = await exec(code, { input: { order: 'ab' } });
  const waiting = await client.exec(code, { input: { order: 'big' } });
  const [{ id }] = await questions(waiting);

  expect(await pruneAll(client)).toBe(1);
  await expect(client.getRun(first.runId)).rejects.toMatchObject({ code: 'not_found' });
  await client.decide(id, { approved: true });
  expect(await waiting.result()).toMatchObject({ result: 6000 });
  expect(await exec(code, { input: { order: 'ab' } })).toMatchObject({ result: 4000, writes: [{ reused: true }] });
  expect(bought).toEqual(['ab', 'big']);
  await expect(client.prune({ dryrun: true })).rejects.toMatchObject({ code: 'invalid_input' });
});

test('a pruned run that is reset in Temporal does not write again', async () => {
  const { bought, tools } = shopWith();
  const { client, call, temporal } = await harness({ tools });
  const { runId } = await call('buy', { order: 'a' });
  await pruneAll(client);
  const { events } = await temporal.workflow.getHandle(runId).fetchHistory();
  await temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: runId },
    workflowTaskFinishEventId: events.find((event) => event.workflowTaskCompletedEventAttributes).eventId,
    requestId: randomUUID(),
  });
  await expect(temporal.workflow.getHandle(runId).result()).rejects.toMatchObject({
    cause: { message: expect.stringContaining('conflict') },
  });
  expect(bought).toEqual(['a']);
});

test('a schedule starts a task, a program or a call again and again, each a run with writes of its own', async () => {
  const { bought, tools } = shopWith();
  const { client } = await harness({ tools, models: [scripted(['all quiet'])] });
  const files = [{ path: 'a.txt', data: 'attached' }];
  const work = {
    agent: { task: 'Look around' },
    program: { code: 'return tools.read_file({ path: input, as: "text" })', input: 'a.txt', files },
    call: { tool: 'buy', args: { order: 'a' } },
  };
  const id = randomUUID();
  for (const [scope, each] of Object.entries(work))
    await client.schedules.create(id + scope, { every: '1s', scope, ...each });

  const results = [];
  for (const scope of Object.keys(work)) {
    const { runId } = await until(async () => (await client.runs({ scope, status: 'completed' }))[1]);
    results.push((await (await client.getRun(runId)).result()).result.slice(0, 9));
    await until(async () => (await client.schedules.list({ scope }))[0]?.lastRunId?.startsWith(id + scope));
    await expect(client.schedules.delete(id + scope, { scope: 'other' })).rejects.toMatchObject({ code: 'not_found' });
    await client.schedules.delete(id + scope);
  }
  expect(results).toEqual(['all quiet', 'attached', 'aaaaaaaaa']);
  expect(bought.length).toBeGreaterThanOrEqual(2);
});

test.each([
  [{}, /give either cron or every/],
  [{ cron: '@daily', every: '1h' }, /give either cron or every/],
  [{ every: '90' }, /a duration with a unit/],
  [{ every: '500ms' }, /whole number of seconds/],
  [{ every: '1h', timezone: 'UTC' }, /only with cron/],
  [{ cron: '*/5 * * * * *' }, /five fields/],
  [{ cron: '0 9 1 * MON' }, /make two schedules/],
  [{ cron: '0 25 * * *' }, /not valid: .*Hour/],
  [{ cron: '0 9 30 2 *' }, /never comes/],
  [{ cron: '@daily', timezone: 'Mars/Olympus' }, /Mars\/Olympus/],
  [{ every: '1h', task: 'too' }, /exactly one of/],
  [{ every: '1h', evry: 1 }, /evry/],
])('the schedule %j is refused, and nothing is left of it', async (options, message) => {
  const { client, temporal } = await harness({}, { workers: 0 });
  const id = randomUUID();
  const creating = client.schedules.create(id, { tool: 'buy', ...options });
  await expect(creating).rejects.toMatchObject({ code: 'invalid_input', message: expect.stringMatching(message) });
  await expect(temporal.schedule.getHandle(id).describe()).rejects.toMatchObject({ name: 'ScheduleNotFoundError' });
});

test('the command line creates, lists and deletes a schedule, and prunes', async () => {
  const shop = createShop(onSharedServer());
  afterTest(() => shop.remove());
  const id = randomUUID();
  const create = [
    'schedule',
    'create',
    id,
    '--cron',
    '30 9 * * MON-FRI',
    '--timezone',
    'Asia/Tokyo',
    '--program',
    'order.js',
  ];
  expect(await shop.json(create)).toMatchObject({ kind: 'program', nextRunAt: expect.stringMatching(/T00:30:00/) });
  expect(await shop.json(create, 1)).toMatchObject({ error: { code: 'conflict' } });
  await until(async () =>
    (await shop.run(['schedule', 'list'])).stdout.includes(`${id}  30 9 * * MON-FRI (Asia/Tokyo)`),
  );
  expect(await shop.json(['schedule', 'delete', id])).toEqual({ deleted: id });
  expect((await shop.run(['prune', '--dry-run'])).stdout).toMatch(
    /^Would remove 0 runs that finished over 30 days ago/,
  );
});
