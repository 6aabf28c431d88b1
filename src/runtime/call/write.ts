/** Sending a write that the ledger has allowed, and recording what came of it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfirmationRequest } from '../../catalog/tool.ts';
import { failed, type AttemptResult } from '../../domain/call.ts';
import { messageOf } from '../../domain/errors.ts';
import type { Wire } from '../../domain/wire.ts';
import type { LedgerChange, LedgerRow } from '../../store/ledger.ts';
import { TimedOut, within } from '../within.ts';
import { claim, deadlineOf, type Identity } from './claim.ts';
import { afterFault, faultOf, healthOf, type Fault } from './faults.ts';
import { askFirst, type Gate } from './gate.ts';
import { askForTool } from './read.ts';
import { recordedOutcome, recordSuccess } from './receipts.ts';
import { contextFor, type Source, type Tried } from './source.ts';
import { unknownOutcome } from './unknown.ts';

/** Only this process knows how the write ended, so it outwaits a store that is down for about this many seconds. */
const RECORDING_TRIES = 120;

/** `stop` is heeded until the claim. After it, the write is seen through. */
export async function write(source: Source, identity: Identity, gate: Gate, stop: AbortSignal): Promise<Tried> {
  stop.throwIfAborted();
  const claimed = await claim(source, identity, gate);
  const unproven = (result: AttemptResult<Wire>): Tried => ({ result, health: 'unproven' });
  switch (claimed.verdict) {
    case 'send':
      return send(source, claimed.row);
    case 'recorded':
      return unproven(await recordedOutcome(source.run, claimed.row));
    case 'unknown':
      return unproven(await unknownOutcome(source, claimed.row, 'an attempt began and gave no clear answer'));
    case 'ask':
      return unproven(await askFirst(source, claimed.reasons));
    case 'busy':
      return unproven({ status: 'busy' });
    case 'conflict':
      return unproven(
        failed(
          'conflict',
          `${source.tool.name} has already been called with this key and other arguments, so it did not run.`,
        ),
      );
  }
}

async function send(source: Source, row: LedgerRow): Promise<Tried> {
  const { runner, args } = source;
  let sent: Promise<unknown> | undefined;
  let returned: unknown;
  try {
    returned = await within(runner.timeoutMs, (signal) => {
      return (sent = Promise.try(() =>
        runner.run(
          args,
          contextFor(source, () => row.key, signal),
        ),
      ));
    });
  } catch (thrown) {
    if (thrown instanceof TimedOut) void watchForLateSuccess(source, row, sent!);
    const fault = faultOf(source, thrown);
    return { result: await persistently(() => recordFault(source, row, fault)), health: healthOf(fault) };
  }
  if (!(returned instanceof ConfirmationRequest)) {
    return { result: await persistently(() => recordSuccess(source, row, returned)), health: 'healthy' };
  }
  const error = { code: 'tool_failed', message: 'it asked for confirmation when it was sent again' } as const;
  const result = await persistently(() => recordFault(source, row, { error, definite: true, retryable: false }));
  return { result: result.status === 'failed' ? await askForTool(source, returned) : result, health: 'unproven' };
}

async function recordFault(source: Source, row: LedgerRow, fault: Fault): Promise<AttemptResult<Wire>> {
  const { ledger } = source.run.store;
  const change = (to: LedgerChange): Promise<boolean> => ledger.change(row.key, row.token, ['started'], to);
  const next = afterFault(source, fault);
  if (fault.definite && !row.ambiguous) {
    if (await change({ status: 'failed' })) return next;
  } else if (source.runner.idempotent && next.status === 'retry') {
    const deadline = deadlineOf(source) + next.delayMs;
    if (await change({ status: 'retrying', ambiguous: 1, deadline })) return { ...next, begun: true };
  } else {
    await change({ status: 'unknown', ambiguous: 1 });
  }
  const now = (await ledger.get(row.key))!;
  return now.status === 'done' ? recordedOutcome(source.run, now) : unknownOutcome(source, row, fault.error.message);
}

/** A late error clears nothing: it may only be the abort that our own timeout caused. */
async function watchForLateSuccess(source: Source, row: LedgerRow, sent: Promise<unknown>): Promise<void> {
  const [late] = await Promise.allSettled([sent]);
  if (late.status === 'rejected' || late.value instanceof ConfirmationRequest) return;
  await persistently(() => recordSuccess(source, row, late.value)).catch((error: unknown) => {
    source.run.runtime.warn(
      `${row.tool} (key ${row.key}) succeeded late, and that could not be recorded: ${messageOf(error)}`,
    );
  });
}

async function persistently<T>(record: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await record();
    } catch (error) {
      if (tries === RECORDING_TRIES) throw error;
      await sleep(Math.min(100 * tries, 1000), undefined, { ref: false });
    }
  }
}
