/**
 * Whose a run is, and what it inherits. A run that continues another of its caller joins that lineage, and so inherits
 * its writes, denials, unapproved cost and confidence.
 */
import type { ResolvedConfig } from '../config/config.ts';
import type { Degradation } from '../domain/confidence.ts';
import { ToolwrightError } from '../domain/errors.ts';
import type { JsonObject } from '../domain/json.ts';
import { digest } from '../store/hash.ts';
import { resultOf } from '../store/results.ts';
import type { RunRecord, StoredRun } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { within } from './within.ts';

export type LineageRecords = Pick<Store, 'blobs' | 'events' | 'ledger' | 'lineages' | 'runs'>;

/** Gives the run that is continued. Throws when this one may not continue it. */
export async function joinLineage(
  store: LineageRecords,
  config: Pick<ResolvedConfig, 'identify'>,
  run: RunRecord,
  parentId: string,
): Promise<StoredRun> {
  const notFound = new ToolwrightError(
    'not_found',
    `There is no run "${parentId}" to continue in scope "${run.scope}".`,
  );
  const parent = await store.runs.byId(parentId);
  if (parent?.scope !== run.scope) throw notFound;
  if ((await callerOf(config, parent)) !== (await callerOf(config, run))) {
    throw new ToolwrightError(
      'not_allowed',
      `Run "${parentId}" belongs to another caller. To continue it, give the context that it was started with.`,
    );
  }
  if (parent.finishedAt === undefined || parent.transcript === undefined) {
    const why = parent.finishedAt === undefined ? 'has not finished' : 'had no conversation with a model';
    throw new ToolwrightError('invalid_input', `Run "${parentId}" cannot be continued, because it ${why}.`);
  }
  if (!(await store.lineages.join(run.execution, parent))) throw notFound;
  if (parent.version === 1) await store.lineages.consume(parent, await consumedBy(store, parent));
  return parent;
}

/** A run of version 1 may have ended before lineages kept this. One that failed has it only on its timeline. */
async function consumedBy(store: LineageRecords, run: StoredRun): Promise<Degradation[]> {
  const result = (await resultOf(store, run))!;
  const calls = (await store.events.list(run.execution)).filter((event) => event.type === 'call.finished');
  return (result.status === 'completed' ? [result] : calls).flatMap(({ confidence, reason }) =>
    confidence && reason ? [{ confidence, reason }] : [],
  );
}

const IDENTIFY_TIMEOUT_MS = 30_000;

/**
 * Equal for runs of one caller. What was fetched or made for one is never handed to another.
 * When `identify` names nobody, the whole context does: that can keep a caller from its own, but never merges two.
 */
export async function callerOf(
  { identify }: Pick<ResolvedConfig, 'identify'>,
  { scope, context }: { scope: string; context: JsonObject },
): Promise<string> {
  const naming = identify && within(IDENTIFY_TIMEOUT_MS, () => identify(structuredClone(context)));
  const name: unknown = await naming?.catch(() => undefined);
  const isName = (typeof name === 'string' && name !== '') || Number.isFinite(name);
  return digest(scope, isName ? String(name) : context);
}
