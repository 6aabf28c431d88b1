/**
 * The one call path: grant, validate, policy, ledger, run, validate output. The model's calls, programs' calls and
 * calls inside made tools all come through here. It throws only when `stop` aborts or the store is down.
 */
import type { CascadeTool } from '../../catalog/tool.ts';
import { failed, type Attempt, type AttemptResult, type Call } from '../../domain/call.ts';
import { clip } from '../../domain/text.ts';
import type { Wire } from '../../domain/wire.ts';
import type { ActiveRun } from '../active-run.ts';
import { behindBreaker } from '../breaker.ts';
import { within } from '../within.ts';
import { serveCached } from './cache.ts';
import { identify, type Identity } from './claim.ts';
import { CALLBACK_TIMEOUT_MS, gateOf } from './gate.ts';
import { useMadeTool } from './made.ts';
import { prepare, type Prepared } from './prepare.ts';
import { admitRead, read } from './read.ts';
import { sourceOf, type Source, type Tried } from './source.ts';
import { write } from './write.ts';

export const FIRST_ATTEMPT: Attempt = { number: 1, granted: {} };

const MAX_BREAKER_KEY_CHARS = 200;

export async function attemptCall(
  run: ActiveRun,
  call: Call<Wire>,
  attempt: Attempt,
  stop: AbortSignal,
): Promise<AttemptResult<Wire>> {
  const prepared = await prepare(run, call);
  if ('status' in prepared) return prepared;
  const { tool } = prepared;
  if (tool.kind === 'made') return useMadeTool({ ...prepared, tool }, stop);
  const source = sourceOf(prepared, attempt, attempt.strategy?.name);
  if (!source) return withoutCode({ ...prepared, tool: tool as CascadeTool }, attempt);

  const gate = await gateOf(prepared, attempt);
  const { limiter } = run.runtime;
  if (tool.effect === 'read') {
    return (
      (await admitRead(prepared, gate)) ?? guarded(source, () => limiter.run(source, stop, () => read(source, stop)))
    );
  }

  let identity: Identity;
  try {
    identity = await identify(prepared);
  } catch (error) {
    return failed(
      'tool_failed',
      `The key of ${tool.name} could not be made, so it did not run: ${run.runtime.secrets.explain(error)}`,
    );
  }
  const send = (): Promise<Tried> => write(source, identity, gate, stop);
  // A call that can only ask, or be answered from the ledger, needs neither a slot nor a working source.
  if (gate.reasons.length > 0) return (await send()).result;
  const limited = (): Promise<Tried> => limiter.run(source, stop, send);
  const row = source.rung && (await run.store.ledger.get(identity.key));
  return row && row.status !== 'failed' ? (await limited()).result : guarded(source, limited);
}

/** A cascade before its first strategy, or at its cache. */
async function withoutCode(prepared: Prepared<CascadeTool>, attempt: Attempt): Promise<AttemptResult<Wire>> {
  const { strategies } = prepared.tool;
  const { strategy } = attempt;
  if (!strategy) return { status: 'cascade', rungs: strategies.map(({ name, level }) => ({ name, level })) };
  const cache = strategies.find(({ name }) => name === strategy.name);
  if (!cache || !('maxAgeMs' in cache))
    return { ...failed('not_found', 'it is no longer in the config'), fallback: true };
  return (await admitRead(prepared, await gateOf(prepared, attempt))) ?? serveCached(prepared, cache, strategy.errors);
}

async function guarded(source: Source, attempt: () => Promise<Tried>): Promise<AttemptResult<Wire>> {
  const { run, tool, args, rung, runner } = source;
  if (tool.kind !== 'cascade' || !rung) return (await attempt()).result;
  const { breaker } = tool;
  let name = `${tool.name}/${rung.name}`;
  try {
    const key: unknown = breaker.key && (await within(CALLBACK_TIMEOUT_MS, () => breaker.key!(args, run.context)));
    if (breaker.key) name += `/${clip(String(key), MAX_BREAKER_KEY_CHARS).replaceAll(/\p{Cc}/gu, ' ')}`;
  } catch (error) {
    return failed(
      'tool_failed',
      `The breaker key of ${tool.name} could not be made: ${run.runtime.secrets.explain(error)}`,
    );
  }
  const { failures, cooldownMs } = breaker;
  return behindBreaker(
    run.store.breakers,
    { name, scope: run.record.scope, failures, cooldownMs, probeMs: runner.timeoutMs },
    attempt,
  );
}
