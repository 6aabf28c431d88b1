/** The recorded result of a write that is done. */
import type { Outcome } from '../../domain/call.ts';
import type { Wire } from '../../domain/wire.ts';
import type { LedgerRow } from '../../store/ledger.ts';
import type { ActiveRun } from '../active-run.ts';
import { checkOutput, present } from './output.ts';
import type { Source } from './source.ts';

/** A write whose output is not valid is still done, and its error says so. */
export async function receiptOf(source: Source, returned: unknown): Promise<Outcome<Wire>> {
  const outcome = await checkOutput(source.run, source.tool, returned);
  if (outcome.status === 'done') return present(source, outcome);
  const { code, message } = outcome.error;
  return { status: 'failed', error: { code, message: `${message} The write itself was made, so do not repeat it.` } };
}

/** For the ledger's `result`. What a tool's own key recorded outlives the run. */
export async function serialize(run: ActiveRun, row: LedgerRow, receipt: Outcome<Wire>): Promise<string> {
  if (receipt.status === 'failed') return JSON.stringify(receipt);
  const value = await run.store.blobs.pack(receipt.value, row.own_key ? `key:${row.key}` : run.execution);
  return JSON.stringify({ ...receipt, value } satisfies Outcome);
}

export async function recordedOutcome(run: ActiveRun, row: LedgerRow): Promise<Outcome<Wire>> {
  const receipt = JSON.parse(row.result!) as Outcome;
  return receipt.status === 'done' ? { ...receipt, value: await run.store.blobs.unpack(receipt.value) } : receipt;
}

/** A success is the truth, whatever the row has come to say while the attempt was out. */
export async function recordSuccess(source: Source, sent: LedgerRow, returned: unknown): Promise<Outcome<Wire>> {
  const { run, call, runner } = source;
  const { key, token } = sent;
  const receipt = await receiptOf(source, returned);
  const done = { status: 'done', result: await serialize(run, sent, receipt) } as const;
  if (await run.store.ledger.change(key, token, ['started', 'retrying', 'unknown'], done)) return receipt;

  const conflict = await run.store.ledger.locked([run.execution, key], async (ledger) => {
    const row = (await ledger.get(key))!;
    const sameWrite = row.token === token || (runner.idempotent && row.strategy === sent.strategy);
    const contradicted = row.status === 'failed' || !sameWrite;
    const change = {
      ...(row.status === 'done' ? { status: row.status } : done),
      conflict: Number(contradicted) || row.conflict,
    };
    await ledger.change(key, row.token, [row.status], change);
    return contradicted;
  });
  if (conflict) {
    const message = `${call.tool} succeeded after it had been settled as not happened. Check whether it was done twice.`;
    await run.emit({ type: 'write.conflict', path: call.path, tool: call.tool, key, message });
  }
  return receipt;
}
