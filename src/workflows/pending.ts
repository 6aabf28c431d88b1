import { condition } from '@temporalio/workflow';
import { failed, type Accepted, type Attempt, type Call, type Outcome, type Unknown } from '../domain/call.ts';
import { records } from './activities.ts';
import type { Frame } from './frame.ts';
import { resolveUnknown } from './unknown.ts';

/** An activity reads another clock than the workflow, so it may find the deadline a little ahead still. */
const LOOK_AGAIN_MS = 500;

/** Sees a write that is pending or unknown through to its outcome. */
export function awaitOutcome(frame: Frame, call: Call, attempt: Attempt, open: Accepted | Unknown): Promise<Outcome> {
  return open.status === 'pending'
    ? awaitCompletion(frame, call, attempt, open)
    : resolveUnknown(frame, call, attempt, open);
}

/** It outlives the program that made it. A cancelled run stops waiting, and the write can still be completed. */
async function awaitCompletion(frame: Frame, call: Call, attempt: Attempt, { write }: Accepted): Promise<Outcome> {
  const { run } = frame;
  const watch = frame.local('completion', () => ({ heard: 0, until: write.deadline }));
  for (;;) {
    const hasNews = (): boolean => run.completions(write.key) > watch.heard || run.state.cancelled;
    await standBy(frame, hasNews, watch.until);
    const { heard } = frame.local('checking', () => ({ heard: run.completions(write.key) }));
    const found = await frame.step(
      'check',
      () => records(run, `Has ${call.tool} been completed?`).checkPending(run.ref, { call, attempt, write }),
      { always: true },
    );
    if (found) return found.status === 'unknown' ? resolveUnknown(frame, call, attempt, found) : found;
    if (run.state.cancelled)
      return failed('cancelled', `${call.tool} was still pending (key ${write.key}) when its run was cancelled.`);
    Object.assign(watch, { heard, until: Math.max(write.deadline, Date.now() + LOOK_AGAIN_MS) });
    frame.forget('checking');
    frame.forget('check');
  }
}

/** Meanwhile its program may start another call in its place. */
async function standBy({ run, path }: Frame, hasNews: () => boolean, until: number): Promise<void> {
  const program = path.slice(0, path.lastIndexOf('/') + 1);
  const count = (change: number): unknown => run.pending.set(program, (run.pending.get(program) ?? 0) + change);
  count(1);
  while (!hasNews() && Date.now() < until) {
    const alarm = run.alarmBy(until);
    await condition(() => hasNews() || Date.now() >= alarm);
  }
  count(-1);
}
