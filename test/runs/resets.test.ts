import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { until } from '../support/harness.ts';
import { openShop } from '../support/shop.ts';

test('a program that is reset to where it waited for a worker that has gone is carried on by another', async () => {
  const { client, shop, temporal, workers, startWorker } = await openShop();
  const read = Promise.withResolvers<void>();
  shop.on('read', () => read.promise);
  const run = await client.exec('await tools.buy({ amount: 1 }); await tools.read({}); return "finished";');
  await until(() => shop.requests('read').length > 0);
  const readingAt = Date.now();

  // A signal makes a point to reset to, while the advance on the first worker's own queue is out.
  const handle = temporal.workflow.getHandle(run.id);
  await handle.signal('decide', {});
  const point = await until(async () => {
    const events = (await handle.fetchHistory()).events!;
    const signalled = events.findIndex((event) => event.workflowExecutionSignaledEventAttributes);
    return events.slice(signalled).find((event) => event.workflowTaskCompletedEventAttributes);
  });
  read.resolve();
  await run.result();
  await workers[0]!.stop();
  await startWorker();
  await until(() => Date.now() > readingAt + 2000);

  const { runId } = await temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: run.id, runId: (await handle.describe()).runId },
    workflowTaskFinishEventId: point.eventId,
    requestId: randomUUID(),
  });
  const again = await temporal.workflow.getHandle(run.id, runId).result();
  expect([again.result, shop.amounts()]).toEqual(['finished', [1]]);
});
