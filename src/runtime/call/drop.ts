/** Calls that end without an attempt's answer: denied, withdrawn, or lost with their workers. */
import type { AttemptResult, Call, Failed } from '../../domain/call.ts';
import type { Wire } from '../../domain/wire.ts';
import type { ActiveRun } from '../active-run.ts';
import { identify, isOwnRow, lineOf, tokenOf } from './claim.ts';
import { prepare } from './prepare.ts';
import { recordedOutcome } from './receipts.ts';
import { sourceOf } from './source.ts';
import { unknownOutcome } from './unknown.ts';

export interface Dropping {
  status: 'denied' | 'withdrawn' | 'failed';
  failure: Failed;
}

/** Reports a write as never made, unless the ledger knows that it began. */
export async function dropCall(
  run: ActiveRun,
  call: Call<Wire>,
  { status, failure }: Dropping,
): Promise<AttemptResult<Wire>> {
  const prepared = await prepare(run, call);
  if ('status' in prepared || prepared.tool.effect === 'read' || prepared.tool.kind === 'made') return failure;
  const identity = await identify(prepared).catch(() => undefined);
  if (!identity) return failure;

  const { key, callKey } = identity;
  const line = await lineOf(prepared, identity);
  const begun = await run.store.ledger.locked([run.execution, key], async (ledger) => {
    const row = await ledger.get(key);
    const isFree = row === undefined || row.status === 'failed';
    if (!isFree && isOwnRow(prepared, row)) {
      await ledger.change(key, row.token, ['started', 'retrying'], { status: 'unknown', ambiguous: 1 });
      return row;
    }
    // The token shuts out a delivery that was given up on but is still on its way to a claim.
    if (isFree) await ledger.shut(key, run.execution, call, { ...identity, token: tokenOf(run.delivery) });
    await ledger.report(run.execution, { ...line, callKey, status });
    return undefined;
  });
  if (!begun) return failure;
  if (begun.status === 'done') return recordedOutcome(run, begun);
  const source = sourceOf(prepared, { number: 1, granted: {} }, begun.strategy ?? undefined);
  return source ? unknownOutcome(source, begun, 'its worker stopped answering') : failure;
}
