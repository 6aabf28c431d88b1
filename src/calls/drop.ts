/** Calls that end without an attempt's answer: denied, withdrawn, or lost with their workers. */
import type { AttemptResult, Call, Failed } from '../domain/call.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { claimantOf, keyOf, lineOf } from './identity.ts';
import { drop } from './ledger.ts';
import { callKeyOf } from './parsed.ts';
import { prepareEnded } from './prepare.ts';
import { leftBehind } from './unknown.ts';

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
  const { ledger } = run.store;
  const tool = await run.tool(call.tool).catch(() => undefined);
  if (tool?.effect === 'read' || tool?.kind === 'made') return failure;

  const callKey = callKeyOf({ run, call });
  const prepared = await prepareEnded(run, call);
  let begun = await ledger.begunBy(callKey);
  if (prepared) {
    const key = await keyOf(prepared, begun).catch(() => callKey);
    begun = await drop(ledger, await claimantOf(prepared, key), { ...lineOf(prepared, key), status });
  }
  return begun ? leftBehind(prepared ?? { run, call }, begun, 'its worker stopped answering') : failure;
}
