import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { defineCascade, defineTool, ToolError } from '../../src/index.ts';
import { harness, until } from '../support/harness.ts';

const common = { description: 'Reach the provider', expose: 'both', input: z.object({ n: z.number() }) } as const;

/** The shortest span that holds one more call than `max`. */
const tightest = (times: number[], max: number) =>
  Math.min(...times.slice(max).map((time, index) => time - times[index]!));

test.each(['read', 'write'] as const)(
  'three workers share the limit of a %s, and the wait is not its timeout',
  async (effect) => {
    const times: number[] = [];
    const send = defineTool({
      ...common,
      name: 'send',
      effect,
      timeout: '1s',
      retry: { maxAttempts: 1 },
      rateLimit: { max: 4, per: '500ms' },
      run: ({ n }) => (times.push(Date.now()), n),
    });
    const h = await harness({ tools: [send] }, { workers: 3 });
    const code = 'return Promise.all([1, 2, 3, 4, 5, 6].map((n) => tools.send({ n })))';
    const results = await Promise.all([1, 2, 3].map(() => h.exec(code)));
    expect(results.map(({ result }) => result)).toEqual(Array(3).fill([1, 2, 3, 4, 5, 6]));
    expect(times).toHaveLength(18);
    expect(tightest(times, 4)).toBeGreaterThanOrEqual(500);
  },
);

test('a call that waits holds no activity, and when cancelled is withdrawn and leaves the queue', async () => {
  const sent: number[] = [];
  const send = defineTool({
    ...common,
    name: 'send',
    effect: 'write',
    rateLimit: { max: 1, per: '1h' },
    run: ({ n }) => sent.push(n),
  });
  const h = await harness({ tools: [send] });
  await h.call('send', { n: 1 });
  const run = await h.client.call('send', { n: 2 });
  await until(async () => (await h.histories(run.id))[0]!.events!.some((event) => event.timerStartedEventAttributes));
  expect((await h.temporal.workflow.getHandle(run.id).describe()).raw.pendingActivities).toEqual([]);
  await run.cancel();
  expect((await run.result()).writes).toMatchObject([{ status: 'withdrawn' }]);
  expect(sent).toEqual([1]);
});

test("a question spends no turn, and a cascade's strategies, retries and undos share its limit", async () => {
  const times: number[] = [];
  const stamp = () => void times.push(Date.now());
  const fail = () => (stamp(), Promise.reject(new ToolError('busy', { retryAfter: '1ms' })));
  const send = defineCascade({
    ...common,
    name: 'send',
    effect: 'write',
    rateLimit: { max: 1, per: '300ms' },
    strategies: [
      { name: 'a', level: 'ideal', run: fail },
      { name: 'b', level: 'good', run: stamp, undo: stamp },
    ],
  });
  const once = defineTool({
    ...common,
    name: 'once',
    effect: 'write',
    confirm: true,
    rateLimit: { max: 1, per: '1h' },
    run: () => 'sent',
  });
  const h = await harness({ tools: [send, once] });
  await h.exec('await tools.send({ n: 1 }); throw new Error("stop")', { atomic: true });
  expect(times).toHaveLength(4);
  expect(tightest(times, 1)).toBeGreaterThanOrEqual(300);

  const run = await h.client.call('once', { n: 1 });
  await h.client.decide((await h.questions(run))[0]!.id, { approved: true });
  expect((await run.result()).result).toBe('sent');
});

test('a rehearsal keeps to the limit of its reads', async () => {
  const times: number[] = [];
  const get = defineTool({
    ...common,
    name: 'get',
    effect: 'read',
    rateLimit: { max: 2, per: '200ms' },
    run: () => times.push(Date.now()),
  });
  const h = await harness({ tools: [get] });
  await h.exec('await Promise.all([1, 2, 3, 4, 5].map((n) => tools.get({ n })))', { dryRun: true });
  expect(times).toHaveLength(5);
  expect(tightest(times, 2)).toBeGreaterThanOrEqual(200);
});
