/** How a question is put to a person, and how their answer is reported. */
import { userInfo } from 'node:os';
import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, PendingApproval, QuestionKind, ToolReview } from '../domain/approval.ts';
import { passedLast, type TestRun } from '../domain/made-tool.ts';
import { clip, count } from '../domain/text.ts';
import { bullets, fields, indent, note, oneLine, quoted, section } from './output.ts';
import type { Session } from './session.ts';
import { fromNow } from './timeline.ts';

const MAX_ARGUMENT_CHARS = 4000;
const MAX_TESTS = 20;

/** Gives what was typed, or `undefined` once the terminal has closed. */
type Prompt = (text: string) => Promise<string | undefined>;

/** How the command line treats one kind of question. */
interface Treatment<Kind extends QuestionKind> {
  describe(session: Session, question: PendingApproval): string;
  /** Those that answer it. */
  commands(session: Session, id: string): string[];
  /** For someone who gave another kind's answer. */
  advice(session: Session, id: string): string;
  ask(prompt: Prompt): Promise<Answer<Kind> | undefined>;
  /** Whether a yes leaves a call of its tool to be made. */
  leadsToCall: boolean;
}

const CALL: Treatment<'call'> = {
  describe: describeArguments,
  commands: (session, id) => [session.command('approve', id), session.command('deny', id)],
  advice: (session, id) => `asks for a yes or a no; answer with: ${session.command('approve', id)} (or deny)`,
  async ask(prompt) {
    const approved = await yesOrNo(prompt, 'Approve?');
    if (approved === undefined) return undefined;
    const why = approved ? undefined : await prompt('Why not? (optional) ');
    return { approved, note: why?.trim() || undefined };
  },
  leadsToCall: true,
};

export const KINDS: { [Kind in QuestionKind]: Treatment<Kind> } = {
  call: CALL,
  register: { ...CALL, describe: describeReview, leadsToCall: false },
  outcome: {
    describe: describeArguments,
    commands: (session, id) => ['happened', 'not-happened'].map((outcome) => session.command('settle', id, outcome)),
    advice: (session, id) =>
      `asks whether a write happened; answer with: ${session.command('settle', id, 'happened')} (or not-happened)`,
    async ask(prompt) {
      const happened = await yesOrNo(prompt, 'Did it happen?');
      return happened === undefined ? undefined : { outcome: happened ? 'happened' : 'not-happened' };
    },
    leadsToCall: false,
  },
};

/** All that a person needs in order to decide, then the commands that answer. */
export function describeQuestion(session: Session, question: PendingApproval): string {
  const { id, kind, context } = question;
  const facts = fields({
    Tool: question.tool,
    Run: question.runId,
    Scope: question.scope !== 'default' && question.scope,
    Expires: fromNow(question.expiresAt),
  });
  const body = [
    facts,
    Object.keys(context).length > 0 && section('Context', JSON.stringify(context)),
    KINDS[kind].describe(session, question),
    section('Answer with', KINDS[kind].commands(session, id).join('\n')),
  ];
  return `${oneLine(question.hint)}\n${indent(body.filter(Boolean).join('\n'))}`;
}

function describeArguments(session: Session, { args }: PendingApproval): string {
  const whole = JSON.stringify(args, null, 2);
  const cut = whole.length > MAX_ARGUMENT_CHARS ? `\nCut short; see all: ${session.command('approvals --json')}` : '';
  return section('Arguments', clip(whole, MAX_ARGUMENT_CHARS) + cut);
}

function describeReview(session: Session, { args }: PendingApproval): string {
  const review = args as unknown as ToolReview;
  const facts = fields({
    Does: review.description,
    'May call': review.uses.join(', ') || 'no other tool',
    Versions: review.calls?.join('; '),
    Takes: review.input && JSON.stringify(review.input),
    Gives: review.output && JSON.stringify(review.output),
    Effect: review.effect,
    Confidence: review.confidence,
    Hash: review.hash,
  });
  const parts = [
    facts,
    section('Evidence', bullets(review.evidence)),
    review.tests?.length && section('Tests', describeTests(session, review.tests)),
    section('Code', quoted(review.code)),
    review.diff && section('Changes from the current version', quoted(review.diff)),
  ];
  return parts.filter(Boolean).join('\n');
}

function describeTests(session: Session, tests: TestRun[]): string {
  const shown = passedLast(tests).slice(0, MAX_TESTS);
  const lines = shown.map(({ label, status, note: remark, ...values }) => {
    // Not a table, which would close up the spaces inside a value.
    const rows = Object.entries(values).map(([name, value]) => `${name.padEnd(8)}  ${JSON.stringify(value)}`);
    return `${label}: ${status}\n${indent([...rows, remark].filter(Boolean).join('\n'))}`;
  });
  const rest = tests.length - shown.length;
  if (rest > 0) lines.push(`And ${count(rest, 'more test')}; see all: ${session.command('approvals --json')}`);
  return lines.join('\n');
}

export function userName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return undefined;
  }
}

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY && process.stdin.readable;
}

/** Keys that were pressed before a question was shown are no answer to it. */
const TYPE_AHEAD_MS = 100;

/** Asks on the terminal. Only an explicit answer counts; Ctrl-D or `signal` leaves the question open. */
export async function ask({ kind }: PendingApproval, signal: AbortSignal): Promise<Answer | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal });
  // Readline takes Ctrl-C for itself.
  terminal.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  const closed = new Promise<undefined>((done) => terminal.once('close', () => done(undefined)));
  const prompt: Prompt = (text) => Promise.race([terminal.question(text).catch(() => undefined), closed]);
  try {
    await sleep(TYPE_AHEAD_MS);
    if (terminal.line !== '') terminal.write(null, { ctrl: true, name: 'u' });
    const answer = await KINDS[kind].ask(prompt);
    // Ends the prompt's line.
    if (!answer) note('');
    return answer && { ...answer, by: userName() };
  } finally {
    terminal.close();
  }
}

async function yesOrNo(prompt: Prompt, text: string): Promise<boolean | undefined> {
  for (;;) {
    const typed = await prompt(`${text} [y/n] `);
    if (typed === undefined) return undefined;
    if (/^(y|yes|n|no)$/i.test(typed.trim())) return /y/i.test(typed);
  }
}
