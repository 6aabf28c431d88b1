/** The writes of a resumed run, beside those that its job has made already. */
import type { Attempt, Call, Outcome } from '../domain/call.ts';
import { previewOf } from '../domain/text.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Ledger } from '../store/ledger.ts';
import { callKeyOf, readyOf, type Subject } from './call.ts';
import { claimantOf, lineOf } from './keys.ts';
import { reuse, type Reason, type Resuming } from './ledger.ts';
import type { Outputs } from './output.ts';
import { UNMATCHED } from './policy.ts';
import type { Preparer } from './prepare.ts';

const UNMATCHED_NAMED = 3;
const MAX_ARGUMENT_CHARS = 200;

interface Needs {
  ledger: Ledger;
  preparer: Preparer;
  outputs: Outputs;
}

/** The result of the done write that this call is. That needs no yes, no line of a plan and no working source. */
export async function reusedBy(
  needs: Needs,
  run: ActiveRun,
  call: Call<Wire>,
  attempt: Attempt,
): Promise<Outcome<Wire> | undefined> {
  const { ledger, preparer, outputs } = needs;
  if (
    run.record.settings.resumes === undefined ||
    (await run.tool(call.tool).catch(() => undefined))?.effect !== 'write'
  )
    return undefined;
  const callKey = callKeyOf({ run, call });
  if (!(await ledger.reusable.concerns(run.execution, call.tool, callKey))) return undefined;
  const prepared = await preparer.prepare(run, call, attempt);
  if ('status' in prepared || !prepared.fixed) return undefined;
  const row = await reuse(ledger, await claimantOf(prepared, callKey), lineOf(prepared, callKey));
  return row && outputs.recorded(row, readyOf(prepared, attempt, row.strategy ?? undefined));
}

export async function resumingOf(ledger: Ledger, { run, call }: Subject): Promise<Resuming | undefined> {
  if (run.record.settings.resumes === undefined || call.undo) return undefined;
  const { execution, wentOn } = await run.replays();
  if (execution === undefined) return { mayBeEarlier: true, wentOn };
  // The very call that the earlier run sent in vain has passed this check, or has had a yes. One that was denied has not.
  const isRetry = await ledger.wasSentInVain(callKeyOf({ run: { execution }, call }));
  return { mayBeEarlier: !isRetry, wentOn };
}

/** Shows the approver the first of the writes that this one may repeat. */
export async function namingUnmatched(ledger: Ledger, { run, call }: Subject, reasons: Reason[]): Promise<Reason[]> {
  if (!reasons.some(({ ground }) => ground === UNMATCHED)) return reasons;
  const keys = await ledger.reusable.firstUnmatched(run.execution, call.tool, UNMATCHED_NAMED + 1);
  const writes = await Promise.all(keys.slice(0, UNMATCHED_NAMED).map((key) => ledger.made(key)));
  const shown = writes.map((write) => previewOf(write!.args, MAX_ARGUMENT_CHARS));
  const named = ` It made: ${[...shown, ...(keys.length > shown.length ? ['and more'] : [])].join(', ')}.`;
  return reasons.map((reason) => (reason.ground === UNMATCHED ? { ...reason, text: reason.text + named } : reason));
}
