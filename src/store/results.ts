import type { RunFile, RunResult } from '../domain/run.ts';
import type { WriteReport } from '../domain/write-report.ts';
import type { StoredRun } from './runs.ts';
import type { Store } from './store.ts';

/** Where a run's writes are kept. */
export type WriteRecords = Pick<Store, 'ledger' | 'blobs'>;

/** A run's writes as they stand now, or only those made at or below `path`. */
export async function writesOf(
  { ledger, blobs }: WriteRecords,
  execution: string,
  path?: string,
): Promise<WriteReport[]> {
  const writes: WriteReport[] = [];
  for (const write of await ledger.reported(execution, path)) {
    writes.push({ ...write, args: await blobs.unpackJson(write.args) });
  }
  return writes;
}

export async function writtenFiles({ files }: Pick<Store, 'files'>, execution: string): Promise<RunFile[]> {
  return (await files.list(execution)).filter(({ written }) => written).map(({ path, bytes }) => ({ path, bytes }));
}

/** A finished run's result. Its writes are read afresh, because an unknown one may have landed since. */
export async function resultOf(store: WriteRecords, { execution, result }: StoredRun): Promise<RunResult | undefined> {
  if (result === undefined) return undefined;
  return { ...(await store.blobs.getValue<RunResult>(result)), writes: await writesOf(store, execution) };
}
