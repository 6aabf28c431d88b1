import { ConfirmationRequest } from '../../catalog/tool.ts';
import { failed, type AttemptResult } from '../../domain/call.ts';
import { within } from '../within.ts';
import { fillCache } from './cache.ts';
import { afterFault, faultOf, healthOf } from './faults.ts';
import { askFirst, overCeiling, type Gate } from './gate.ts';
import { checkOutput, present } from './output.ts';
import { callKeyOf, type Prepared } from './prepare.ts';
import { contextFor, ownQuestion, type Source, type Tried } from './source.ts';

/** The question that stands in a read's way, if any. A read with a cost counts towards the ceiling, once. */
export async function admitRead(prepared: Prepared, gate: Gate): Promise<AttemptResult<never> | undefined> {
  const { run, call } = prepared;
  if (gate.yes) return undefined;
  if (gate.reasons.length > 0) return askFirst(prepared, gate.reasons);
  if (gate.cost === 0 || run.runtime.config.approvals.maxUnapprovedCost === undefined) return undefined;

  const key = callKeyOf(prepared);
  const reasons = await run.store.ledger.locked([run.execution], async (ledger) => {
    if (await ledger.get(key)) return [];
    const over = await overCeiling(prepared, gate, ledger);
    if (over.length === 0) await ledger.charge(key, run.execution, call, gate.cost);
    return over;
  });
  return reasons.length > 0 ? askFirst(prepared, reasons) : undefined;
}

/** Rejects with the reason of `stop`. */
export async function read(source: Source, stop: AbortSignal): Promise<Tried> {
  const { run, tool, args, runner } = source;
  let returned: unknown;
  try {
    const key = (): string => callKeyOf(source);
    returned = await within(runner.timeoutMs, (signal) => runner.run(args, contextFor(source, key, signal)), stop);
  } catch (thrown) {
    stop.throwIfAborted();
    const fault = faultOf(source, thrown);
    return { result: afterFault(source, fault), health: healthOf(fault) };
  }
  if (returned instanceof ConfirmationRequest)
    return { result: await askForTool(source, returned), health: 'unproven' };

  const outcome = await checkOutput(run, tool, returned);
  if (outcome.status === 'failed') return { result: { ...outcome, fallback: true }, health: outcome.error };
  if (source.rung) await fillCache(source, outcome);
  return { result: present(source, outcome), health: 'healthy' };
}

/** The question that a running tool raised. */
export async function askForTool(source: Source, { hint }: ConfirmationRequest): Promise<AttemptResult<never>> {
  const { name } = source.tool;
  const asked = await askFirst(source, [String(hint ?? '').trim() || `Allow ${name}?`], ownQuestion(source));
  return asked.status === 'confirm' && source.attempt.granted[asked.question.id]
    ? failed('tool_failed', `${name} asked for confirmation again after a yes. It should check ctx.confirmation first.`)
    : asked;
}
