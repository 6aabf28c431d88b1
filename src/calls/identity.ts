/** What names a call in the ledger. */
import { decodeValue, encodeValue } from '../domain/wire.ts';
import { within } from '../runs/within.ts';
import { digest, digestOfValue } from '../store/hash.ts';
import type { LedgerRow, RunWrite } from '../store/ledger.ts';
import { essenceOf } from './essence.ts';
import { CALLBACK_TIMEOUT_MS } from './gate.ts';
import type { Claimant } from './ledger.ts';
import { callKeyOf } from './parsed.ts';
import type { Prepared } from './prepare.ts';

/** A write that has begun keeps its key, whatever a deploy does to the tool's own. Throws when that does. */
export async function keyOf(prepared: Prepared, begun: LedgerRow | undefined): Promise<string> {
  const { run, tool } = prepared;
  if (begun || !tool.key) return begun?.key ?? callKeyOf(prepared);
  const own: unknown = await within(CALLBACK_TIMEOUT_MS, () => tool.key!(prepared.args(), run.context));
  if (!(typeof own === 'string' && own !== '') && !Number.isFinite(own)) {
    throw new Error('it must give a non-empty string or a number');
  }
  return digest(run.record.scope, tool.name, String(own));
}

export async function claimantOf(prepared: Prepared, key: string): Promise<Claimant> {
  const { run, call, tool, fixed } = prepared;
  const essence = essenceOf(decodeValue(call.args), decodeValue(fixed!.shown), tool.input.json);
  const { workflowRun, activity, attempt } = run.delivery;
  return {
    key,
    execution: run.execution,
    root: run.record.root,
    caller: await run.caller(),
    path: call.path,
    tool: call.tool,
    args_hash: digestOfValue(fixed!.shown),
    raw_hash: digestOfValue(call.args),
    essence_hash: digestOfValue(encodeValue(essence)),
    own_key: Number(key !== callKeyOf(prepared)),
    token: `${workflowRun}:${activity}:${attempt}`,
    epoch: run.epoch,
    step: run.step,
  };
}

export function lineOf(prepared: Prepared, key: string): RunWrite {
  const { call, fixed } = prepared;
  return { callKey: callKeyOf(prepared), key, path: call.path, tool: call.tool, args: fixed!.payload };
}
