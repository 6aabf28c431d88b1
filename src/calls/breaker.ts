import { failed, type Failed } from '../domain/call.ts';
import { count } from '../domain/text.ts';
import type { BreakerId, Breakers } from '../store/breakers.ts';
import type { BreakerPolicy } from '../tools/tool.ts';

/** What an attempt showed about its source. A message means that the source is at fault. */
export type Health = 'healthy' | 'unproven' | { message: string };

export interface Guard extends BreakerPolicy, BreakerId {
  /** An error may quote its call, so only the caller that got it is told it again. */
  caller: string;
  /** How long a probe may take before another is let through. */
  probeMs: number;
  /** Tries even when the breaker is open. */
  force?: boolean;
}

/** Makes the attempt unless the source's breaker is open, and tells the breaker how it went. */
export async function behindBreaker<Result>(
  breakers: Breakers,
  guard: Guard,
  attempt: () => Promise<{ result: Result; health: Health }>,
): Promise<Result | Failed> {
  const admission = await breakers.admit(guard, guard.probeMs);
  if (!admission.admitted && !guard.force) {
    const { failures, lastError } = admission.breaker;
    const last = admission.failedFor === guard.caller ? `; the last: ${lastError}` : '';
    const message = `skipped, as its breaker is open after ${count(failures, 'failure')} in a row${last}`;
    return { ...failed('tool_failed', message), fallback: true };
  }
  const { result, health } = await attempt();
  const wasHealthy = admission.admitted && admission.healthy;
  if (typeof health === 'object') await breakers.fail(guard, health.message, guard);
  else if (health === 'healthy' && !wasHealthy) await breakers.close(guard);
  else if (admission.admitted && !wasHealthy) await breakers.release(guard);
  return result;
}
