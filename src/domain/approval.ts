/**
 * A run asks a question, a person gives an answer, and the question ends in a settlement. The public API calls a
 * question an `Approval`, and an answer a `Decision`.
 *
 * To add a kind, add a member to `Kinds`. Whatever differs by kind is a table or a switch that then fails to compile.
 */
import type { Confidence } from './confidence.ts';
import type { Failure } from './errors.ts';
import { isRecord, type Json, type JsonObject, type JsonSchema, type Payload } from './json.ts';
import type { TestRun } from './made-tool.ts';
import { clip, sentence } from './text.ts';

export const DECIDE_SIGNAL = 'decide';
export const PENDING_APPROVALS_QUERY = 'pendingApprovals';
export const SETTLEMENT_QUERY = 'settlement';

interface Kinds {
  /** May this call be made? */
  call: YesOrNo & {
    fields: {
      /** Hashes of the reasons that the tool and the policy gave. A yes holds for these and no others. */
      grounds?: string[];
    };
  };
  /** May this made tool be registered? Its `args` are a `ToolReview`. */
  register: YesOrNo & { fields: unknown };
  /** Did this write happen? */
  outcome: {
    /** The write in doubt. Absent in a history of version 1. */
    fields: { writeKey?: string };
    answer: { outcome: 'happened' | 'not-happened'; result?: Json };
    answered: { status: 'happened' | 'not-happened'; result?: Json };
  };
}

interface YesOrNo {
  answer: { approved: boolean };
  answered: { status: 'approved' | 'denied' };
}

export type QuestionKind = keyof Kinds;

/** A question as an activity poses it. The workflow gives it a deadline. */
export type Question<Kind extends QuestionKind = QuestionKind> = {
  [K in Kind]: { id: string; kind: K; tool: string; args: Payload; hint: string } & Kinds[K]['fields'];
}[Kind];

interface Signed {
  /** Who answered. Temporal does not verify it. */
  by?: string;
  note?: string;
}

export type Answer<Kind extends QuestionKind = QuestionKind> = Signed & Kinds[Kind]['answer'];

/** How a question ended. */
export type Settlement<Kind extends QuestionKind = QuestionKind> = Answered<Kind> | (Receipted & Unanswered);
export type Answered<Kind extends QuestionKind = QuestionKind> = Receipted & Kinds[Kind]['answered'];
type Unanswered = { status: 'expired' | 'withdrawn' };

interface Receipted extends Signed {
  /** Echoed from the signal, so that its sender can tell whether its own answer won. */
  receipt?: string;
}

/** An answer, and when it was given. */
export interface DatedAnswer {
  settlement: Answered;
  at: number;
}

/** The first `decide` signal that a workflow had for a question, and where its history has it. */
export interface Heard {
  settlement: Answered;
  workflowRun: string;
  /** Among that history's `decide` signals, from 1. */
  number: number;
}

/** A question that waits for a person. */
export interface Approval {
  id: string;
  runId: string;
  /** Where to send the `decide` signal. */
  workflowId: string;
  kind: QuestionKind;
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

export interface ApprovalPage {
  /** How many match, on all pages. */
  total: number;
  approvals: ListedApproval[];
}

/** A question that waits, or has waited. */
export interface ApprovalDetails extends PendingApproval {
  /** How it ended. Absent while it waits. */
  settlement?: Signed & { status: Settlement['status']; result?: Json };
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

/** The answer to a `call` or `register` question, or to an `outcome` question. */
export type Decision = Answer;

/** What became of an answer. */
export type Verdict = 'accepted' | 'already_decided' | 'expired' | 'not_found';

export function approvalOf({ id, kind, tool, hint }: Question, runId: string, args: Json, expiresAt: number): Approval {
  return { id, kind, tool, hint, runId, workflowId: runId, args, expiresAt: new Date(expiresAt).toISOString() };
}

/** How one kind of question is answered. */
interface Form<Ending> {
  /** For a message. */
  expected: string;
  /** `undefined` when it is no answer to this kind. */
  read(answer: Record<string, unknown>): Ending | undefined;
  /** Those that mean something in this answer, besides `by` and `note`. */
  fields(answer: Record<string, unknown>): string[];
}

const YES_OR_NO: Form<YesOrNo['answered']> = {
  expected: '{ approved: true } or { approved: false }',
  read: ({ approved, outcome }) =>
    typeof approved === 'boolean' && outcome === undefined ? { status: approved ? 'approved' : 'denied' } : undefined,
  fields: () => ['approved'],
};

export const FORMS: { [Kind in QuestionKind]: Form<Kinds[Kind]['answered']> } = {
  call: YES_OR_NO,
  register: YES_OR_NO,
  outcome: {
    expected: `{ outcome: 'happened' } or { outcome: 'not-happened' }`,
    read: ({ approved, outcome, result }) =>
      (outcome === 'happened' || outcome === 'not-happened') && approved === undefined
        ? { status: outcome, result: result as Json | undefined }
        : undefined,
    fields: ({ outcome }) => (outcome === 'happened' ? ['outcome', 'result'] : ['outcome']),
  },
};

const MAX_NAME_CHARS = 200;
const MAX_NOTE_CHARS = 2000;

/** What `answer` settles a question of this kind as, or `undefined` when it is no answer to one. */
export function settlementOf<Kind extends QuestionKind>(answer: unknown, kind: Kind): Answered<Kind> | undefined {
  if (!isRecord(answer)) return undefined;
  const text = (value: unknown, max: number): string | undefined =>
    typeof value === 'string' && value !== '' ? clip(value, max) : undefined;
  const signed = {
    by: text(answer.by, MAX_NAME_CHARS),
    note: text(answer.note, MAX_NOTE_CHARS),
    receipt: text(answer.receipt, MAX_NAME_CHARS),
  };
  const answered = FORMS[kind].read(answer);
  return answered && { ...answered, ...signed };
}

/** The signal that `settlementOf` reads as this. */
export function signalOf(id: string, { status, ...rest }: Answered): Answer & { id: string } {
  switch (status) {
    case 'approved':
    case 'denied':
      return { id, approved: status === 'approved', ...rest };
    case 'happened':
    case 'not-happened':
      return { id, outcome: status, ...rest };
  }
}

/** A field that means nothing in this answer. Whoever sent it may take it for a condition, such as a lower amount. */
export function strayField(
  answer: Record<string, unknown>,
  kind: QuestionKind,
  ...besides: string[]
): string | undefined {
  const known = [...FORMS[kind].fields(answer), 'by', 'note', ...besides];
  return Object.keys(answer).find((name) => !known.includes(name) && (answer[name] ?? null) !== null);
}

/** The error for a question about `subject` that got no yes. A denial carries the approver's note. */
export function refusal(subject: string, { status, by, note }: Settlement, loss = 'it did not run'): Failure {
  if (status === 'expired') return { code: 'expired', message: `Nobody approved ${subject} in time, so ${loss}.` };
  if (status === 'withdrawn')
    return { code: 'cancelled', message: `The question about ${subject} was withdrawn, so ${loss}.` };
  const why = note === undefined ? '.' : `: ${sentence(note)}`;
  return { code: 'denied', message: `${subject} was denied${by === undefined ? '' : ` by ${by}`}${why}` };
}
