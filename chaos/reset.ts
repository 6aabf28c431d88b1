/** Resets a run's workflow, as an operator does in Temporal. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client as Temporal } from '@temporalio/client';

/** `to` is how far through the history of the run's first execution, before any continue-as-new: 0 is the start. */
export async function reset(temporal: Temporal, workflowId: string, to: number): Promise<void> {
  const { raw } = await temporal.workflow.getHandle(workflowId).describe();
  const runId = raw.workflowExecutionInfo!.firstRunId!;
  const { events } = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
  const points = events!.filter((event) => event.workflowTaskCompletedEventAttributes);
  await temporal.workflowService.resetWorkflowExecution({
    namespace: temporal.options.namespace,
    workflowExecution: { workflowId, runId },
    workflowTaskFinishEventId: points[Math.floor(to * points.length)]!.eventId,
    reason: 'chaos',
    requestId: `reset-${workflowId}`,
  });
}

/** Until a worker takes a reset run up, the store still has its old result. So this asks Temporal. */
export async function untilClosed(temporal: Temporal, workflowId: string): Promise<void> {
  const handle = temporal.workflow.getHandle(workflowId);
  while (['RUNNING', 'CONTINUED_AS_NEW'].includes((await handle.describe()).status.name)) await sleep(250);
}
