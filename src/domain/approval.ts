import type { Confidence } from './confidence.ts';
import type { Failure } from './errors.ts';
import { isRecord, type Json, type JsonObject, type JsonSchema, type Payload } from './json.ts';
import type { TestRun } from './made-tool.ts';
import { clip, sentence } from './text.ts';

export const DECIDE_SIGNAL = 'decide';
export const PENDING_APPROVALS_QUERY = 'pendingApprovals';
export const SETTLEMENT_QUERY = 'settlement';

export type ApprovalKind = 'call' | 'register' | 'outcome';

/** A question as an activity poses it. The workflow gives it a deadline. */
export interface Question {
  id: string;
  kind: ApprovalKind;
  tool: string;
  /** The call's arguments. For `register`, a `ToolReview`. */
  args: Payload;
  hint: string;
  /** Hashes of the reasons that the tool and the policy gave. A yes holds for these and no others. */
  grounds?: string[];
  /** For `outcome`: the write in doubt. */
  writeKey?: string;
}

/** A question that waits for a person. */
export interface Approval {
  id: string;
  runId: string;
  /** Where to send the `decide` signal. */
  workflowId: string;
  kind: ApprovalKind;
  tool: string;
  /** The call's arguments. For `register`, a `ToolReview`. */
  args: Json;
  hint: string;
  /** An ISO time. */
  expiresAt: string;
}

export interface PendingApproval extends Approval {
  scope: string;
  context: JsonObject;
  requestedAt: string;
  /** On the embedded server, the config file that its run began under. */
  configFile?: string;
}

/** A question in a long list, which leaves out arguments over 2 KB. */
export interface ListedApproval extends Omit<PendingApproval, 'args'> {
  args?: Json;
  /** The start of the arguments, as JSON. */
  preview: string;
}

/** A question that waits, or has waited. */
export interface ApprovalDetails extends PendingApproval {
  /** How it ended. Absent while it waits. */
  settlement?: Omit<Settlement, 'receipt'>;
}

/** What a person sees before a made tool is registered. */
export interface ToolReview {
  name: string;
  description: string;
  hash: string;
  code: string;
  /** The tools that it may call. */
  uses: string[];
  effect: 'read' | 'write';
  confidence: Confidence;
  /** What was tested, a sentence each. */
  evidence: string[];
  /** These four are absent from reviews that an earlier release stored. */
  input?: JsonSchema;
  output?: JsonSchema;
  /** The versions of the made tools that it calls, a line each. */
  calls?: string[];
  tests?: TestRun[];
  /** Every change from the version that it replaces, as a unified diff. */
  diff?: string;
}

interface Signed {
  /** Who decided. Temporal does not verify it. */
  by?: string;
  note?: string;
}

/** The answer to a `call` or `register` question, or to an `outcome` question. */
export type Decision = Signed & ({ approved: boolean } | { outcome: 'happened' | 'not-happened'; result?: Json });

/** What became of an answer. */
export type Verdict = 'accepted' | 'already_decided' | 'expired' | 'not_found';

/** How a question ended. */
export interface Settlement extends Signed {
  status: 'approved' | 'denied' | 'happened' | 'not-happened' | 'expired' | 'withdrawn';
  result?: Json;
  /** Echoed from the signal, so that its sender can tell whether its own answer won. */
  receipt?: string;
}

/** An answer that a client has stored, and when. */
export interface Answer {
  settlement: Settlement;
  at: number;
}

/** The first `decide` signal that a workflow had for a question, and where its history has it. */
export interface Heard {
  settlement: Settlement;
  workflowRun: string;
  /** Among that history's `decide` signals, from 1. */
  number: number;
}

const MAX_NAME_CHARS = 200;
const MAX_NOTE_CHARS = 2000;

/** What `signal` settles a question of this kind as, or `undefined` when it is no answer to one. */
export function settlementOf(signal: unknown, kind: ApprovalKind): Settlement | undefined {
  if (!isRecord(signal)) return undefined;
  const text = (value: unknown, max: number): string | undefined =>
    typeof value === 'string' && value !== '' ? clip(value, max) : undefined;
  const { approved, outcome } = signal;
  const signed = {
    by: text(signal.by, MAX_NAME_CHARS),
    note: text(signal.note, MAX_NOTE_CHARS),
    receipt: text(signal.receipt, MAX_NAME_CHARS),
  };
  if (kind !== 'outcome') {
    if (typeof approved !== 'boolean' || outcome !== undefined) return undefined;
    return { status: approved ? 'approved' : 'denied', ...signed };
  }
  if (approved !== undefined || (outcome !== 'happened' && outcome !== 'not-happened')) return undefined;
  return { status: outcome, result: signal.result as Json | undefined, ...signed };
}

/** The signal that `settlementOf` reads as this. */
export function signalOf(id: string, { status, ...rest }: Settlement): object {
  const isOutcome = status === 'happened' || status === 'not-happened';
  return { id, ...(isOutcome ? { outcome: status } : { approved: status === 'approved' }), ...rest };
}

/** The fields that mean nothing in this answer. Whoever sent one may take it for a condition, such as a lower amount. */
export function strayFields(answer: Record<string, unknown>, besides: string[] = []): string[] {
  const known = ['approved', 'outcome', 'by', 'note', ...(answer.outcome === 'happened' ? ['result'] : []), ...besides];
  return Object.keys(answer).filter((name) => !known.includes(name) && (answer[name] ?? null) !== null);
}

/** The error for a question about `subject` that got no yes. A denial carries the approver's note. */
export function refusal(subject: string, { status, by, note }: Settlement): Failure {
  if (status === 'expired')
    return { code: 'expired', message: `Nobody approved ${subject} in time, so it did not run.` };
  if (status === 'withdrawn')
    return { code: 'cancelled', message: `The question about ${subject} was withdrawn, so it did not run.` };
  const why = note === undefined ? '.' : `: ${sentence(note)}`;
  return { code: 'denied', message: `${subject} was denied${by === undefined ? '' : ` by ${by}`}${why}` };
}
