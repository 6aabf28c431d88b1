/**
 * Drives a program for as long as it can go on without its workflow.
 *
 * Invariants:
 * - Results and timers are delivered in the order of their times, so a timeout beats an answer that came after it.
 * - A pause is for a reason or after progress, so a program that is never parked still gets past a slow read.
 */
import { mergeDegradations, type Degradation } from '../domain/confidence.ts';
import { formatDuration } from '../domain/duration.ts';
import { MB } from '../domain/limits.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Delivery } from '../sandbox/types.ts';
import { Dispatcher } from './dispatcher.ts';
import type { CallRequest, Instance } from './instance.ts';
import { entryOf, type Entry } from './journal.ts';

export interface Turn {
  /** How many more calls the workflow will take. */
  room: number;
  signal: AbortSignal;
  /** `inline` has no journal to store. `resumed` was parked, so its reads outlast a pause. */
  mode: 'inline' | 'fresh' | 'resumed';
}

/** A crash repeats at most this much reading. */
const SLICE_MS = 5000;
/** While the workflow holds calls, their results wait at most this long. */
const SHARED_SLICE_MS = 1000;
/** Calls for the workflow wait this long for the reads beside them. */
const HANDOVER_MS = 50;
/** A longer sleep is a Temporal timer. */
const SHORT_SLEEP_MS = 1000;
const MAX_SEGMENT_BYTES = 32 * MB;

export class LiveProgram {
  readonly instance: Instance;
  readonly dispatcher: Dispatcher;
  /** Of the results that it has been given since this was last emptied, and of work that it left unfinished. */
  degradations: Degradation[] = [];
  #started: boolean;

  constructor(run: ActiveRun, path: string, instance: Instance) {
    this.instance = instance;
    this.dispatcher = new Dispatcher(run, path, instance.origin.caller);
    this.#started = instance.head !== undefined;
  }

  /** When it next has something to do by itself: 0 for at once. */
  get wakeAt(): number | undefined {
    const { arrivals, isReading } = this.dispatcher;
    return arrivals.length > 0 || isReading ? 0 : this.instance.timers.next?.at;
  }

  /** Returns at the program's end or at a pause. Rejects with the signal's reason, or `IsolateLost`. */
  async drive(turn: Turn): Promise<void> {
    const { instance, dispatcher } = this;
    const { signal } = turn;
    const interrupt = (): void => {
      instance.dispose();
      dispatcher.onChange();
    };
    signal.throwIfAborted();
    signal.addEventListener('abort', interrupt);
    try {
      await this.#loop(turn);
      this.#noteUnfinished();
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      signal.removeEventListener('abort', interrupt);
    }
  }

  dispose(): void {
    this.dispatcher.stop();
    this.instance.dispose();
  }

  async #loop(turn: Turn): Promise<void> {
    const { instance, dispatcher } = this;
    const { wallTime } = instance.origin.limits;
    const began = Date.now();
    let last = began;
    if (!this.#started) {
      this.#dispatch(await instance.step([], []));
      this.#started = true;
      // When it really began, which is after any wait for a process.
      last = Math.max(last, instance.clock.now + instance.clock.lag);
    }

    for (let delivered = false; !instance.end;) {
      turn.signal.throwIfAborted();
      if (dispatcher.crash) throw dispatcher.crash.error;
      const now = Date.now();
      instance.activeMs += now - last;
      last = now;
      if (instance.activeMs > wallTime) {
        const message = `The program computed and read for more than ${formatDuration(wallTime)} (limits.wallTime). Do less in one program, or raise the limit.`;
        instance.end = { status: 'failed', error: { code: 'timeout', message } };
        return;
      }

      const pauseAt = this.#pauseAt(turn, began, delivered);
      const timerAt = instance.timers.next?.at ?? Infinity;
      // What the workflow sent is in no journal until it is delivered.
      if (now >= pauseAt && !dispatcher.arrivals.some(({ fromWorkflow }) => fromWorkflow)) return;
      if (dispatcher.arrivals.length > 0 || timerAt <= now) {
        this.#dispatch(await instance.step(...this.#due(now)));
        delivered = true;
      } else if (dispatcher.isReading) {
        await this.#wait(Math.min(pauseAt, timerAt, now + SHARED_SLICE_MS) - now);
      } else if (instance.calls.size > 0 || timerAt > Math.min(now + SHORT_SLEEP_MS, pauseAt)) {
        return;
      } else {
        await this.#wait(timerAt - now);
        last = Date.now();
      }
    }
  }

  #pauseAt({ room, mode }: Turn, began: number, delivered: boolean): number {
    const { instance, dispatcher } = this;
    const hasHandovers = dispatcher.handovers.length > 0;
    if (mode === 'inline') return hasHandovers ? 0 : Infinity;
    if (instance.unsavedBytes > MAX_SEGMENT_BYTES) return 0;
    if (hasHandovers && room > 0) return began + HANDOVER_MS;
    const isShared = instance.handed.size > 0;
    if (!delivered && !(isShared && mode === 'resumed')) return Infinity;
    if (dispatcher.run.runtime.draining.aborted) return 0;
    return began + (isShared ? SHARED_SLICE_MS : SLICE_MS);
  }

  /** The next timer alone, since it may set another, or else the results that came before it. */
  #due(time: number): [Delivery[], Entry[]] {
    const { instance, dispatcher } = this;
    const { arrivals } = dispatcher;
    const timer = instance.timers.next;
    const late = timer && timer.at <= time ? arrivals.findIndex(({ at }) => at > timer.at) : -1;
    const due = arrivals.splice(0, late === -1 ? arrivals.length : late);
    if (due.length === 0) {
      const { id, at, lag } = timer!;
      const fired = { id, now: instance.clock.read(id, time, at - lag) };
      return [[fired], [fired]];
    }

    const deliveries = due.map(({ id, outcome }): Delivery => {
      const now = instance.clock.read(id, time);
      if (outcome.status === 'failed') return { id, now, error: outcome.error };
      if (outcome.degradation) this.#degrade(outcome.degradation);
      return { id, now, value: outcome.value };
    });
    return [deliveries, deliveries.map((delivery, index) => entryOf(delivery, due[index]!.stored))];
  }

  #noteUnfinished(): void {
    const { unfinished, origin } = this.instance;
    if (unfinished === undefined) return;
    const { made } = origin.caller;
    this.#degrade({ confidence: 'low', reason: made ? `In ${made.name}: ${unfinished}` : unfinished });
  }

  #degrade(degradation: Degradation): void {
    this.degradations = mergeDegradations(this.degradations, [degradation]);
    this.dispatcher.run.consume(degradation);
  }

  #dispatch(requests: CallRequest[]): void {
    if (!this.instance.end) this.dispatcher.add(requests);
  }

  async #wait(ms: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timeout = setTimeout(resolve, ms);
    this.dispatcher.onChange = resolve;
    await promise;
    clearTimeout(timeout);
  }
}
