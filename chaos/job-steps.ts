/** Aims kills at the steps of an undo or a resume. The service holds the worker at the step until it is dead. */
import { isUndo, sequelOf } from './names.ts';
import type { Watcher } from './steps.ts';

/** `atomic` is the undo that a run makes of itself, and `code` a resume with a corrected program. */
export const JOB_STEPS = [
  'undo listed',
  'undo received',
  'undo written',
  'undo reported',
  'atomic listed',
  'atomic received',
  'atomic written',
  'atomic reported',
  'resume begun',
  'resume received',
  'resume written',
  'code begun',
  'code reused',
  'code received',
  'code written',
] as const;
export type JobStep = (typeof JOB_STEPS)[number];

/**
 * Gives what to call with each sign of a job. `strike` gives false if another kill was first, and then the step is
 * struck when it next comes. A request is struck only at the second undo or later, so that one undo lies behind it.
 */
export function ambushing(steps: JobStep[], strike: (step: JobStep, pid: number) => Promise<boolean>): Watcher {
  const left = new Set<string>(steps);
  let firstUndo: string | undefined;
  return async (sign, pid, { runId, op }) => {
    if (isUndo(op) && op === (firstUndo ??= op)) return false;
    const sequel = sequelOf(runId);
    const isUndoing = isUndo(op) || sign === 'listed' || sign === 'reported';
    const step = `${isUndoing && sequel !== 'undo' ? 'atomic' : sequel} ${sign}`;
    if (!left.delete(step)) return false;
    const isStruck = await strike(step as JobStep, pid);
    if (!isStruck) left.add(step);
    return isStruck;
  };
}
