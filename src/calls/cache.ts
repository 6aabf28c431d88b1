/** The `cached` strategy. */
import { failed, type Done, type Outcome } from '../domain/call.ts';
import type { StrategyError } from '../domain/cascade.ts';
import { formatDuration } from '../domain/duration.ts';
import type { Wire } from '../domain/wire.ts';
import { digest, digestOfValue } from '../store/hash.ts';
import { fingerprintOf } from '../tools/catalog.ts';
import type { CacheStrategy, CascadeTool } from '../tools/tool.ts';
import { asCascadeResult } from './output.ts';
import type { Prepared } from './prepare.ts';
import type { Source } from './source.ts';

/** Fills each cache below the strategy that answered. One above it would pass the value off as better than it is. */
export async function fillCache(source: Source, { value, degradation }: Done<Wire>): Promise<void> {
  const { run, tool, rung } = source;
  const strategies = tool.kind === 'cascade' ? tool.strategies : [];
  for (const below of strategies.slice(strategies.findIndex(({ name }) => name === rung?.name) + 1)) {
    if ('maxAgeMs' in below)
      await run.store.cache.put(await keyOf(source, below), { value, own: degradation }, run.execution, below.maxAgeMs);
  }
}

export async function serveCached(
  prepared: Prepared<CascadeTool>,
  rung: CacheStrategy,
  errors: StrategyError[],
): Promise<Outcome<Wire>> {
  const entry = await prepared.run.store.cache.get(await keyOf(prepared, rung));
  if (!entry) return { ...failed('not_found', 'nothing is cached for these arguments'), fallback: true };
  const now = Date.now();
  const age = now - (entry.own?.asOf === undefined ? entry.storedAt : Date.parse(entry.own.asOf));
  if (age > rung.maxAgeMs) {
    const message = `its data is from ${formatDuration(age)} ago, past the limit of ${formatDuration(rung.maxAgeMs)}`;
    return { ...failed('not_found', message), fallback: true };
  }
  const { value, own, storedAt: cachedAt } = entry;
  return asCascadeResult(value, { subject: prepared.tool.name, rung, errors, now, cachedAt, own });
}

async function keyOf({ run, tool, call }: Prepared, { name, shared }: CacheStrategy): Promise<string> {
  return digest(
    shared ? run.record.scope : { caller: await run.caller() },
    fingerprintOf(tool),
    name,
    digestOfValue(call.args),
  );
}
