/** A tool's `rateLimit`. A call whose turn has not come waits in its workflow, where it holds no activity. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Rates } from '../store/rates.ts';
import { callKeyOf, type Ready, type Tried } from './call.ts';

/** The service counts a request when it arrives. One that is still out is taken to have arrived after this long. */
const FLIGHT = { share: 1 / 4, mostMs: 1000 };

export async function paced(rates: Rates, ready: Ready, attempt: (ready: Ready) => Promise<Tried>): Promise<Tried> {
  const rate = ready.code.rateLimit;
  if (!rate) return attempt(ready);
  const taken = await rates.take(rate, callKeyOf(ready), ready.run.execution);
  if ('waitMs' in taken) return { result: { status: 'busy', until: Date.now() + taken.waitMs }, health: 'unproven' };

  const flightMs = Math.min(rate.perMs * FLIGHT.share, FLIGHT.mostMs);
  let spending: Promise<unknown> | undefined;
  // A turn that cannot be updated expires.
  const ignore = (): void => {};
  const onRun = (running: Promise<unknown>): void => {
    ready.onRun?.(running);
    const arrival = Promise.race([running.catch(ignore), sleep(flightMs, undefined, { ref: false })]);
    spending ??= arrival.then(() => rates.spend(taken.turn, rate)).catch(ignore);
  };
  try {
    return await attempt({ ...ready, onRun });
  } finally {
    await (spending ?? rates.giveBack(taken.turn).catch(ignore));
  }
}
