/** What a workflow and the activities of undo and resume say to each other. */
import type { Question } from './approval.ts';
import type { Accepted, Call, Grant, Outcome, Unknown } from './call.ts';
import type { Payload } from './json.ts';
import type { Job } from './start.ts';

export type OpenPage = { call: Call; result: Unknown | Accepted }[];

export interface Listed {
  /** The blobs that hold its calls, a few at a time and newest first. */
  pages: string[];
  /** Absent when there is nothing to undo, or an atomic run need not ask. */
  question?: Question<'undo'>;
}

/** How an undo has ended. */
export interface Undone {
  /** Its `UndoReport`. */
  report: Payload;
  /** What it has undone and what stands, in a few sentences. */
  summary: string;
  /** For a run that is an undo and nothing else. */
  outcome: Outcome;
  /** Something of the job stands, or may. */
  isPartial: boolean;
}

/** An approved plan, or with no `yes` one whose strikes and edits are to be shown again. */
export interface KeptPlan {
  id: string;
  yes?: Grant;
}

/** What a resumed run has to do, once its open writes are settled. */
export interface Resumption {
  job: Job;
  plan?: KeptPlan;
  made?: Record<string, number>;
}
