/** Aims a kill at one step of a plan. The service hears of each sign below, and holds its sender until the kill is over. */

/**
 * The service has received a write, or made it. Under a plan, a run has made its last read, or its question or that
 * question's end has been stored. An undo has made its list or its report, or a resume has begun or reused a write.
 */
export type Sign = 'received' | 'written' | 'read' | 'asked' | 'settled' | 'listed' | 'reported' | 'begun' | 'reused';

/** Says whether it has killed the sender. */
export type Watcher = (sign: Sign, pid: number, about: { runId: string; op: string }) => Promise<boolean>;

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
export function lyingInWait({ step, isRest }: Aim, strike: (pid: number) => Promise<boolean>): Watcher {
  const left = [...SIGNS[step][isRest ? 1 : 0]];
  return async (sign, pid) => {
    if (sign !== left[0]) return false;
    left.shift();
    if (left.length > 0) return false;
    const isStruck = await strike(pid);
    if (!isStruck) left.push(sign);
    return isStruck;
  };
}
