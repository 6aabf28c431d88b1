/** Writes that may or may not have happened, and the three things that can clear one. */
import type { Settlement } from '../domain/approval.ts';
import {
  failed,
  type Attempt,
  type Call,
  type Failed,
  type OpenWrite,
  type Outcome,
  type Unknown,
} from '../domain/call.ts';
import { sentence } from '../domain/text.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { LedgerRow } from '../store/ledger.ts';
import { invoke } from './invoke.ts';
import { abandon, isOpen, settle } from './ledger.ts';
import { prepareEnded } from './prepare.ts';
import { questionOf, type Subject } from './question.ts';
import { recordedOutcome, serialize, statedReceipt } from './receipts.ts';
import { sourceOf, type Source } from './source.ts';

export interface InDoubt<Value = Wire> {
  call: Call<Value>;
  attempt: Attempt;
  write: OpenWrite;
}

export async function unknownOutcome(subject: Subject, row: LedgerRow, cause: string, again = false): Promise<Unknown> {
  const { key, token, deadline, strategy, tool } = row;
  const what = strategy === null ? tool : `${tool} via ${strategy}`;
  const hint = `Did ${what} happen? It may have been sent, with the key ${key}. ${sentence(`What is known: ${cause}`)}`;
  const about = again || row.conflict ? `outcome:${token}:${deadline}` : `outcome:${token}`;
  const question = { ...(await questionOf(subject, 'outcome', about, hint)), writeKey: key };
  return { status: 'unknown', question, write: { key, token, deadline } };
}

export function notHappened(tool: string): Failed {
  return {
    ...failed('tool_failed', `${tool} gave no clear answer, and was found not to have happened.`),
    fallback: true,
  };
}

/** For a write that has begun, and that no attempt can carry on. Its caller must not be told that it failed. */
export async function leftBehind(subject: Subject, row: LedgerRow, cause: string): Promise<Outcome<Wire> | Unknown> {
  const { run } = subject;
  if (row.status === 'done') return recordedOutcome(run, row);
  return unknownOutcome(subject, await abandon(run.store.ledger, row), cause);
}

/** Looks for a late success, then asks the tool. `not-yet` is a "did not happen" that came before the deadline. */
export async function reconcileWrite(run: ActiveRun, doubt: InDoubt): Promise<Outcome<Wire> | 'not-yet' | null> {
  const { ledger, blobs } = run.store;
  const row = (await ledger.get(doubt.write.key))!;
  const source = await sourceFor(run, doubt, row);
  if (!isStillOpen(row, doubt)) return outcomeOf(run, row, source);
  if (!source?.runner.reconcile) return null;

  const asOf = Date.now();
  const found = await invoke(source, source.runner.reconcile, { key: () => row.key });
  if ('fault' in found) {
    await run.emit({
      type: 'notice',
      message: `The reconcile of ${row.tool} gave no answer. ${sentence(found.fault.error.message)}`,
    });
    return null;
  }
  const { status, result } = found.returned ?? {};
  if (status !== 'done' && status !== 'failed') return null;
  const word =
    status === 'done' ? { result: await serialize(blobs, row, await statedReceipt(source, result)) } : { asOf };
  const now = await settle(ledger, row, word);
  return isStillOpen(now, doubt) ? 'not-yet' : outcomeOf(run, now, source);
}

/**
 * Takes a person's word. The workflow has outwaited the deadline before it passes on a "not happened".
 * If the attempt was still out after they were asked, they are asked again.
 */
export async function settleWrite(
  run: ActiveRun,
  doubt: InDoubt,
  { status, result }: Settlement,
): Promise<Outcome<Wire> | Unknown | null> {
  const { ledger, blobs } = run.store;
  const { write, call } = doubt;
  let row = (await ledger.get(write.key))!;
  const source = await sourceFor(run, doubt, row);
  if (status === 'happened') {
    row = await settle(ledger, write, { result: await serialize(blobs, row, await statedReceipt(source, result)) });
  } else if (status === 'not-happened') {
    row = await settle(ledger, write, { asOf: write.deadline });
    const cause = 'its attempt was still running when this was last asked';
    if (isStillOpen(row, doubt)) return unknownOutcome(source ?? { run, call }, row, cause, true);
  }
  return outcomeOf(run, row, source);
}

function isStillOpen(row: LedgerRow, { write }: InDoubt): boolean {
  return row.token === write.token && isOpen(row);
}

async function outcomeOf(run: ActiveRun, row: LedgerRow, source?: Source): Promise<Outcome<Wire> | null> {
  if (row.status === 'done') return recordedOutcome(run, row, source);
  return row.status === 'failed' ? notHappened(row.tool) : null;
}

/** The code that was sent, unless a deploy has since removed it. */
async function sourceFor(run: ActiveRun, { call, attempt }: InDoubt, row: LedgerRow): Promise<Source | undefined> {
  const prepared = await prepareEnded(run, call);
  return prepared && sourceOf(prepared, attempt, row.strategy ?? undefined);
}
