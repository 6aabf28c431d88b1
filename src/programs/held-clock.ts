/**
 * The clock of a plan. A timestamp in a write must be the same in the rehearsal and in the real run, though reads may
 * finish in another order there. So it moves only with timers, and now and then to catch up, and the real run repeats that.
 */
import type { HeldClock } from '../runs/active-run.ts';
import type { PlanClock } from '../store/plans.ts';
import { START } from './clock.ts';

/** In a rehearsal it catches up when it is this far behind, so that a loop with a deadline ends. */
const MAX_DRIFT_MS = 5000;
/** A run that asks for this much more than its rehearsal did has left it, and gets the real time. */
const SPARE_REQUESTS = 1000;

export function recording(clock: PlanClock): HeldClock {
  return (path) => (request, time, now) => {
    const key = `${path}#${request}`;
    clock.lastRequest = Math.max(clock.lastRequest, request);
    if (time - Math.max(now, clock.jumps[key] ?? clock.start) > MAX_DRIFT_MS) clock.jumps[key] = time;
    return clock.jumps[key] ?? clock.start;
  };
}

/** A made tool begins at its caller's time. */
export function beginAt(clock: PlanClock, path: string, now: number): void {
  if (now > clock.start) clock.jumps[`${path}#${START}`] ??= now;
}

export function repeating({ start, jumps, lastRequest }: PlanClock): HeldClock {
  return (path) => (request, time) =>
    request > 2 * lastRequest + SPARE_REQUESTS ? time : (jumps[`${path}#${request}`] ?? start);
}
