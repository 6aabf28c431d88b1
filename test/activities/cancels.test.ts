import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { defineTool, z } from '../../src/index.ts';
import { harness, until } from '../support/harness.ts';

/** No heartbeat after an activity's first can come within a test. */
const worker = { heartbeatTimeout: '1h' };
const PAST_FIRST_HEARTBEAT_MS = 1500;

const tool = (options) =>
  defineTool({ name: 'work', description: 'Work', input: z.object({}), timeout: '1h', ...options });

const eventsOf = async (h, run) => (await h.histories(run.id)).flatMap(({ events }) => events);

test.each(['cancel', 'terminate'])('a read is stopped by a %s between two heartbeats', async (how) => {
  let stopped: Promise<unknown> | undefined;
  const read = tool({
    effect: 'read',
    async run(_, { signal }) {
      await sleep(PAST_FIRST_HEARTBEAT_MS);
      await (stopped = once(signal, 'abort'));
    },
  });
  const h = await harness({ tools: [read], worker });
  const run = await h.client.call('work');
  await until(() => stopped !== undefined);
  await h.temporal.workflow.getHandle(run.id)[how]();
  await stopped;
  expect(await run.result()).not.toMatchObject({ status: 'completed' });
  const cancelled = (await eventsOf(h, run)).filter((event) => event.activityTaskCanceledEventAttributes);
  expect(cancelled).toHaveLength(how === 'cancel' ? 1 : 0);
});

test('a write that was held up does not start after a cancel that no heartbeat has brought', async () => {
  const held = Promise.withResolvers();
  let isHeld = false;
  let writes = 0;
  async function confirm() {
    await sleep(PAST_FIRST_HEARTBEAT_MS);
    isHeld = true;
    return held.promise;
  }
  const h = await harness({ tools: [tool({ effect: 'write', confirm, run: () => ++writes })], worker });
  const run = await h.client.call('work');
  await until(() => isHeld);
  await run.cancel();
  await until(async () => (await eventsOf(h, run)).some((event) => event.activityTaskCancelRequestedEventAttributes));
  held.resolve(false);
  expect(await run.result()).toMatchObject({ status: 'cancelled' });
  expect(writes).toBe(0);
});
