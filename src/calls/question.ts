/** The questions that a call raises, and their ids. */
import type { Question, QuestionKind } from '../domain/approval.ts';
import { failed, type AttemptResult } from '../domain/call.ts';
import { clip } from '../domain/text.ts';
import { digest } from '../store/hash.ts';
import type { ConfirmationRequest, ToolContext } from '../tools/tool.ts';
import { callKeyOf, type Ready, type Subject } from './call.ts';

const MAX_HINT_CHARS = 2000;

/** `about` tells apart the questions that one call may raise. */
export function questionId(subject: Subject, about: string): string {
  const { fingerprint, changed } = subject.fixed ?? {};
  return digest(callKeyOf(subject), about, fingerprint, ...(changed === undefined ? [] : [changed]));
}

export async function questionOf<Kind extends QuestionKind>(
  subject: Subject,
  kind: Kind,
  about: string,
  hint: string,
): Promise<Question<Kind>> {
  const { run, call, fixed } = subject;
  const args = fixed?.payload ?? (await run.pack(call.args));
  return { id: questionId(subject, about), kind, tool: call.tool, args, hint: clip(hint, MAX_HINT_CHARS) };
}

/** The yes to a running tool's question, if it was given for this very hint. */
export function confirmationFor(ready: Ready, request: ConfirmationRequest): ToolContext['confirmation'] {
  const hint = hintOf(ready, request);
  const grants = aboutsOf(ready, hint).map((about) => ready.attempt.granted[questionId(ready, about)]);
  const yes = grants.find((grant) => grant?.hint === clip(hint, MAX_HINT_CHARS));
  return yes && { by: yes.by, note: yes.note };
}

/** The question that a running tool raised. */
export async function askForTool(ready: Ready, request: ConfirmationRequest): Promise<AttemptResult<never>> {
  if (confirmationFor(ready, request)) {
    const { name } = ready.tool;
    return failed(
      'tool_failed',
      `${name} asked for confirmation again after a yes. It should check ctx.confirmation first.`,
    );
  }
  const subject = await ready.keep();
  const hint = hintOf(ready, request);
  const [first, again] = aboutsOf(ready, hint);
  const about = ready.attempt.granted[questionId(subject, first)] ? again : first;
  return { status: 'confirm', question: await questionOf(subject, 'call', about, hint) };
}

function hintOf({ tool }: Ready, { hint }: ConfirmationRequest): string {
  return String(hint ?? '').trim() || `Allow ${tool.name}?`;
}

/** A tool's own question is apart from the policy's: a yes to the price is no yes to what it finds while running. */
function aboutsOf({ strategy }: Ready, hint: string): [first: string, again: string] {
  const first = `asked:${strategy?.name ?? ''}`;
  return [first, `${first}:${digest(hint)}`];
}
