/** Where the writes of one job wait for their plan. `plan.ts` opens it. */
import type { Failed, PlanTerms } from '../domain/call.ts';

/** Plain JSON, carried through continue-as-new. */
export interface GateState {
  /** What a write is held to. With none of its fields, no write passes. */
  terms: PlanTerms;
  /** Counts up each time that the waiting writes are to try again. */
  opened: number;
  /** The latest plan, approved or not. Programs get its clock. */
  plan?: string;
  /** Why no further write will pass. */
  closed?: Failed;
  /** A call has ended since the waiting ones last tried. */
  hasMoved?: boolean;
}

/** A program of the job, as `runProgram` keeps it. */
export interface Walker {
  progress: { head?: string; calls: object; results: unknown[]; ended?: unknown };
  isAdvancing: boolean;
}

export class Gate {
  readonly state: GateState;
  /** By path. True where the write has a line, and was stopped only by another's unknown outcome. */
  readonly waiting = new Map<string, boolean>();
  readonly programs = new Map<string, Walker>();
  /** While a rehearsal starts from where the programs stand, they stay there. */
  isRehearsing = false;

  constructor(state: GateState) {
    this.state = state;
  }

  get terms(): PlanTerms {
    const alone = this.programs.values().every(({ progress }) => Object.keys(progress.calls).length <= 1);
    return { ...this.state.terms, alone };
  }

  get heads(): Record<string, string> {
    return Object.fromEntries([...this.programs].map(([path, { progress }]) => [path, progress.head!]));
  }

  /** Whether all that is at or below `path` waits here or sleeps, so that the journals say where the job stands. */
  isAtRest(path: string): boolean {
    const { progress, isAdvancing } = this.programs.get(path) ?? {};
    if (!progress) return this.waiting.has(path);
    if (isAdvancing || progress.ended || progress.head === undefined || progress.results.length > 0) return false;
    return Object.keys(progress.calls).every((id) => this.isAtRest(`${path}/${id}`));
  }
}
