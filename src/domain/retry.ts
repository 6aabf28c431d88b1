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

/** How long one request waits for one model, in milliseconds. */
export interface Patience {
  /** While it fails and names no time to come back. */
  outage: number;
  /** In the waits that it asks for. */
  rateLimit: number;
}

/** What one model's failures have cost one request so far. `spent` counts against `Patience`. */
export interface Outage {
  failures: number;
  spent: Patience;
}

export const NO_OUTAGE: Outage = { failures: 0, spent: { outage: 0, rateLimit: 0 } };

/** One slow request may outlast the whole patience. */
const LEAST_TRIES = 3;
const FIRST_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 60_000;
/** The longest backoff is this share of the patience, so a short patience still has many tries. */
const BACKOFF_SHARE = 1 / 20;
/** Providers round a wait down to whole seconds, and so ask for none when under one is left. */
const MARGIN_MS = 1000;
/** Runs that were refused together must not come back together. */
const SPREAD = { share: 0.1, leastMs: 1000, mostMs: 60_000 };

/**
 * How long to wait after a model's service failed, or which patience has run out. `random` is from 0 to 1.
 * A wait that is asked for counts only while it is longer than the backoff, so "0s" for ever is an outage.
 */
export function afterOutage(
  { failures, spent }: Outage,
  { tookMs, askedMs = 0 }: { tookMs: number; askedMs?: number },
  patience: Patience,
  random: number,
): { delayMs: number; outage: Outage } | { over: keyof Patience } {
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** failures, patience.outage * BACKOFF_SHARE, MAX_BACKOFF_MS);
  const kind = askedMs > backoff ? 'rateLimit' : 'outage';
  const spread = Math.min(Math.max(askedMs * SPREAD.share, SPREAD.leastMs), SPREAD.mostMs);
  const asked = askedMs > 0 ? askedMs + MARGIN_MS + spread * random : 0;
  const delayMs = Math.ceil(Math.max(asked, (backoff * (1 + random)) / 2));
  const isOver =
    kind === 'rateLimit'
      ? spent.rateLimit + askedMs > patience.rateLimit
      : failures + 1 >= LEAST_TRIES && spent.outage + tookMs >= patience.outage;
  if (isOver) return { over: kind };
  return { delayMs, outage: { failures: failures + 1, spent: { ...spent, [kind]: spent[kind] + tookMs + delayMs } } };
}
