/**
 * The ledger's rules: whether a write may be sent.
 *
 * Invariants:
 * - Nothing is sent without a `started` row, and the repeat check, the cost check and that row are one transaction.
 * - Only a `failed` row, or none, lets a write start afresh. An open one is sent again only if it is idempotent.
 * - A delivery that Temporal has given up on cannot claim after a later one has.
 */
import type { Attempt } from '../../domain/call.ts';
import { ToolwrightError } from '../../domain/errors.ts';
import { encodeValue, WireError } from '../../domain/wire.ts';
import { digest, digestOfValue } from '../../store/hash.ts';
import type { Ledger, LedgerRow, RunWrite } from '../../store/ledger.ts';
import type { Delivery } from '../active-run.ts';
import { within } from '../within.ts';
import { CALLBACK_TIMEOUT_MS, overCeiling, type Gate } from './gate.ts';
import { callKeyOf, type Prepared } from './prepare.ts';
import type { Source } from './source.ts';

/** What names a write. */
export interface Identity {
  key: string;
  callKey: string;
  argsHash: string;
}

export type Claim =
  | { verdict: 'send' | 'recorded' | 'unknown'; row: LedgerRow }
  | { verdict: 'ask'; reasons: string[] }
  | { verdict: 'busy' | 'conflict' };

/** A request that was sent just before its timeout is given this much longer to land. */
const GRACE_MS = 2000;

/** Throws when the tool's own `key` does. */
export async function identify(prepared: Prepared): Promise<Identity> {
  const { run, tool, args } = prepared;
  const callKey = callKeyOf(prepared);
  const argsHash = hashOfArguments(prepared);
  if (!tool.key) return { key: callKey, callKey, argsHash };
  const own: unknown = await within(CALLBACK_TIMEOUT_MS, () => tool.key!(args, run.context));
  if (!(typeof own === 'string' && own !== '') && !Number.isFinite(own)) {
    throw new Error('it must give a non-empty string or a number');
  }
  return { key: digest(run.record.scope, tool.name, String(own)), callKey, argsHash };
}

/** Of the parsed arguments, so that a stray or defaulted field does not make a repeat look new. */
function hashOfArguments({ args, call }: Prepared): string {
  try {
    return digestOfValue(encodeValue(args));
  } catch (error) {
    if (error instanceof WireError) return digestOfValue(call.args);
    throw error;
  }
}

export function tokenOf({ workflowRun, activity, attempt }: Delivery): string {
  return `${workflowRun}:${activity}:${attempt}`;
}

export function isOwnRow({ run, call }: Pick<Prepared, 'run' | 'call'>, row: LedgerRow | undefined): row is LedgerRow {
  return row?.execution === run.execution && row.path === call.path;
}

export function deadlineOf({ runner }: Source): number {
  return Date.now() + runner.timeoutMs + GRACE_MS;
}

export async function lineOf({ run, call }: Prepared, { key, callKey }: Identity): Promise<RunWrite> {
  return { callKey, key, path: call.path, tool: call.tool, args: await run.pack(call.args) };
}

export async function claim(source: Source, identity: Identity, gate: Gate): Promise<Claim> {
  const { run, call, runner, rung } = source;
  const { key, callKey, argsHash } = identity;
  const line = { ...(await lineOf(source, identity)), approvedBy: approverOf(source.attempt) };
  const strategy = rung?.name ?? null;

  return run.store.ledger.locked(key === callKey ? [run.execution] : [run.execution, key], async (ledger) => {
    const row = await ledger.get(key);
    // With its own key, a call that a reset has changed stands where the old one stood, but is not that call.
    const mine = isOwnRow(source, row) && (key === callKey || row.args_hash === argsHash);
    if (mine && isSuperseded(run.delivery, row.token)) {
      throw new ToolwrightError('unavailable', 'A later delivery of this call has taken over.');
    }
    const open = row?.status === 'failed' ? undefined : row;
    if (open) {
      if (!mine && open.args_hash !== argsHash) return { verdict: 'conflict' };
      if (open.status === 'done') {
        if (!mine) await ledger.report(run.execution, { ...line, reused: true });
        return { verdict: 'recorded', row: open };
      }
      if (!mine && open.status !== 'unknown' && open.deadline > Date.now()) return { verdict: 'busy' };
      if (open.status === 'unknown' || !runner.idempotent || open.strategy !== strategy) {
        await ledger.change(key, open.token, ['started', 'retrying'], { status: 'unknown', ambiguous: 1 });
        if (!mine) await ledger.report(run.execution, { ...line, reused: true });
        return { verdict: 'unknown', row: open };
      }
    }

    const resumed = mine && open;
    if (!resumed && !gate.yes) {
      const reasons = [...gate.reasons, ...(await repeats(source, argsHash, ledger))];
      reasons.push(...(await overCeiling(source, gate, ledger)));
      if (reasons.length > 0) return { verdict: 'ask', reasons };
    }
    const started: LedgerRow = {
      key,
      execution: run.execution,
      path: call.path,
      tool: call.tool,
      args_hash: argsHash,
      own_key: Number(key !== callKey),
      status: 'started',
      ambiguous: Number(open !== undefined),
      token: tokenOf(run.delivery),
      deadline: deadlineOf(source),
      strategy,
      unapproved_cost: resumed ? resumed.unapproved_cost : gate.yes ? 0 : gate.cost,
      result: null,
      conflict: row?.conflict ?? 0,
      updated_at: Date.now(),
    };
    // An earlier call that failed must go on saying so, though its key is now this one's.
    if (row && !open && !mine) await ledger.freezeReports(key, 'failed');
    await ledger.put(started);
    await ledger.report(run.execution, line);
    return { verdict: 'send', row: started };
  });
}

async function repeats({ run, tool }: Source, argsHash: string, ledger: Ledger): Promise<string[]> {
  const reasons = [];
  if (!tool.repeatable && (await ledger.hasIdentical(run.execution, tool.name, argsHash))) {
    reasons.push(`This run has already called ${tool.name} with the same arguments. Do it again?`);
  }
  if (await ledger.hasUnknown(run.execution, tool.name)) {
    reasons.push(`It is not known whether this run's earlier call of ${tool.name} happened, so this may repeat it.`);
  }
  return reasons;
}

function approverOf({ granted }: Attempt): string | undefined {
  return Object.values(granted).findLast(({ by }) => by !== undefined)?.by;
}

function isSuperseded({ workflowRun, activity, attempt }: Delivery, token: string): boolean {
  const [otherRun, otherActivity, otherAttempt] = token.split(':');
  return otherRun === workflowRun && (Number(otherActivity) - activity || Number(otherAttempt) - attempt) > 0;
}
