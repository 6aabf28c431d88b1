/** Holds the times at which the service got a tool's requests against that tool's rate limit. */
import { RATE } from './scenario.ts';
import type { Received } from './service.ts';

/** A limit takes a request that is still out to have arrived after this long, so it promises nothing of a slower one. */
const FLIGHT_MS = RATE.perMs / 4;
/** The store counts in whole milliseconds, and by another clock. */
const ROUNDING_MS = 5;

/** The requests that the limit answers for, oldest first. */
export function limited(received: Received[]): Received[] {
  return received.filter(({ op, beganAt, at }) => op.startsWith('notify-') && at - beganAt <= FLIGHT_MS);
}

export function rateBreaches(received: Received[]): string[] {
  return limited(received).flatMap(({ op, at }, index, all) => {
    const spanMs = at - (all[index - RATE.max]?.at ?? -Infinity);
    return spanMs < RATE.perMs - ROUNDING_MS ? [`${op} was request ${RATE.max + 1} in ${Math.round(spanMs)} ms`] : [];
  });
}
