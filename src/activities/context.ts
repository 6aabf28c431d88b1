/** What every activity needs from Temporal: a heartbeat, a signal, and which delivery this is. */
import { CancelledFailure, Context } from '@temporalio/activity';
import { messageOf } from '../domain/errors.ts';
import type { RunRef } from '../domain/run.ts';
import type { ActiveRun, Delivery } from '../runtime/active-run.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** Cancellation arrives in the answer to a heartbeat, so this is also how long that takes. */
export const HEARTBEAT_MS = 1000;

export async function delivered<T>(runtime: Runtime, work: (delivery: Delivery) => Promise<T>): Promise<T> {
  const context = Context.current();
  const { workflowExecution, activityId, attempt, heartbeatTimeoutMs = Infinity } = context.info;
  const beat = setInterval(() => context.heartbeat(), Math.min(HEARTBEAT_MS, heartbeatTimeoutMs / 4));
  try {
    const workflowRun = workflowExecution!.runId;
    return await work({ workflowRun, activity: Number(activityId), attempt, signal: context.cancellationSignal });
  } catch (error) {
    // What an activity throws goes into history, with its stack and its causes.
    const hidden = runtime.secrets.explain(error);
    throw error instanceof CancelledFailure || hidden === messageOf(error) ? error : new Error(hidden);
  } finally {
    clearInterval(beat);
  }
}

/** Makes an activity of a function of a run. */
export function activity<Args extends unknown[], Result>(
  runtime: Runtime,
  work: (run: ActiveRun, ...args: Args) => Promise<Result>,
): (ref: RunRef, ...args: Args) => Promise<Result> {
  return (ref, ...args) =>
    delivered(runtime, async (delivery) => work(await runtime.activeRun(ref, delivery), ...args));
}
