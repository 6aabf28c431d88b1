/** Making a read, and the `cached` strategy that reads fill. */
import { failed, type AttemptResult, type Done, type Outcome } from '../domain/call.ts';
import type { StrategyError } from '../domain/cascade.ts';
import { formatDuration } from '../domain/duration.ts';
import type { Secrets } from '../domain/secrets.ts';
import type { Wire } from '../domain/wire.ts';
import type { Cache } from '../store/cache.ts';
import { digest, digestOfValue } from '../store/hash.ts';
import type { Ledger } from '../store/ledger.ts';
import { fingerprintOf } from '../tools/catalog.ts';
import { ConfirmationRequest, Pending, type CacheStrategy, type CascadeTool } from '../tools/tool.ts';
import { callKeyOf, type Prepared, type Ready, type Tried } from './call.ts';
import { afterFault, healthOf, invoke } from './invoke.ts';
import { claimantOf } from './keys.ts';
import { charge, type Reason } from './ledger.ts';
import { asCascadeResult, present, type Outputs } from './output.ts';
import { overCeiling, type Judgement } from './policy.ts';
import { askFirst, askForTool, confirmationFor } from './questions.ts';

interface Needs {
  ledger: Ledger;
  cache: Cache;
  outputs: Outputs;
  secrets: Secrets;
}

export class Reads {
  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  /** The question that stands in a read's way, if any. A read with a cost counts towards the ceiling, once. */
  async admit(prepared: Prepared, judgement: Judgement): Promise<AttemptResult<never> | undefined> {
    if (judgement.yes) return undefined;
    if (judgement.reasons.length > 0) return askFirst(prepared, judgement, judgement.reasons);
    if (judgement.ceiling === undefined) return undefined;

    const { rehearsal } = prepared.run;
    const own = await claimantOf(prepared, callKeyOf(prepared));
    // The real run pays for it again.
    const claimant = rehearsal ? { ...own, key: digest(own.key, rehearsal.name) } : own;
    const objections = (spent: number): Reason[] => overCeiling(judgement, spent);
    const reasons = await charge(this.#needs.ledger, claimant, judgement.cost, objections);
    return reasons.length > 0 ? askFirst(prepared, judgement, reasons) : undefined;
  }

  /** Rejects with the reason of `stop`. */
  async read(ready: Ready, stop: AbortSignal): Promise<Tried> {
    const { tool, code } = ready;
    const { outputs, secrets } = this.#needs;
    const key = (): string => callKeyOf(ready);
    let invoked = await invoke(secrets, ready, code.run, { key, stop });
    if ('returned' in invoked && invoked.returned instanceof ConfirmationRequest) {
      const confirmation = confirmationFor(ready, invoked.returned);
      if (confirmation) invoked = await invoke(secrets, ready, code.run, { key, stop, confirmation });
    }
    if ('fault' in invoked) return { result: afterFault(ready, invoked.fault), health: healthOf(invoked.fault) };
    const { returned } = invoked;
    if (returned instanceof ConfirmationRequest)
      return { result: await askForTool(ready, returned), health: 'unproven' };

    if (returned instanceof Pending) {
      const message = `${tool.name} returned ctx.pending(), which only a write may do. Its effect is "read".`;
      return { result: failed('invalid_output', message), health: 'unproven' };
    }

    const outcome = await outputs.check(tool, returned);
    if (outcome.status === 'failed') return { result: { ...outcome, fallback: true }, health: outcome.error };
    if (ready.strategy) await this.#fillCache(ready, outcome);
    return { result: present(ready, outcome), health: 'healthy' };
  }

  async serveCached(
    prepared: Prepared<CascadeTool>,
    strategy: CacheStrategy,
    errors: StrategyError[],
  ): Promise<Outcome<Wire>> {
    const entry = await this.#needs.cache.get(await cacheKeyOf(prepared, strategy));
    if (!entry) return { ...failed('not_found', 'nothing is cached for these arguments'), fallback: true };
    const now = Date.now();
    const age = now - (entry.own?.asOf === undefined ? entry.storedAt : Date.parse(entry.own.asOf));
    if (age > strategy.maxAgeMs) {
      const message = `its data is from ${formatDuration(age)} ago, past the limit of ${formatDuration(strategy.maxAgeMs)}`;
      return { ...failed('not_found', message), fallback: true };
    }
    const { value, own, storedAt: cachedAt } = entry;
    return asCascadeResult(value, { subject: prepared.tool.name, strategy, errors, now, cachedAt, own });
  }

  /** Fills each cache below the strategy that answered. One above it would pass the value off as better than it is. */
  async #fillCache(ready: Ready, { value, degradation }: Done<Wire>): Promise<void> {
    const { run, tool, strategy } = ready;
    const strategies = tool.kind === 'cascade' ? tool.strategies : [];
    for (const below of strategies.slice(strategies.findIndex(({ name }) => name === strategy?.name) + 1)) {
      if (!('maxAgeMs' in below)) continue;
      const key = await cacheKeyOf(ready, below);
      await this.#needs.cache.put(key, { value, own: degradation }, run.execution, below.maxAgeMs);
    }
  }
}

async function cacheKeyOf({ run, tool, call, fixed }: Prepared, { name, shared }: CacheStrategy): Promise<string> {
  const owner = shared ? run.record.scope : { caller: await run.caller() };
  return digest(owner, fingerprintOf(tool), name, digestOfValue(fixed?.edit ?? call.args));
}
