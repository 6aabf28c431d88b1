/** Holds the times at which the service got a tool's requests against that tool's rate limit. */
import { RATE } from './scenario.ts';
import type { Received } from './service.ts';

/** A limit takes a request that is still out to have arrived after this long, and so does this check. */
const FLIGHT_MS = RATE.perMs / 4;
/** The store counts in whole milliseconds, and by another clock. */
const ROUNDING_MS = 5;

/** The requests of the tool with the limit, in order of arrival. */
export function limited(received: Received[]): { op: string; at: number }[] {
  return received
    .filter(({ op }) => op.startsWith('notify-'))
    .map(({ op, beganAt, at }) => ({ op, at: Math.min(at, beganAt + FLIGHT_MS) }))
    .sort((a, b) => a.at - b.at);
}

export function rateBreaches(received: Received[]): string[] {
  return limited(received).flatMap(({ op, at }, index, all) => {
    const spanMs = at - (all[index - RATE.max]?.at ?? -Infinity);
    return spanMs < RATE.perMs - ROUNDING_MS ? [`${op} was request ${RATE.max + 1} in ${Math.round(spanMs)} ms`] : [];
  });
}
