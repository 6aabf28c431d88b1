import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { toolOf } from '../domain/recovery.ts';
import type { Slots } from '../store/slots.ts';
import { callKeyOf, type Ready, type Tried } from './call.ts';
import { GRACE_MS } from './ledger.ts';

/** After this long the call waits in its workflow, where it holds no activity. */
const PATIENCE_MS = 2000;
const POLL_MS = 50;
const RENEW_MS = GRACE_MS / 4;

/** A tool's `concurrency`. Calls queue within a worker first, so that few of them poll the store. */
export class Limiter {
  readonly #slots: Slots;
  readonly #draining: AbortSignal;
  readonly #queues = new Map<string, LimitFunction>();
  readonly #renewals = new Set<NodeJS.Timeout>();

  constructor(slots: Slots, draining: AbortSignal) {
    this.#slots = slots;
    this.#draining = draining;
  }

  run(ready: Ready, stop: AbortSignal, attempt: (ready: Ready) => Promise<Tried>): Promise<Tried> {
    const { concurrency } = ready.tool;
    const name = toolOf(ready.tool.name);
    if (concurrency === undefined) return attempt(ready);
    const queue = this.#queues.get(name) ?? pLimit(concurrency);
    this.#queues.set(name, queue);
    // A delivery after a crash takes the dead one's slot. A retry does not: the attempt before it may still run.
    const holder = [callKeyOf(ready), ready.strategy?.name, ready.attempt.number].join(':');
    const leaseMs = ready.code.timeoutMs + GRACE_MS;

    return queue(async () => {
      for (
        const until = Date.now() + PATIENCE_MS;
        Date.now() < until && !this.#draining.aborted;
        await sleep(POLL_MS)
      ) {
        stop.throwIfAborted();
        if (await this.#slots.take(name, holder, concurrency, leaseMs))
          return this.#hold(ready, holder, leaseMs, attempt);
      }
      return { result: { status: 'busy' }, health: 'unproven' };
    });
  }

  close(): void {
    for (const renewal of this.#renewals) clearInterval(renewal);
  }

  /** The slot is held until the tool's code ends, which may be long after its timeout. One that cannot be released expires. */
  async #hold(
    ready: Ready,
    holder: string,
    leaseMs: number,
    attempt: (ready: Ready) => Promise<Tried>,
  ): Promise<Tried> {
    const name = toolOf(ready.tool.name);
    const renew = (): void => void this.#slots.renew(name, holder, leaseMs).catch(() => undefined);
    const renewal = setInterval(renew, Math.max(RENEW_MS, leaseMs / 4)).unref();
    this.#renewals.add(renewal);
    let users = 1;
    const leave = async (): Promise<void> => {
      if (--users > 0) return;
      clearInterval(renewal);
      this.#renewals.delete(renewal);
      await this.#slots.release(name, holder).catch(() => undefined);
    };
    const onRun = (running: Promise<unknown>): void => {
      users++;
      running.then(leave, leave);
    };
    return attempt({ ...ready, onRun }).finally(leave);
  }
}
