/** Intervals are in milliseconds. */
export interface RetryPolicy {
  maxAttempts: number;
  initialInterval: number;
  maxInterval: number;
}

export const DEFAULT_RETRY: RetryPolicy = { maxAttempts: 3, initialInterval: 250, maxInterval: 30_000 };

/** How long to wait after attempt number `attempt` failed, or `undefined` when that was the last. */
export function delayAfter(attempt: number, policy: RetryPolicy, requestedMs?: number): number | undefined {
  if (attempt >= policy.maxAttempts) return undefined;
  return requestedMs ?? Math.min(policy.initialInterval * 2 ** (attempt - 1), policy.maxInterval);
}
