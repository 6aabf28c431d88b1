/** Aims a kill at one step of a plan. The service hears of each sign below, and holds its sender until the kill is over. */

/** A run has made its last read, its question or that question's end has been stored, or the service has made its write. */
export type Sign = 'read' | 'asked' | 'settled' | 'written';

/** `revise` is the part of an answer in which the job is rehearsed again, with its strikes and edits. */
export const STEPS = ['rehearse', 'ask', 'answer', 'revise', 'apply'] as const;
export type PlanStep = (typeof STEPS)[number];

/**
 * The signs that a job gives, in order, up to each step of its first plan and of the plan for its rest. Its real run
 * leaves the first plan before it comes to the last read.
 */
const SIGNS: Record<PlanStep, [first: Sign[], rest: Sign[]]> = {
  rehearse: [['read'], ['written', 'read']],
  ask: [['asked'], ['written', 'asked']],
  answer: [['settled'], ['written', 'settled']],
  revise: [
    ['asked', 'read'],
    ['written', 'asked', 'read'],
  ],
  apply: [['written'], ['written', 'asked', 'written']],
};

export interface Aim {
  step: PlanStep;
  /** At the plan for the rest, once a changed read has taken the job from its first. */
  isRest: boolean;
}

/**
 * Gives what to call with each sign of the job. It calls `strike` with the worker that has come to the step. That gives
 * false if another kill was first, and then the step is done over, and struck again.
 */
export function lyingInWait(
  { step, isRest }: Aim,
  strike: (pid: number) => Promise<boolean>,
): (sign: Sign, pid: number) => Promise<void> {
  const left = [...SIGNS[step][isRest ? 1 : 0]];
  return async (sign, pid) => {
    if (sign !== left[0]) return;
    left.shift();
    if (left.length === 0 && !(await strike(pid))) left.push(sign);
  };
}
