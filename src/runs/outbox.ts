import type { EventHandler } from '../config/config.ts';
import { messageOf } from '../domain/errors.ts';
import type { DeliveredEvent } from '../domain/events.ts';
import type { Events } from '../store/events.ts';
import { within } from './within.ts';

/** Picks up retries, and what a dead worker left. */
const POLL_MS = 1000;
const HANDLER_TIMEOUT_MS = 30_000;
const LEASE_MS = HANDLER_TIMEOUT_MS + 5000;
const MAX_RETRY_WAIT_MS = 300_000;
const MOST_AT_ONCE = 50;

/** Hands recorded events to `onEvent`, at least once each, beside the runs and never in their way. */
export class Outbox {
  readonly #events: Events;
  readonly #handler: EventHandler | undefined;
  readonly #warn: (message: string) => void;
  readonly #configFile: string | undefined;
  readonly #delivering = new Set<Promise<void>>();
  readonly #poll: NodeJS.Timeout | undefined;
  #taking = Promise.resolve();
  #wanted = false;
  #closed = false;

  constructor(events: Events, handler: EventHandler | undefined, warn: (message: string) => void, configFile?: string) {
    this.#configFile = configFile;
    this.#events = events;
    this.#handler = handler;
    this.#warn = warn;
    this.#poll = handler && setInterval(() => this.wake(), POLL_MS).unref();
  }

  get isWanted(): boolean {
    return this.#handler !== undefined;
  }

  wake(): void {
    if (this.#wanted || this.#closed || !this.isWanted) return;
    this.#wanted = true;
    // A store that is down is met again at the next poll.
    this.#taking = this.#taking.then(() => this.#take()).catch(() => undefined);
  }

  /** Delivers what is due, since a command's own worker may be the last for a while. */
  async close(): Promise<void> {
    clearInterval(this.#poll);
    this.wake();
    this.#closed = true;
    await this.#taking;
    await Promise.all(this.#delivering);
  }

  async #take(): Promise<void> {
    this.#wanted = false;
    const room = MOST_AT_ONCE - this.#delivering.size;
    for (const { event, attempts } of await this.#events.takeDue(room, LEASE_MS, this.#configFile)) {
      const delivery = this.#deliver(event, attempts)
        .catch(() => undefined)
        .finally(() => {
          this.#delivering.delete(delivery);
          this.wake();
        });
      this.#delivering.add(delivery);
    }
  }

  async #deliver(event: DeliveredEvent, attempts: number): Promise<void> {
    const { id, type, runId, scope, context } = event;
    try {
      await within(HANDLER_TIMEOUT_MS, () => this.#handler!(event, { runId, scope, context }));
    } catch (error) {
      this.#warn(`onEvent failed for ${type} of run ${runId}, and will get it again: ${messageOf(error)}`);
      return this.#events.postpone(id, Date.now() + Math.min(500 * 2 ** attempts, MAX_RETRY_WAIT_MS));
    }
    await this.#events.acknowledge(id);
  }
}
