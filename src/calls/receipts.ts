/** The recorded result of a write that is done. */
import { failed, type Failed, type Outcome } from '../domain/call.ts';
import { messageOf, type Failure } from '../domain/errors.ts';
import type { Json } from '../domain/json.ts';
import { encodeArguments, encodeValue, type Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Blobs } from '../store/blobs.ts';
import type { LedgerRow } from '../store/ledger.ts';
import { checkOutput, present } from './output.ts';
import { sourceOf, type Source } from './source.ts';

/** A person's word, taken where the tool was not at hand. It is checked and presented when it is next used. */
export interface Statement {
  status: 'stated';
  result?: Json;
}

/** A write whose output is not valid is still done, and its error says so. */
export async function receiptOf(source: Source, returned: unknown): Promise<Outcome<Wire>> {
  const outcome = await checkOutput(source.run, source.tool, returned);
  if (outcome.status === 'done') return present(source, outcome);
  return madeAnyway(outcome.error);
}

function madeAnyway({ code, message }: Failure): Failed {
  return failed(code, `${message} The write itself was made, so do not repeat it.`);
}

/** Whoever knows that it happened may not know what it returned. The caller then gets `null`, and is told why. */
export async function statedReceipt(source: Source | undefined, result: unknown): Promise<Outcome<Wire>> {
  try {
    // A signal from another language's client may have held a long id as a number.
    encodeArguments(result, 'the result');
  } catch (error) {
    return madeAnyway({ code: 'invalid_output', message: messageOf(error) });
  }
  if (result !== undefined) return source ? receiptOf(source, result) : { status: 'done', value: encodeValue(result) };
  const degradation = { confidence: 'medium', reason: 'The write happened, but its result was lost.' } as const;
  const lost = { status: 'done', value: encodeValue(null), degradation } as const;
  return source ? present(source, lost) : lost;
}

/** For the ledger's `result`. What a tool's own key recorded outlives the run. */
export async function serialize(blobs: Blobs, row: LedgerRow, receipt: Outcome<Wire>): Promise<string> {
  if (receipt.status === 'failed') return JSON.stringify(receipt);
  const value = await blobs.pack(receipt.value, row.own_key ? `key:${row.key}` : row.execution);
  return JSON.stringify({ ...receipt, value } satisfies Outcome);
}

export async function recordedOutcome(run: ActiveRun, row: LedgerRow, source?: Source): Promise<Outcome<Wire>> {
  const receipt = JSON.parse(row.result!) as Outcome | Statement;
  if (receipt.status === 'stated') {
    return statedReceipt(source && sourceOf(source, source.attempt, row.strategy ?? undefined), receipt.result);
  }
  return receipt.status === 'done' ? { ...receipt, value: await run.store.blobs.unpack(receipt.value) } : receipt;
}
