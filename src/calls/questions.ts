/** The questions that a call raises, and their ids. A yes fits only the id that it was given for. */
import type { EditForm, Question, QuestionKind } from '../domain/approval.ts';
import { failed, type AttemptResult } from '../domain/call.ts';
import type { Json } from '../domain/json.ts';
import type { Rule } from '../domain/rules.ts';
import { clip, sentence } from '../domain/text.ts';
import { digest, digestOfValue } from '../store/hash.ts';
import type { ConfirmationRequest, ToolContext } from '../tools/tool.ts';
import { callKeyOf, type Prepared, type Ready, type Subject } from './call.ts';
import type { Reason } from './ledger.ts';

export const MAX_HINT_CHARS = 2000;

/** What the tool and the policy said, and what tells this question from an earlier one. */
export interface Basis {
  grounds: string[];
  rules: Rule[];
  about: string;
}

export async function askFirst(prepared: Prepared, judgement: Basis, reasons: Reason[]): Promise<AttemptResult<never>> {
  return { status: 'confirm', question: await callQuestion(await prepared.keep(), judgement, reasons) };
}

export async function callQuestion(
  prepared: Prepared,
  { about, grounds, rules }: Basis,
  reasons: Reason[],
): Promise<Question<'call'>> {
  const { run, call, tool, fixed } = prepared;
  const hint = reasons.length === 1 ? reasons[0]!.text : reasons.map(({ text }) => sentence(text)).join(' ');
  const question = {
    ...(await questionOf(prepared, 'call', about, hint)),
    grounds,
    ...(rules.length > 0 && { rules }),
  };
  // The workflow of version 1 takes an answer with any field as a plain yes.
  if (run.record.version === 1 || call.undo) return question;
  const raw = fixed!.edit ?? call.args;
  const given = digestOfValue(raw) === digestOfValue(fixed!.shown) ? undefined : (JSON.parse(raw.json) as Json);
  return {
    ...question,
    form: await run.packValue({ inputs: { [tool.name]: tool.input.json }, given } satisfies EditForm),
  };
}

/** `about` tells apart the questions that one call may raise. */
export function questionId(subject: Subject, about: string): string {
  const { fingerprint, changed } = subject.fixed?.kept ?? {};
  return digest(callKeyOf(subject), about, fingerprint, ...(changed === undefined ? [] : [changed]));
}

export async function questionOf<Kind extends QuestionKind>(
  subject: Subject,
  kind: Kind,
  about: string,
  hint: string,
): Promise<Question<Kind>> {
  const { run, call, fixed } = subject;
  const args = fixed?.kept.shown ?? (await run.pack(call.args));
  return { id: questionId(subject, about), kind, tool: call.tool, args, hint: clip(hint, MAX_HINT_CHARS) };
}

/** The yes to a running tool's question, if it was given for this very hint. */
export function confirmationFor(ready: Ready, request: ConfirmationRequest): ToolContext['confirmation'] {
  const hint = hintOf(ready, request);
  const grants = aboutsOf(ready, hint).map((about) => ready.attempt.granted[questionId(ready, about)]);
  const yes = grants.find((grant) => grant?.hint === clip(hint, MAX_HINT_CHARS));
  return yes && { by: yes.by, note: yes.note };
}

/** The question that a running tool raised. Only those who may approve the call may answer it. */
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
  const rules = ready.rules?.length ? ready.rules : undefined;
  return { status: 'confirm', question: { ...(await questionOf(subject, 'call', about, hint)), rules } };
}

function hintOf({ tool }: Ready, { hint }: ConfirmationRequest): string {
  return String(hint ?? '').trim() || `Allow ${tool.name}?`;
}

/** A tool's own question is apart from the policy's: a yes to the price is no yes to what it finds while running. */
function aboutsOf({ strategy }: Ready, hint: string): [first: string, again: string] {
  const first = `asked:${strategy?.name ?? ''}`;
  return [first, `${first}:${digest(hint)}`];
}
