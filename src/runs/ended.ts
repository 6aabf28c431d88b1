/** Runs that ended in Temporal with no worker to record it: terminated, timed out, or closed with their parents. */
import type { Client as Temporal } from '@temporalio/client';
import { messageOf } from '../domain/errors.ts';
import type { EventBody } from '../domain/events.ts';
import { isRecord } from '../domain/json.ts';
import { failedRun, type RunResult } from '../domain/run.ts';
import { writtenFiles } from '../store/results.ts';
import type { StoredRun } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { finishedKey } from './timeline.ts';

/** Temporal's numbers for running, continued as new and paused. */
const GOING_ON = [1, 6, 8];
const NOT_FOUND = 5;

type Emit = (body: EventBody, key: string) => Promise<unknown>;

/**
 * Ends the run in the store if Temporal has ended it. A reset terminates one workflow run and starts the next, so only
 * the latest counts. Throws what `isGone` knows, when Temporal does not have it.
 */
export async function recordIfEnded(
  store: Store,
  temporal: Temporal,
  run: StoredRun,
  emit: Emit = (body, key) => store.events.add(run.execution, key, body, run.notifies),
): Promise<void> {
  const { runs, blobs, approvals } = store;
  const { runId, execution } = run;
  // Not `describe()`, which cannot decode a run's memo without its codec.
  const { workflowExecutionInfo: latest } = await temporal.workflowService.describeWorkflowExecution({
    namespace: temporal.options.namespace,
    execution: { workflowId: runId },
  });
  const isReplaced = (latest!.firstRunId || execution) !== execution;
  if (!isReplaced && GOING_ON.includes(latest!.status!)) return;

  const workflowRun = isReplaced ? execution : latest!.execution!.runId!;
  const ended = await temporal.workflow
    .getHandle(runId, workflowRun)
    .result()
    .then((value) => value as RunResult, resultIn);
  // Its worker may have recorded the end since `run` was read.
  if ((await runs.byExecution(execution))?.finishedAt !== undefined) return;
  const result = { ...ended, files: await writtenFiles(store, execution) };
  const { status, confidence, reason, error } = result;
  await approvals.withdraw(execution);
  await emit({ type: 'run.finished', status, confidence, reason, error }, finishedKey({ workflowRun }));
  await runs.close(execution, { status, result: await blobs.putValue(result, execution) });

  function resultIn(thrown: unknown): RunResult {
    if (!isRecord(thrown) || thrown.name !== 'WorkflowFailedError') throw thrown;
    const { cause = thrown } = thrown;
    const [details] = isRecord(cause) && Array.isArray(cause.details) ? (cause.details as unknown[]) : [];
    if (isRecord(details) && details.runId === runId) return details as unknown as RunResult;
    return failedRun(runId, { code: 'cancelled', message: `The run was ended in Temporal: ${messageOf(cause)}.` });
  }
}

export function isGone(error: unknown): boolean {
  return isRecord(error) && (error.name === 'WorkflowNotFoundError' || error.code === NOT_FOUND);
}
