/** Writes that may or may not have happened, and the three things that can clear one. */
import type { Reconciliation } from '../../catalog/tool.ts';
import type { Settlement } from '../../domain/approval.ts';
import { failed, type Attempt, type Call, type OpenWrite, type Outcome, type Unknown } from '../../domain/call.ts';
import { sentence } from '../../domain/text.ts';
import { encodeValue, type Wire } from '../../domain/wire.ts';
import type { LedgerRow } from '../../store/ledger.ts';
import type { ActiveRun } from '../active-run.ts';
import { within } from '../within.ts';
import { questionOf } from './gate.ts';
import { present } from './output.ts';
import { prepare } from './prepare.ts';
import { receiptOf, recordedOutcome, serialize } from './receipts.ts';
import { contextFor, sourceOf, type Source } from './source.ts';

export interface InDoubt<Value = Wire> {
  call: Call<Value>;
  attempt: Attempt;
  write: OpenWrite;
}

export async function unknownOutcome(source: Source, row: LedgerRow, cause: string): Promise<Unknown> {
  const { key, token, deadline, strategy } = row;
  const subject = strategy === null ? source.tool.name : `${source.tool.name} via ${strategy}`;
  const hint = `Did ${subject} happen? It may have been sent, with the key ${key}. ${sentence(`What is known: ${cause}`)}`;
  const question = await questionOf(source, 'outcome', `outcome:${token}`, hint);
  return { status: 'unknown', question, write: { key, token, deadline } };
}

/** Looks for a late success, then asks the tool. `not-yet` is a "did not happen" that came before the deadline. */
export async function reconcileWrite(run: ActiveRun, doubt: InDoubt): Promise<Outcome<Wire> | 'not-yet' | null> {
  const row = (await run.store.ledger.get(doubt.write.key))!;
  if (!isStillOpen(row, doubt)) return outcomeOf(run, row, doubt);
  const source = await sourceFor(run, doubt, row);
  if (!source?.runner.reconcile) return null;

  const { runner, args } = source;
  const askedAt = Date.now();
  let found: Reconciliation | undefined;
  try {
    found = await within(runner.timeoutMs, (signal) =>
      runner.reconcile!(
        args,
        contextFor(source, () => row.key, signal),
      ),
    );
  } catch (error) {
    await run.emit({
      type: 'notice',
      message: `The reconcile of ${row.tool} failed: ${sentence(run.runtime.secrets.explain(error))}`,
    });
  }
  if (found?.status === 'done') return clear(run, row, doubt, await statedReceipt(source, found.result));
  if (found?.status !== 'failed') return null;
  return askedAt < doubt.write.deadline ? 'not-yet' : clear(run, row, doubt, undefined);
}

/** Takes a person's word. The workflow has outwaited the deadline before it passes on a "not happened". */
export async function settleWrite(
  run: ActiveRun,
  doubt: InDoubt,
  settlement: Settlement,
): Promise<Outcome<Wire> | null> {
  const row = (await run.store.ledger.get(doubt.write.key))!;
  if (settlement.status === 'not-happened') return clear(run, row, doubt, undefined);
  if (settlement.status !== 'happened') return outcomeOf(run, row, doubt);
  const source = await sourceFor(run, doubt, row);
  const plain = { status: 'done', value: encodeValue(settlement.result) } as const;
  return clear(run, row, doubt, source ? await statedReceipt(source, settlement.result) : plain);
}

/** Whoever knows that it happened may not know what it returned. The caller then gets `null`, and is told why. */
async function statedReceipt(source: Source, result: unknown): Promise<Outcome<Wire>> {
  if (result !== undefined) return receiptOf(source, result);
  const degradation = { confidence: 'medium', reason: 'The write happened, but its result was lost.' } as const;
  return present(source, { status: 'done', value: encodeValue(null), degradation });
}

async function clear(
  run: ActiveRun,
  row: LedgerRow,
  doubt: InDoubt,
  receipt: Outcome<Wire> | undefined,
): Promise<Outcome<Wire> | null> {
  const { ledger } = run.store;
  const { key, token } = doubt.write;
  const change = receipt
    ? { status: 'done' as const, result: await serialize(run, row, receipt) }
    : { status: 'failed' as const, ambiguous: 0 };
  await ledger.change(key, token, ['started', 'retrying', 'unknown'], change);
  return outcomeOf(run, (await ledger.get(key))!, doubt);
}

function isStillOpen(row: LedgerRow, { write }: InDoubt): boolean {
  return row.token === write.token && row.status !== 'done' && row.status !== 'failed';
}

async function outcomeOf(run: ActiveRun, row: LedgerRow, { call }: InDoubt): Promise<Outcome<Wire> | null> {
  if (row.status === 'done') return recordedOutcome(run, row);
  if (row.status !== 'failed') return null;
  return {
    ...failed('tool_failed', `${call.tool} gave no clear answer, and was found not to have happened.`),
    fallback: true,
  };
}

/** The code that was sent, unless a deploy has since removed it. */
async function sourceFor(run: ActiveRun, { call, attempt }: InDoubt, row: LedgerRow): Promise<Source | undefined> {
  const prepared = await prepare(run, call);
  return 'status' in prepared ? undefined : sourceOf(prepared, attempt, row.strategy ?? undefined);
}
