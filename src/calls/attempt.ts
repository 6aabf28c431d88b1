/**
 * The one call path: grant, validate, policy, ledger, run, validate output. The model's calls, programs' calls and
 * calls inside made tools all come through here. It throws only when `stop` aborts or the store is down.
 */
import { failed, type Attempt, type AttemptResult, type Call, type Failed } from '../domain/call.ts';
import { clip } from '../domain/text.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { within } from '../runs/within.ts';
import type { CascadeTool } from '../tools/tool.ts';
import { behindBreaker } from './breaker.ts';
import { serveCached } from './cache.ts';
import { CALLBACK_TIMEOUT_MS, gateOf, type Gate } from './gate.ts';
import { claimantOf, keyOf, lineOf } from './identity.ts';
import { reportUnsent } from './ledger.ts';
import { useMadeTool } from './made.ts';
import { callKeyOf } from './parsed.ts';
import { prepare, withFixed, type Prepared } from './prepare.ts';
import type { Subject } from './question.ts';
import { admitRead, read } from './read.ts';
import { sourceOf, type Source, type Tried } from './source.ts';
import { leftBehind } from './unknown.ts';
import { write } from './write.ts';

export const FIRST_ATTEMPT: Attempt = { number: 1, granted: {} };

const MAX_BREAKER_KEY_CHARS = 200;

export async function attemptCall(
  run: ActiveRun,
  call: Call<Wire>,
  attempt: Attempt,
  stop: AbortSignal,
): Promise<AttemptResult<Wire>> {
  const prepared = await prepare(run, call, attempt);
  if ('status' in prepared) return unlessBegun({ run, call }, prepared);
  const { tool } = prepared;
  if (tool.kind === 'made') return useMadeTool({ ...prepared, tool }, stop);
  const source = sourceOf(prepared, attempt, attempt.strategy?.name);
  if (!source) return withoutCode({ ...prepared, tool: tool as CascadeTool }, attempt);
  const gate = await gateOf(prepared, attempt);
  return tool.effect === 'read' ? attemptRead(source, gate, stop) : attemptWrite(source, gate, stop);
}

async function attemptRead(source: Source, gate: Gate, stop: AbortSignal): Promise<AttemptResult<Wire>> {
  const { limiter } = source.run.runtime;
  const result =
    (await admitRead(source, gate)) ??
    (await guarded(source, () => limiter.run(source, stop, (held) => read(held, stop))));
  if (result.status === 'retry') await withFixed(source);
  return result;
}

async function attemptWrite(source: Source, gate: Gate, stop: AbortSignal): Promise<AttemptResult<Wire>> {
  const { run, tool, rung } = source;
  const { ledger } = run.store;
  const callKey = callKeyOf(source);
  const begun = await ledger.begunBy(callKey);
  let key = callKey;

  async function send(): Promise<AttemptResult<Wire>> {
    try {
      key = await keyOf(source, begun);
    } catch (error) {
      const cause = run.runtime.secrets.explain(error);
      return failed('tool_failed', `The key of ${tool.name} could not be made, so it did not run: ${cause}`);
    }
    // A call that can only ask, or be answered from the ledger, needs neither a slot nor a working source.
    if (gate.reasons.length > 0 && !begun) return (await write(source, key, gate, stop)).result;
    const limited = (): Promise<Tried> => run.runtime.limiter.run(source, stop, (held) => write(held, key, gate, stop));
    const row = rung && (await ledger.get(key));
    return row && row.status !== 'failed' ? (await limited()).result : guarded(source, limited);
  }

  const result = await send();
  if (result.status === 'failed') await reportUnsent(ledger, await claimantOf(source, key), lineOf(source, key));
  return result;
}

/** A deploy can take a write's tool, strategy or schema away between two attempts. That does not undo the first. */
async function unlessBegun(subject: Subject, failure: Failed): Promise<AttemptResult<Wire>> {
  const begun = await subject.run.store.ledger.begunBy(callKeyOf(subject));
  return begun ? leftBehind(subject, begun, `it cannot be tried again (${failure.error.message})`) : failure;
}

/** A cascade before its first strategy, or at its cache. */
async function withoutCode(prepared: Prepared<CascadeTool>, attempt: Attempt): Promise<AttemptResult<Wire>> {
  const { strategies } = prepared.tool;
  const { strategy } = attempt;
  if (!strategy) {
    await withFixed(prepared);
    return { status: 'cascade', rungs: strategies.map(({ name, level }) => ({ name, level })) };
  }
  const cache = strategies.find(({ name }) => name === strategy.name);
  if (!cache || !('maxAgeMs' in cache))
    return unlessBegun(prepared, { ...failed('not_found', 'it is no longer in the config'), fallback: true });
  return (await admitRead(prepared, await gateOf(prepared, attempt))) ?? serveCached(prepared, cache, strategy.errors);
}

async function guarded(source: Source, attempt: () => Promise<Tried>): Promise<AttemptResult<Wire>> {
  const { run, tool, rung, runner } = source;
  if (tool.kind !== 'cascade' || !rung) return (await attempt()).result;
  const { breaker } = tool;
  let name = `${tool.name}/${rung.name}`;
  try {
    const key: unknown =
      breaker.key && (await within(CALLBACK_TIMEOUT_MS, () => breaker.key!(source.args(), run.context)));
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
    {
      name,
      scope: breaker.key ? undefined : run.record.scope,
      caller: await run.caller(),
      failures,
      cooldownMs,
      probeMs: runner.timeoutMs,
    },
    attempt,
  );
}
