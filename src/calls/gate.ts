/** The policy step of the call path: why a call needs a yes, and whether it has one. */
import { z } from 'zod';
import type { Attempt, AttemptResult, Grant } from '../domain/call.ts';
import { isBelow } from '../domain/confidence.ts';
import { defaultPolicy } from '../domain/policy.ts';
import { sentence } from '../domain/text.ts';
import { within } from '../runs/within.ts';
import { digest } from '../store/hash.ts';
import { describeIssues } from '../tools/schema/schema.ts';
import type { History } from './ledger.ts';
import { mayAsk, withFixed, type Prepared } from './prepare.ts';
import { questionId, questionOf } from './question.ts';

export interface Gate {
  /** A sentence each, and none once it has a yes. The ledger may add more. */
  reasons: string[];
  cost: number;
  /** One yes covers every reason. */
  yes?: Grant;
  /** For the question: what the tool and the policy said, and what tells it from an earlier one. */
  grounds: string[];
  about: string;
}

export const CALLBACK_TIMEOUT_MS = 30_000;
/** A model chooses how many calls it makes, so a limit for each call is no limit. */
const AGENT_CEILING = 5000;

const action = z.looseObject({ type: z.string(), cost: z.number().optional(), affectedRecords: z.number().optional() });
const plainAction = action.strict();

/** The callbacks are asked again after a yes. It holds unless they now give a reason that its question did not show. */
export async function gateOf(prepared: Prepared, { granted }: Attempt): Promise<Gate> {
  const { run, tool, fixed } = prepared;
  const gate = await judge(prepared);
  if (Object.keys(granted).length > 0) {
    const first = granted[questionId(prepared, gate.about)];
    const holds = gate.grounds.every((ground) => first?.grounds?.includes(ground) ?? true);
    if (first && !holds) gate.about = `call:${digest(gate.grounds)}`;
    const yes = granted[questionId(prepared, gate.about)];
    if (yes) return { ...gate, reasons: [], yes };
    if (first) gate.reasons.push('This has changed since it was approved.');
    else if (fixed?.changed) gate.reasons.push(`${tool.name} has changed since this call was approved.`);
  }

  const { name, minConfidence } = tool;
  const confidence = minConfidence && (await run.lineageConfidence());
  if (confidence && isBelow(confidence, minConfidence)) {
    gate.reasons.push(`${name} needs ${minConfidence} confidence, but this run's is ${confidence}.`);
  }
  if (run.record.kind === 'agent' && (await run.refusedTools()).has(name)) {
    gate.reasons.push(
      `An earlier call of ${name} was denied or went unanswered, so the agent's calls of it need a yes.`,
    );
  }
  return gate;
}

/** Whatever goes wrong in a user's callback, the answer is to ask. */
async function judge(prepared: Prepared): Promise<Gate> {
  const { run, tool } = prepared;
  const gate: Gate = { reasons: [], cost: 0, grounds: [], about: 'call' };
  if (!mayAsk(tool)) return gate;

  function object(reason: string, ground = reason): void {
    gate.reasons.push(reason);
    gate.grounds.push(digest(ground));
  }

  async function check(what: string, predicate: () => unknown, plainHint: string): Promise<void> {
    try {
      const verdict = await within(CALLBACK_TIMEOUT_MS, predicate);
      if (verdict) object(typeof verdict === 'string' ? verdict : plainHint);
    } catch (error) {
      object(`${what} failed, so it needs a yes: ${run.runtime.secrets.explain(error)}`, what);
    }
  }

  async function judgeAction(): Promise<unknown> {
    const { policy } = run.runtime.config.approvals;
    // The default policy would pass over a misspelt `cost`. Another may know more fields.
    const parsed = (policy === defaultPolicy ? plainAction : action).safeParse(
      await tool.action!(prepared.args(), run.context),
    );
    if (!parsed.success) throw new Error(`its action is not valid (${describeIssues(parsed.error.issues)})`);
    // A refund must not make room for more spending.
    gate.cost = Math.max(0, parsed.data.cost ?? 0);
    return policy(parsed.data, run.context);
  }

  const { name, confirm } = tool;
  const confirms = (): unknown => (typeof confirm === 'function' ? confirm(prepared.args(), run.context) : confirm);
  if (confirm) await check(`The confirm check of ${name}`, confirms, `Allow ${name}?`);
  if (tool.action) await check(`The policy check of ${name}`, judgeAction, `The policy wants a yes for ${name}.`);
  return gate;
}

/** The ceiling that this call counts towards, if any. */
export function ceilingOf({ run }: Prepared, { cost }: Gate): number | undefined {
  const ceiling =
    run.runtime.config.approvals.maxUnapprovedCost ?? (run.record.kind === 'agent' ? AGENT_CEILING : Infinity);
  return cost > 0 && ceiling < Infinity ? ceiling : undefined;
}

export function overCeiling(prepared: Prepared, gate: Gate, spent: number): string[] {
  const ceiling = ceilingOf(prepared, gate) ?? Infinity;
  // Rounded, so that 0.1 + 0.2 does not pass a ceiling of 0.3.
  const total = Number((spent + gate.cost).toPrecision(13));
  return total > ceiling
    ? [`It would bring this run's unapproved cost to ${total}, over the limit of ${ceiling}.`]
    : [];
}

/** All the reasons why a write with no yes needs one. */
export function objectionsTo(prepared: Prepared, gate: Gate, history: History): string[] {
  const { name } = prepared.tool;
  const { identical, unknown, stranded, spent } = history;
  const repeats = [
    identical && `This run has already called ${name} with the same arguments. Do it again?`,
    unknown && `It is not known whether this run's earlier call of ${name} happened, so this may repeat it.`,
    stranded === 'program' && `A program stopped half-way after it had called ${name}, so this may repeat that write.`,
    stranded === 'reset' &&
      `This run called ${name} with other arguments before it was reset, so this may repeat that write.`,
  ];
  return [...gate.reasons, ...repeats.filter((reason) => reason !== false), ...overCeiling(prepared, gate, spent)];
}

export async function askFirst(prepared: Prepared, gate: Gate, reasons: string[]): Promise<AttemptResult<never>> {
  const hint = reasons.length === 1 ? reasons[0]! : reasons.map(sentence).join(' ');
  const question = await questionOf(await withFixed(prepared), 'call', gate.about, hint);
  return { status: 'confirm', question: { ...question, grounds: gate.grounds } };
}
