/** About three steps of a program that makes call after call. */
const LINGER_MS = 0.25;
const MOST_SKIPPED = 64;

let until = 0;
let turning = false;
/** Grows while lingering is in vain: the tools are slow, or the other process needs this very core. */
let backOff = 0;
let toSkip = 0;

/**
 * Keeps the event loop turning for a moment, because the other process is about to answer. Waking a process that has
 * gone to sleep takes longer than a whole step.
 */
export function linger(): void {
  if (turning) backOff = 0;
  else if (toSkip-- > 0) return;
  until = performance.now() + LINGER_MS;
  if (!turning) turn();
}

function turn(): void {
  turning = performance.now() < until;
  if (turning) return void setImmediate(turn);
  toSkip = backOff;
  backOff = Math.min(backOff * 2 + 1, MOST_SKIPPED);
}
