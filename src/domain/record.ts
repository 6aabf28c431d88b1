/** The record: who asked for a write, who approved it, what code made it, and what it cost. */
import type { Failure } from './errors.ts';
import type { Json, JsonObject } from './json.ts';
import type { RunKind, RunStatus, RunSummary, Scopes } from './run.ts';
import type { WriteReport } from './write-report.ts';

export type WriteStatus = WriteReport['status'];

const KINDS: { [Kind in RunKind]: Kind } = {
  agent: 'agent',
  program: 'program',
  call: 'call',
  createTool: 'createTool',
  undo: 'undo',
};
export const RUN_KINDS = Object.values(KINDS);

/** A `Date`, a duration before now such as `'7d'`, an ISO date (midnight UTC), or an ISO time with `Z` or an offset. */
export type Moment = Date | string;

/** From `since`, up to but not including `until`. */
export interface Period {
  since?: Moment;
  until?: Moment;
}

/** The period is that in which a run started. */
export interface RunFilter extends Period {
  scope?: Scopes;
  status?: RunStatus;
  kind?: RunKind;
  startedBy?: string;
  /** Words that must each begin a word of its id, title, starter, context or error, in any case. */
  search?: string;
  /** Default: 50. */
  limit?: number;
  /** The `cursor` of the last run of the page before. */
  after?: string;
}

export interface ListedRun extends RunSummary {
  /** As `after`, gives the runs that follow this one. */
  cursor: string;
  /** Why it failed, in short. */
  error?: Pick<Failure, 'code' | 'message'>;
}

/** A write, with when and where in its run it was made. */
export interface RecordedWrite extends WriteReport {
  /** An ISO time: when it was sent, denied or withdrawn. */
  at: string;
  /** Its call's place in the run, as on the timeline. */
  path: string;
  /** The line of the program or made tool that called it, from 1. */
  line?: number;
}

export interface WriteFilter {
  status?: WriteStatus;
  /** Words that must all appear in its tool, arguments, key or approvers, in any case. */
  search?: string;
  /** Default: 100. */
  limit?: number;
  offset?: number;
}

export interface WritePage {
  /** Those that are unknown, failed or in conflict first, and otherwise in the order of their calls. */
  writes: RecordedWrite[];
  /** How many match. */
  total: number;
  /** How many of the run's writes have each status, whatever the filter. */
  counts: Partial<Record<WriteStatus, number>>;
}

export interface AuditFilter extends Period {
  scope?: Scopes;
  tool?: string;
  status?: WriteStatus;
  startedBy?: string;
  /** Any of those who said yes. */
  approver?: string;
  runId?: string;
}

export interface AuditQuery extends AuditFilter {
  /** Default: 50. */
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
}

export interface AuditedWrite extends RecordedWrite, Pick<RunSummary, 'runId' | 'scope' | 'context' | 'startedBy'> {}

export interface AuditPage {
  /** Newest first. */
  writes: AuditedWrite[];
  /** As `after`, gives the next page. Absent on the last. */
  next?: string;
}

export const AUDIT_FORMATS = ['jsonl', 'csv'] as const;
export type AuditFormat = (typeof AUDIT_FORMATS)[number];

export const USAGE_GROUPS = ['scope', 'model', 'day'] as const;
export type UsageGroup = (typeof USAGE_GROUPS)[number];

/** A run counts when it started, tokens when the model replied, and a write when it was sent. */
export interface UsageQuery extends Period {
  scope?: Scopes;
  /** Default: all three. */
  by?: UsageGroup[];
  /** Where days begin and end, such as `'Europe/Berlin'`. Default: `'UTC'`. */
  timeZone?: string;
}

export interface UsageTotals {
  runs: number;
  inputTokens: number;
  outputTokens: number;
  /** The writes that were made, even if they were undone later, and their cost. A reused write counts once. */
  writes: number;
  cost: number;
  /** The cost of the writes that have been undone, which is part of `cost`. */
  undoneCost: number;
  /** The cost of the writes that are unknown, pending or being sent, which is not. */
  openCost: number;
}

/** It has the fields that `by` names. Rows add up to the total. */
export interface UsageRow extends UsageTotals {
  scope?: string;
  /** A run and its writes count under the first model that replied in it, or under `null` if none did. */
  model?: string | null;
  /** Such as `2026-03-31`. */
  day?: string;
}

export interface UsageReport {
  timeZone: string;
  rows: UsageRow[];
  total: UsageTotals;
}

export interface RanProgram {
  path: string;
  /** The made tool that it is, and which version of that. */
  tool?: string;
  version?: number;
  source: string;
  /** The line of the program around it that called this made tool, where that is known. */
  calledAt?: { path: string; line: number };
  /** The writes that it called itself, in order. Those of a made tool that it called are that tool's. */
  writes: RecordedWrite[];
  error?: Failure;
}

export type ConversationEntry =
  | { role: 'user'; text: string }
  | {
      role: 'model';
      text: string;
      /** `path` leads to the program or the write that came of a call. A call of an earlier run has none. */
      calls: { id: string; name: string; args: JsonObject; path?: string }[];
    }
  | { role: 'tool'; replies: { id: string; name: string; text: string; isError: boolean }[] };

export interface RunCode {
  /** In the order in which they started. */
  programs: RanProgram[];
  /** The writes of no listed program: a single call, a model's own calls, and undos. */
  writes: RecordedWrite[];
  /** An agent's, with that of the runs that it continues. */
  conversation?: ConversationEntry[];
  /** What a program was given as `input`. */
  input?: Json;
}

export interface LineageRun extends Omit<ListedRun, 'cursor'> {
  /** The id of the run that it follows, and how. The first run has neither. */
  parent?: string;
  relation?: 'continues' | 'resumes' | 'undoes';
  /** How many runs lie between it and the first, itself included. */
  depth: number;
}

/** What a made tool's version changed. */
export interface ToolChanges {
  /** The version before it. */
  from: number;
  /** A unified diff of its description, schemas, `uses`, examples and code. */
  diff: string;
}
