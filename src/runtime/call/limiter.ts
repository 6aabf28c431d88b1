import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Slots } from '../../store/slots.ts';
import { deadlineOf } from './claim.ts';
import { callKeyOf } from './prepare.ts';
import type { Source, Tried } from './source.ts';

/** After this long the call waits in its workflow, where it holds no activity. */
const PATIENCE_MS = 2000;
const POLL_MS = 50;

/** A tool's `concurrency`. Calls queue within a worker first, so that few of them poll the store. */
export class Limiter {
  readonly #slots: Slots;
  readonly #draining: AbortSignal;
  readonly #queues = new Map<string, LimitFunction>();

  constructor(slots: Slots, draining: AbortSignal) {
    this.#slots = slots;
    this.#draining = draining;
  }

  run(source: Source, stop: AbortSignal, attempt: () => Promise<Tried>): Promise<Tried> {
    const { name, concurrency } = source.tool;
    if (concurrency === undefined) return attempt();
    const queue = this.#queues.get(name) ?? pLimit(concurrency);
    this.#queues.set(name, queue);
    const holder = callKeyOf(source);

    return queue(async () => {
      for (
        const until = Date.now() + PATIENCE_MS;
        Date.now() < until && !this.#draining.aborted;
        await sleep(POLL_MS)
      ) {
        stop.throwIfAborted();
        if (!(await this.#slots.take(name, holder, concurrency, deadlineOf(source) - Date.now()))) continue;
        // A slot that cannot be released expires.
        return attempt().finally(() => this.#slots.release(name, holder).catch(() => undefined));
      }
      return { result: { status: 'busy' }, health: 'unproven' };
    });
  }
}
