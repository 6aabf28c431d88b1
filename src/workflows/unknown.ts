import { failed, type Attempt, type Call, type Outcome, type Unknown } from '../domain/call.ts';
import { records } from './activities.ts';
import { ask } from './approval.ts';
import { waitUntil, type Frame } from './frame.ts';

/** Doubles each time, so a week of waiting costs about twenty looks. */
const FIRST_LOOK_AGAIN_MS = 1000;

/**
 * A write may or may not have happened. Only a late success, a completion, the tool's `reconcile` or a person clears that.
 * It outlives the program that made it; a cancelled run stops waiting and lists it as unknown.
 */
export async function resolveUnknown(
  frame: Frame,
  call: Call,
  attempt: Attempt,
  { question, write }: Unknown,
): Promise<Outcome> {
  const { run } = frame;
  const always = { always: true };
  const open = { call, attempt, write };
  const look = (name: string): Promise<Outcome | 'not-yet' | null> =>
    frame.step(name, () => records(run, `Did ${call.tool} happen?`).reconcileWrite(run.ref, open), always);
  const outlastAttempt = (): Promise<void> =>
    waitUntil(() => false, write.deadline, 'Until the attempt can no longer land');

  let first = await look('look');
  if (first === 'not-yet') {
    await outlastAttempt();
    first = await look('look-again');
  }
  if (first !== null && first !== 'not-yet') return first;

  const watch = frame.local<{ looks: number; heard?: number; outcome?: Outcome }>('watch', () => ({ looks: 0 }));
  let asking = true;
  const moot = (): boolean => watch.outcome !== undefined || run.state.cancelled;
  const asked = ask(frame, question, { moot }).finally(() => (asking = false));
  while (asking && !watch.outcome) {
    await waitUntil(
      () => !asking || run.completions(write.key) > (watch.heard ?? 0),
      frame.local('next', () => Date.now() + FIRST_LOOK_AGAIN_MS * 2 ** watch.looks),
    );
    if (!asking) break;
    const heard = frame.local('heard', () => run.completions(write.key));
    const found = await look('watching');
    if (found !== null && found !== 'not-yet') watch.outcome = found;
    Object.assign(watch, { heard, looks: watch.looks + 1 });
    frame.forget('heard');
    frame.forget('watching');
    frame.forget('next');
  }
  const settlement = await asked;
  if (watch.outcome) return watch.outcome;

  if (settlement.status === 'not-happened') await outlastAttempt();
  const settled = await frame.step(
    'settle',
    () => records(run, `${call.tool}: ${settlement.status}`).settleWrite(run.ref, open, settlement),
    always,
  );
  if (settled?.status === 'unknown')
    return frame.nest('again', (inner) => resolveUnknown(inner, call, attempt, settled));
  if (settled) return settled;
  const reason = `It is not known whether ${call.tool} happened (key ${write.key}), and nobody has said. Check before doing it again.`;
  run.consume({ confidence: 'low', reason, whileUnknown: write.key });
  return failed('outcome_unknown', reason);
}
