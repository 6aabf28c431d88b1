/** The policy step of the call path: why a call needs a yes, and the question that asks for it. */
import { z } from 'zod';
import { fingerprintOf } from '../../catalog/catalog.ts';
import { describeIssues } from '../../catalog/schema.ts';
import type { Tool } from '../../catalog/tool.ts';
import type { ApprovalKind, Question } from '../../domain/approval.ts';
import type { Attempt, AttemptResult } from '../../domain/call.ts';
import { isBelow } from '../../domain/confidence.ts';
import { clip, sentence } from '../../domain/text.ts';
import { digest } from '../../store/hash.ts';
import type { Ledger } from '../../store/ledger.ts';
import { within } from '../within.ts';
import { callKeyOf, type Prepared } from './prepare.ts';

export interface Gate {
  /** A sentence each. The ledger may add more. */
  reasons: string[];
  cost: number;
  /** One yes covers every reason. */
  yes?: Attempt['granted'][string];
}

export const CALLBACK_TIMEOUT_MS = 30_000;
const MAX_HINT_CHARS = 2000;

const action = z.looseObject({ type: z.string(), cost: z.number().optional(), affectedRecords: z.number().optional() });

/** Whatever goes wrong in a user's callback, the answer is to ask. */
export async function gateOf(prepared: Prepared, attempt: Attempt): Promise<Gate> {
  const { run, tool, args } = prepared;
  const gate: Gate = { reasons: [], cost: 0 };
  if (Object.keys(attempt.granted).length > 0) gate.yes = attempt.granted[questionId(prepared, 'call')];
  if (gate.yes || !mayAsk(tool)) return gate;

  async function check(what: string, predicate: () => unknown, plainHint: string): Promise<void> {
    try {
      const verdict = await within(CALLBACK_TIMEOUT_MS, predicate);
      if (verdict) gate.reasons.push(typeof verdict === 'string' ? verdict : plainHint);
    } catch (error) {
      gate.reasons.push(`${what} failed, so it needs a yes: ${run.runtime.secrets.explain(error)}`);
    }
  }

  async function judgeAction(): Promise<unknown> {
    const parsed = action.safeParse(await tool.action!(args, run.context));
    if (!parsed.success) throw new Error(`its action is not valid (${describeIssues(parsed.error.issues)})`);
    // A refund must not make room for more spending.
    gate.cost = Math.max(0, parsed.data.cost ?? 0);
    return run.runtime.config.approvals.policy(parsed.data, run.context);
  }

  const { name, confirm, minConfidence } = tool;
  const confirms = (): unknown => (typeof confirm === 'function' ? confirm(args, run.context) : confirm);
  if (confirm) await check(`The confirm check of ${name}`, confirms, `Allow ${name}?`);
  if (tool.action) await check(`The policy check of ${name}`, judgeAction, `The policy wants a yes for ${name}.`);
  if (minConfidence && isBelow(run.confidence, minConfidence)) {
    gate.reasons.push(`${name} needs ${minConfidence} confidence, but this run's is ${run.confidence}.`);
  }
  return gate;
}

function mayAsk(tool: Tool): boolean {
  return Boolean(tool.confirm || tool.minConfidence) || tool.action !== undefined;
}

/** Call it under the run's lock, in the transaction that then records the cost. */
export async function overCeiling({ run }: Prepared, { cost }: Gate, ledger: Ledger): Promise<string[]> {
  const ceiling = run.runtime.config.approvals.maxUnapprovedCost;
  if (ceiling === undefined || cost === 0) return [];
  // Rounded, so that 0.1 + 0.2 does not pass a ceiling of 0.3.
  const total = Number(((await ledger.unapprovedCost(run.execution)) + cost).toPrecision(13));
  return total > ceiling
    ? [`It would bring this run's unapproved cost to ${total}, over the limit of ${ceiling}.`]
    : [];
}

/** `about` tells apart the questions that one call may raise. */
export function questionId(prepared: Prepared, about: string): string {
  return digest(callKeyOf(prepared), about, fingerprintOf(prepared.tool));
}

export async function questionOf(
  prepared: Prepared,
  kind: ApprovalKind,
  about: string,
  hint: string,
): Promise<Question> {
  const { run, call } = prepared;
  const args = await run.pack(call.args);
  return { id: questionId(prepared, about), kind, tool: call.tool, args, hint: clip(hint, MAX_HINT_CHARS) };
}

export async function askFirst(prepared: Prepared, reasons: string[], about = 'call'): Promise<AttemptResult<never>> {
  const hint = reasons.length === 1 ? reasons[0]! : reasons.map(sentence).join(' ');
  return { status: 'confirm', question: await questionOf(prepared, 'call', about, hint) };
}
