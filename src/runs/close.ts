import type { Outcome } from '../domain/call.ts';
import { mergeDegradations, overall, type Degradation } from '../domain/confidence.ts';
import type { Failure } from '../domain/errors.ts';
import type { Payload } from '../domain/json.ts';
import type { RunResult, Usage } from '../domain/run.ts';
import { writesOf, writtenFiles } from '../store/results.ts';
import type { Store } from '../store/store.ts';
import type { ActiveRun } from './active-run.ts';
import { finishedKey } from './timeline.ts';

export interface Closing {
  status: RunResult['status'];
  outcome: Outcome;
  logs?: Payload;
  degradations: Degradation[];
  usage: Usage;
  transcript?: string;
}

/** For each field of the workflow's own return value. Together they stay well under Temporal's payload limit. */
const MAX_FIELD_BYTES = 100_000;

/** Stores the whole result, and gives as much of it as fits in history. */
export async function closeRun(store: Store, run: ActiveRun, closing: Closing): Promise<RunResult> {
  const { execution } = run;
  const { status, outcome, usage, transcript } = closing;
  const error = errorOf(closing);
  await store.lineages.consume(run.record, closing.degradations);
  const trust = error ? { confidence: 'none' as const, reason: error.message } : await trustOf(store, run, closing);
  const result: RunResult = {
    runId: run.record.runId,
    status,
    result: outcome.status === 'done' ? await store.blobs.unpackJson(outcome.value) : null,
    ...(error && { error }),
    ...trust,
    files: await writtenFiles(store, execution),
    logs: closing.logs ? await store.blobs.unpackValue<string[]>(closing.logs) : [],
    usage,
    writes: await writesOf(store, execution),
  };
  const blob = await store.blobs.putValue(result, execution);
  await store.approvals.withdraw(execution);
  await run.emit({ type: 'run.finished', status, ...trust, error }, finishedKey(run.delivery));
  await store.runs.close(execution, { status, result: blob, transcript });
  return fitted(result);
}

async function trustOf(
  { lineages }: Store,
  { record }: ActiveRun,
  { degradations }: Closing,
): Promise<ReturnType<typeof overall>> {
  const inherited = (await lineages.degradations(record)).map(({ own, ...each }) =>
    own ? each : { ...each, reason: `In an earlier run: ${each.reason}` },
  );
  return overall(mergeDegradations(degradations, inherited));
}

function errorOf({ status, outcome }: Closing): Failure | undefined {
  if (status === 'cancelled') return { code: 'cancelled', message: 'The run was cancelled.' };
  if (outcome.status === 'failed') return outcome.error;
  return outcome.exhausted && { code: 'tool_failed', message: outcome.degradation!.reason };
}

function fitted(whole: RunResult): RunResult {
  const cut = { result: null, logs: [], writes: [], files: [] };
  const truncated = (Object.keys(cut) as (keyof typeof cut)[]).filter(
    (field) => Buffer.byteLength(JSON.stringify(whole[field])) > MAX_FIELD_BYTES,
  );
  if (truncated.length === 0) return whole;
  return { ...whole, ...Object.fromEntries(truncated.map((field) => [field, cut[field]])), truncated };
}
