import { formatDuration } from '../domain/duration.ts';
import { ToolwrightError } from '../domain/errors.ts';

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class TimedOut extends ToolwrightError {
  constructor(ms: number) {
    super('timeout', `no answer within ${formatDuration(ms)}`);
  }
}

/**
 * Runs code that is not ours and stops waiting for it, with `TimedOut` or the reason of `stop`, whether or not it
 * heeds its signal. The signal is made on first use, because most quick reads never look at it.
 * Each use looks at the clock too, because a process that was frozen or blocked goes on before its timers fire.
 */
export function within<T>(
  ms: number,
  work: (signal: () => AbortSignal) => T | Promise<T>,
  stop?: AbortSignal,
  until = Date.now() + ms,
): Promise<T> {
  if (stop?.aborted) return Promise.reject(stop.reason);
  const leftMs = until - Date.now();
  if (leftMs < 0) return Promise.reject(new TimedOut(ms));
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  const controller = new AbortController();
  const abort = (reason: unknown): void => {
    reject(reason);
    controller.abort(reason);
  };
  const onStop = (): void => abort(stop?.reason);
  const timer = setTimeout(() => abort(new TimedOut(ms)), Math.min(leftMs, LONGEST_TIMER_MS));
  stop?.addEventListener('abort', onStop);
  const signal = (): AbortSignal => {
    if (Date.now() > until) abort(new TimedOut(ms));
    return controller.signal;
  };
  Promise.try(work, signal).then(resolve, reject);
  return promise.finally(() => {
    clearTimeout(timer);
    stop?.removeEventListener('abort', onStop);
  });
}
