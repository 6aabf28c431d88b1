/** What a workflow and the activities of plans say to each other. */
import type { Question } from './approval.ts';
import type { Call, Failed, ProgramSpec } from './call.ts';
import type { Degradation } from './confidence.ts';
import type { ProgramOutcome } from './program.ts';

export interface Rehearsing {
  /** Where its job stands in the run, and how many plans that has had. */
  path: string;
  round: number;
  /** A program, or the direct calls that are left of a turn. */
  job: { program: ProgramSpec } | { calls: Call[] };
  /** By path, the journal's head of each program that has begun. */
  heads: Record<string, string>;
  /** The writes at or below these paths are the job's. */
  within: string[];
  /** The plan that this one replaces. Its strikes and edits still hold. */
  previous?: string;
  /** It is asked even if no line needs a yes. */
  mustAsk: boolean;
}

export type Rehearsed =
  | Failed
  /** No line needs a yes, so nothing is kept. */
  | { status: 'unasked' }
  | {
      status: 'planned';
      id: string;
      /** Absent when it has no line. */
      question?: Question<'plan'>;
      /** For a dry run: how good the plan is, and with no line, how its job ended. */
      degradations: Degradation[];
      ended?: Pick<ProgramOutcome, 'outcome'> & Partial<ProgramOutcome>;
    };
