/** The policy step of the call path: why a call needs a yes, whether it has one, and the questions that it raises. */
import { z } from 'zod';
import type { ResolvedConfig } from '../config/config.ts';
import type { Question, QuestionKind } from '../domain/approval.ts';
import { failed, type Attempt, type AttemptResult, type Grant } from '../domain/call.ts';
import { isBelow } from '../domain/confidence.ts';
import { defaultPolicy } from '../domain/policy.ts';
import type { Secrets } from '../domain/secrets.ts';
import { clip, sentence } from '../domain/text.ts';
import { within } from '../runs/within.ts';
import { digest } from '../store/hash.ts';
import { describeIssues } from '../tools/schema/schema.ts';
import type { ConfirmationRequest, Tool, ToolContext } from '../tools/tool.ts';
import { CALLBACK_TIMEOUT_MS, callKeyOf, type Prepared, type Ready, type Subject } from './call.ts';
import type { History } from './ledger.ts';

export interface Judgement {
  /** A sentence each, and none once it has a yes. The ledger may add more. */
  reasons: string[];
  cost: number;
  /** Of the unapproved cost that this call counts towards, if any. */
  ceiling?: number;
  /** One yes covers every reason. */
  yes?: Grant;
  /** For the question: what the tool and the policy said, and what tells it from an earlier one. */
  grounds: string[];
  about: string;
}

/** A model chooses how many calls it makes, so a limit for each call is no limit. */
const AGENT_CEILING = 5000;

const action = z.looseObject({ type: z.string(), cost: z.number().optional(), affectedRecords: z.number().optional() });
const plainAction = action.strict();

interface Needs {
  approvals: ResolvedConfig['approvals'];
  secrets: Secrets;
}

export function mayAsk(tool: Tool): boolean {
  return Boolean(tool.confirm || tool.minConfidence) || tool.action !== undefined;
}

/** The callbacks are asked again after a yes. It holds unless they now give a reason that its question did not show. */
export async function judge(needs: Needs, prepared: Prepared, { granted }: Attempt): Promise<Judgement> {
  const { run, tool, fixed } = prepared;
  const judgement = await askCallbacks(needs, prepared);
  if (Object.keys(granted).length > 0) {
    const first = granted[questionId(prepared, judgement.about)];
    const holds = judgement.grounds.every((ground) => first?.grounds?.includes(ground) ?? true);
    if (first && !holds) judgement.about = `call:${digest(judgement.grounds)}`;
    const yes = granted[questionId(prepared, judgement.about)];
    if (yes) return { ...judgement, reasons: [], yes };
    if (first) judgement.reasons.push('This has changed since it was approved.');
    else if (fixed?.changed) judgement.reasons.push(`${tool.name} has changed since this call was approved.`);
  }

  const { name, minConfidence } = tool;
  const confidence = minConfidence && (await run.lineageConfidence());
  if (confidence && isBelow(confidence, minConfidence)) {
    judgement.reasons.push(`${name} needs ${minConfidence} confidence, but this run's is ${confidence}.`);
  }
  if (run.record.kind === 'agent' && (await run.refusedTools()).has(name)) {
    judgement.reasons.push(
      `An earlier call of ${name} was denied or went unanswered, so the agent's calls of it need a yes.`,
    );
  }
  return judgement;
}

/** Whatever goes wrong in a user's callback, the answer is to ask. */
async function askCallbacks({ approvals, secrets }: Needs, prepared: Prepared): Promise<Judgement> {
  const { run, tool } = prepared;
  const judgement: Judgement = { reasons: [], cost: 0, grounds: [], about: 'call' };
  if (!mayAsk(tool)) return judgement;

  function object(reason: string, ground = reason): void {
    judgement.reasons.push(reason);
    judgement.grounds.push(digest(ground));
  }

  async function check(what: string, predicate: () => unknown, plainHint: string): Promise<void> {
    try {
      const verdict = await within(CALLBACK_TIMEOUT_MS, predicate);
      if (verdict) object(typeof verdict === 'string' ? verdict : plainHint);
    } catch (error) {
      object(`${what} failed, so it needs a yes: ${secrets.explain(error)}`, what);
    }
  }

  async function judgeAction(): Promise<unknown> {
    const { policy } = approvals;
    // The default policy would pass over a misspelt `cost`. Another may know more fields.
    const parsed = (policy === defaultPolicy ? plainAction : action).safeParse(
      await tool.action!(prepared.args(), run.context),
    );
    if (!parsed.success) throw new Error(`its action is not valid (${describeIssues(parsed.error.issues)})`);
    // A refund must not make room for more spending.
    judgement.cost = Math.max(0, parsed.data.cost ?? 0);
    const ceiling = approvals.maxUnapprovedCost ?? (run.record.kind === 'agent' ? AGENT_CEILING : Infinity);
    if (judgement.cost > 0 && ceiling < Infinity) judgement.ceiling = ceiling;
    return policy(parsed.data, run.context);
  }

  const { name, confirm } = tool;
  const confirms = (): unknown => (typeof confirm === 'function' ? confirm(prepared.args(), run.context) : confirm);
  if (confirm) await check(`The confirm check of ${name}`, confirms, `Allow ${name}?`);
  if (tool.action) await check(`The policy check of ${name}`, judgeAction, `The policy wants a yes for ${name}.`);
  return judgement;
}

export function overCeiling({ cost, ceiling = Infinity }: Judgement, spent: number): string[] {
  // Rounded, so that 0.1 + 0.2 does not pass a ceiling of 0.3.
  const total = Number((spent + cost).toPrecision(13));
  return total > ceiling
    ? [`It would bring this run's unapproved cost to ${total}, over the limit of ${ceiling}.`]
    : [];
}

/** All the reasons why a write with no yes needs one. */
export function objectionsTo(prepared: Prepared, judgement: Judgement, history: History): string[] {
  const { name } = prepared.tool;
  const { identical, unknown, stranded, spent } = history;
  const repeats = [
    identical && `This run has already called ${name} with the same arguments. Do it again?`,
    unknown && `It is not known whether this run's earlier call of ${name} happened, so this may repeat it.`,
    stranded === 'program' && `A program stopped half-way after it had called ${name}, so this may repeat that write.`,
    stranded === 'reset' &&
      `This run called ${name} with other arguments before it was reset, so this may repeat that write.`,
  ];
  return [...judgement.reasons, ...repeats.filter((reason) => reason !== false), ...overCeiling(judgement, spent)];
}

export async function askFirst(
  prepared: Prepared,
  judgement: Judgement,
  reasons: string[],
): Promise<AttemptResult<never>> {
  const hint = reasons.length === 1 ? reasons[0]! : reasons.map(sentence).join(' ');
  const question = await questionOf(await prepared.keep(), 'call', judgement.about, hint);
  return { status: 'confirm', question: { ...question, grounds: judgement.grounds } };
}

const MAX_HINT_CHARS = 2000;

/** `about` tells apart the questions that one call may raise. */
function questionId(subject: Subject, about: string): string {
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
