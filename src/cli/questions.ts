/** How a question is put to a person, and how their answer is reported. */
import { userInfo } from 'node:os';
import { createInterface } from 'node:readline/promises';
import type { Decision, PendingApproval, ToolReview } from '../domain/approval.ts';
import { passedLast, type TestRun } from '../domain/made-tool.ts';
import { clip, count } from '../domain/text.ts';
import { bullets, fields, indent, note, oneLine, quoted, section } from './output.ts';
import type { Session } from './session.ts';
import { fromNow } from './timeline.ts';

const MAX_ARGUMENT_CHARS = 4000;
const MAX_TESTS = 20;

/** All that a person needs in order to decide, then the commands that answer. */
export function describeQuestion(session: Session, question: PendingApproval): string {
  const { id, kind, context } = question;
  const facts = fields({
    Tool: question.tool,
    Run: question.runId,
    Scope: question.scope !== 'default' && question.scope,
    Expires: fromNow(question.expiresAt),
  });
  const answers =
    kind === 'outcome'
      ? [session.command('settle', id, 'happened'), session.command('settle', id, 'not-happened')]
      : [session.command('approve', id), session.command('deny', id)];
  const body = [
    facts,
    Object.keys(context).length > 0 && section('Context', JSON.stringify(context)),
    kind === 'register'
      ? describeReview(session, question.args as unknown as ToolReview)
      : describeArguments(session, question),
    section('Answer with', answers.join('\n')),
  ];
  return `${oneLine(question.hint)}\n${indent(body.filter(Boolean).join('\n'))}`;
}

function describeArguments(session: Session, { args }: PendingApproval): string {
  const whole = JSON.stringify(args, null, 2);
  const cut = whole.length > MAX_ARGUMENT_CHARS ? `\nCut short; see all: ${session.command('approvals --json')}` : '';
  return section('Arguments', clip(whole, MAX_ARGUMENT_CHARS) + cut);
}

function describeReview(session: Session, review: ToolReview): string {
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
export async function ask({ kind }: PendingApproval, signal: AbortSignal): Promise<Decision | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal });
  // Readline takes Ctrl-C for itself.
  terminal.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  const closed = new Promise<undefined>((done) => terminal.once('close', () => done(undefined)));
  const line = (prompt: string): Promise<string | undefined> =>
    Promise.race([terminal.question(prompt).catch(() => undefined), closed]);
  try {
    await new Promise((done) => setTimeout(done, TYPE_AHEAD_MS));
    if (terminal.line !== '') terminal.write(null, { ctrl: true, name: 'u' });
    for (;;) {
      const typed = await line(kind === 'outcome' ? 'Did it happen? [y/n] ' : 'Approve? [y/n] ');
      if (typed === undefined) break;
      if (!/^(y|yes|n|no)$/i.test(typed.trim())) continue;
      const yes = /y/i.test(typed);
      if (kind === 'outcome') return { outcome: yes ? 'happened' : 'not-happened', by: userName() };
      const why = yes ? undefined : await line('Why not? (optional) ');
      return { approved: yes, by: userName(), note: why?.trim() || undefined };
    }
    // Ends the prompt's line.
    note('');
    return undefined;
  } finally {
    terminal.close();
  }
}
