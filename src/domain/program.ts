/** What a workflow and the `advance` activity exchange: only what is new. */
import type { AttemptResult, Outcome, ProgramSpec } from './call.ts';
import type { Degradation } from './confidence.ts';
import type { Payload } from './json.ts';

/** A call that `advance` cannot serve itself. */
export interface HandedCall {
  id: number;
  tool: string;
  args: Payload;
  line?: number;
  /** What its first attempt gave, when that was made inside `advance`. */
  first?: AttemptResult;
}

export interface CallResult {
  id: number;
  /** When it finished, which orders it among the program's timers. */
  at: number;
  outcome: Outcome;
}

export interface Advance {
  path: string;
  /** Where it stands: a program yet to start, or the head of its journal. */
  from: { program: ProgramSpec } | { head: string };
  results: CallResult[];
  /** How many more calls the workflow will take. */
  room: number;
  /** End it where it stands, because its run was cancelled or its caller has gone. */
  stop?: boolean;
  /** The plan whose clock it gets, until its last line. */
  plan?: string;
}

export interface ProgramOutcome {
  outcome: Outcome;
  /** A list of lines. */
  logs: Payload;
  /** Of the results that it was given. The workflow gathers them. */
  degradations?: Degradation[];
  /** The calls with the workflow whose results it never got, or had stopped waiting for. */
  unanswered?: number[];
  /** It returned with work that it had not awaited. */
  unfinished?: true;
}

/** A program that has ended, and whose calls have too. */
export interface Closed {
  path: string;
  unanswered: number[];
  /** It failed, or left work undone. */
  halfWay: boolean;
}

export interface Paused {
  head: string;
  calls: HandedCall[];
  /** When its next timer is due, or 0 when it has more to do at once. */
  wakeAt?: number;
  /** The queue of the worker that holds its isolate, and for how long. */
  parked?: { queue: string; forMs: number };
}

export type Advanced = { degradations: Degradation[] } & ({ ended: ProgramOutcome } | { paused: Paused });
