/** Sending a write that the ledger has allowed, and recording what came of it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { failed, type Attempt, type AttemptResult, type Outcome } from '../domain/call.ts';
import { messageOf, ToolError } from '../domain/errors.ts';
import type { Wire } from '../domain/wire.ts';
import type { LedgerRow } from '../store/ledger.ts';
import { ConfirmationRequest } from '../tools/tool.ts';
import { afterFault, healthOf, type Fault } from './faults.ts';
import { askFirst, ceilingOf, objectionsTo, type Gate } from './gate.ts';
import { claimantOf, lineOf } from './identity.ts';
import { invoke, type Invoked } from './invoke.ts';
import { claim, doubt, fail, GRACE_MS, renew, retry, succeed, type Claim, type Sent } from './ledger.ts';
import { askForTool, confirmationFor } from './question.ts';
import { receiptOf, recordedOutcome, serialize } from './receipts.ts';
import type { Source, Tried } from './source.ts';
import { notHappened, unknownOutcome } from './unknown.ts';

/** Only this process knows how the write ended, so it outwaits a store that is down for about this many seconds. */
const RECORDING_TRIES = 120;

/** `stop` is heeded until the claim. After it, the write is seen through. */
export async function write(source: Source, key: string, gate: Gate, stop: AbortSignal): Promise<Tried> {
  const { run, tool, runner, rung, attempt } = source;
  const claimant = await claimantOf(source, key);
  await run.delivery.lastChance();
  stop.throwIfAborted();
  const claimed = await claim(run.store.ledger, claimant, {
    line: { ...lineOf(source, key), approvedBy: approverOf(attempt) },
    strategy: rung?.name ?? null,
    idempotent: runner.idempotent,
    repeatable: tool.repeatable ?? false,
    timeoutMs: runner.timeoutMs,
    cost: gate.cost,
    hasCeiling: ceilingOf(source, gate) !== undefined,
    objections: gate.yes ? undefined : (history) => objectionsTo(source, gate, history),
  });
  if (claimed.verdict === 'send') return send(source, claimed.row);
  return { result: await unsent(source, gate, claimed), health: 'unproven' };
}

async function unsent(source: Source, gate: Gate, claimed: Claim): Promise<AttemptResult<Wire>> {
  const { name } = source.tool;
  switch (claimed.verdict) {
    case 'recorded':
      return recordedOutcome(source.run, claimed.row, source);
    case 'unknown':
      return unknownOutcome(source, claimed.row, 'an attempt began and gave no clear answer');
    case 'ask':
      return askFirst(source, gate, claimed.reasons);
    case 'other-arguments':
      return failed(
        'conflict',
        `${name} has already been called with this key and other arguments, so it did not run.`,
      );
    case 'another-caller': {
      const done = claimed.row.status === 'done' ? 'was already done' : 'may have been done';
      return failed('conflict', `${name} ${done} with this key, for another caller, so it did not run.`);
    }
    default:
      return { status: 'busy' };
  }
}

function approverOf({ granted }: Attempt): string | undefined {
  return Object.values(granted).findLast(({ by }) => by !== undefined)?.by;
}

/** A tool that asks for itself runs without its yes first. The yes holds only if it still asks the same thing. */
async function send(source: Source, claimed: LedgerRow): Promise<Tried> {
  const { run, runner } = source;
  const enter = (row: LedgerRow, confirmation?: ReturnType<typeof confirmationFor>): Promise<Invoked> =>
    invoke(source, runner.run, { key: () => row.key, until: row.deadline - GRACE_MS, confirmation });

  const sent: Sent = { row: claimed, idempotent: runner.idempotent };
  let invoked = await enter(claimed);
  const request = 'returned' in invoked && invoked.returned instanceof ConfirmationRequest && invoked.returned;
  const confirmation = request && confirmationFor(source, request);
  if (confirmation) {
    const renewed = await persistently(() => renew(run.store.ledger, claimed, runner.timeoutMs));
    invoked = renewed ? await enter((sent.row = renewed), confirmation) : { fault: OVERTAKEN };
  }

  if ('fault' in invoked) {
    const { fault, late } = invoked;
    if (late && !fault.definite) void watchLateEnd(source, sent, late);
    return { result: await persistently(() => recordFault(source, sent, fault)), health: healthOf(fault) };
  }
  const { returned } = invoked;
  if (!(returned instanceof ConfirmationRequest)) {
    return { result: await persistently(() => recordSuccess(source, sent, returned)), health: 'healthy' };
  }
  const result = await persistently(() => recordFault(source, sent, ASKED));
  return { result: result.status === 'failed' ? await askForTool(source, returned) : result, health: 'unproven' };
}

const ASKED: Fault = {
  error: { code: 'tool_failed', message: 'it asked for confirmation when it was sent again' },
  definite: true,
  retryable: false,
};

const OVERTAKEN: Fault = {
  error: { code: 'timeout', message: 'its worker was taken for dead before it had sent anything' },
  definite: true,
  retryable: true,
};

async function recordSuccess(source: Source, sent: Sent, returned: unknown): Promise<Outcome<Wire>> {
  const { store } = source.run;
  const receipt = await receiptOf(source, returned);
  const conflict = await succeed(store.ledger, sent, await serialize(store.blobs, sent.row, receipt));
  if (conflict) await reportConflict(source, sent, 'succeeded');
  return receipt;
}

async function recordFault(source: Source, sent: Sent, fault: Fault): Promise<AttemptResult<Wire>> {
  const { run, runner } = source;
  const { ledger } = run.store;
  const next = afterFault(source, fault);
  if (fault.definite && (await fail(ledger, sent))) return next;
  if (runner.idempotent && next.status === 'retry' && (await retry(ledger, sent, next.delayMs + runner.timeoutMs))) {
    return { ...next, begun: true };
  }
  const row = await recordDoubt(source, sent, !fault.definite);
  if (row.status === 'done') return recordedOutcome(run, row, source);
  return row.status === 'failed' ? notHappened(row.tool) : unknownOutcome(source, row, fault.error.message);
}

async function recordDoubt(source: Source, sent: Sent, mayHaveSent: boolean): Promise<LedgerRow> {
  const { row, conflict } = await doubt(source.run.store.ledger, sent, mayHaveSent);
  if (conflict) await reportConflict(source, sent, 'may have been sent');
  return row;
}

function reportConflict({ run, call }: Source, { row: { key, token } }: Sent, what: string): Promise<void> {
  const message = `${call.tool} ${what} after it had been settled as not happened. Check whether it was done twice.`;
  return run.emit(
    { type: 'write.conflict', path: call.path, tool: call.tool, key, message },
    `conflict:${token}:${what}`,
  );
}

/** A late error clears nothing. Before the deadline it says nothing new either: it is the abort of our own timeout. */
async function watchLateEnd(source: Source, sent: Sent, running: Promise<unknown>): Promise<void> {
  const { tool, key, deadline } = sent.row;
  const [late] = await Promise.allSettled([running]);
  try {
    if (late.status === 'fulfilled') {
      if (!(late.value instanceof ConfirmationRequest))
        await persistently(() => recordSuccess(source, sent, late.value));
    } else if (Date.now() > deadline && !(late.reason instanceof ToolError)) {
      await persistently(() => recordDoubt(source, sent, true));
    }
  } catch (error) {
    source.run.runtime.warn(`${tool} (key ${key}) ended late, and that could not be recorded: ${messageOf(error)}`);
  }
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
