import type { AttemptResult } from '../domain/call.ts';
import { ConfirmationRequest } from '../tools/tool.ts';
import { fillCache } from './cache.ts';
import { afterFault, healthOf } from './faults.ts';
import { askFirst, ceilingOf, overCeiling, type Gate } from './gate.ts';
import { claimantOf } from './identity.ts';
import { invoke } from './invoke.ts';
import { charge } from './ledger.ts';
import { checkOutput, present } from './output.ts';
import { callKeyOf } from './parsed.ts';
import type { Prepared } from './prepare.ts';
import { askForTool, confirmationFor } from './question.ts';
import type { Source, Tried } from './source.ts';

/** The question that stands in a read's way, if any. A read with a cost counts towards the ceiling, once. */
export async function admitRead(prepared: Prepared, gate: Gate): Promise<AttemptResult<never> | undefined> {
  if (gate.yes) return undefined;
  if (gate.reasons.length > 0) return askFirst(prepared, gate, gate.reasons);
  if (ceilingOf(prepared, gate) === undefined) return undefined;

  const claimant = await claimantOf(prepared, callKeyOf(prepared));
  const objections = (spent: number): string[] => overCeiling(prepared, gate, spent);
  const reasons = await charge(prepared.run.store.ledger, claimant, gate.cost, objections);
  return reasons.length > 0 ? askFirst(prepared, gate, reasons) : undefined;
}

/** Rejects with the reason of `stop`. */
export async function read(source: Source, stop: AbortSignal): Promise<Tried> {
  const { run, tool, runner } = source;
  const key = (): string => callKeyOf(source);
  let invoked = await invoke(source, runner.run, { key, stop });
  if ('returned' in invoked && invoked.returned instanceof ConfirmationRequest) {
    const confirmation = confirmationFor(source, invoked.returned);
    if (confirmation) invoked = await invoke(source, runner.run, { key, stop, confirmation });
  }
  if ('fault' in invoked) return { result: afterFault(source, invoked.fault), health: healthOf(invoked.fault) };
  const { returned } = invoked;
  if (returned instanceof ConfirmationRequest)
    return { result: await askForTool(source, returned), health: 'unproven' };

  const outcome = await checkOutput(run, tool, returned);
  if (outcome.status === 'failed') return { result: { ...outcome, fallback: true }, health: outcome.error };
  if (source.rung) await fillCache(source, outcome);
  return { result: present(source, outcome), health: 'healthy' };
}
