/**
 * What a program is told of the time. After a reset in Temporal it is told what it was told before, so that a write
 * with a timestamp in it is still the same write. Its timers wait real time all the same.
 */
import { Heap } from 'heap-js';
import type { Wire } from '../domain/wire.ts';
import type { HeldClock } from '../runs/active-run.ts';
import type { Bundle } from '../sandbox/types.ts';
import type { Alongside } from '../store/blobs.ts';
import type { Clocks, Reading } from '../store/clocks.ts';
import { digest, sha256 } from '../store/hash.ts';

/** Stands for the program's start among its requests. */
export const START = 0;

export class Clock {
  /** The latest reading. It never goes back. */
  now = 0;
  /** How far that was behind the real time. */
  lag = 0;
  skippedMs = 0;
  /** Set under a plan. */
  held: ReturnType<HeldClock> | undefined;
  readonly #program: string | undefined;
  readonly #recalled: Map<number, number>;
  readonly #unsaved: Reading[] = [];

  constructor(program?: string, recalled = new Map<number, number>()) {
    this.#program = program;
    this.#recalled = recalled;
  }

  /** Another program in the same place, as a model may write after a reset, has a clock of its own. */
  static async recall(
    clocks: Clocks,
    execution: string,
    { seed, bundle, input }: { seed: string; bundle: Bundle; input: Wire },
  ): Promise<Clock> {
    const program = digest(seed, sha256(bundle.program ?? ''), sha256(input.json));
    return new Clock(program, await clocks.readings(execution, program));
  }

  /** The time by which its timers are due: the real one, and any sleeps that were skipped. */
  get time(): number {
    return Date.now() + this.skippedMs;
  }

  /** The reading that goes with the answer to `request`, which arrives at `time`. */
  read(request: number, time: number, earliest = 0): number {
    const recalled = this.#recalled.get(request);
    const least = Math.max(this.now, earliest);
    this.now = Math.max(recalled ?? this.held?.(request, time, least) ?? time, least);
    this.lag = Math.max(0, time - this.now);
    if (recalled === undefined && this.#program !== undefined) this.#unsaved.push([request, this.now]);
    return this.now;
  }

  /** Stores the new readings, with the part of the journal that holds them. */
  saving(clocks: Clocks, execution: string): Alongside {
    return clocks.adding(execution, this.#program!, this.#unsaved.splice(0));
  }
}

interface Timer {
  id: number;
  /** When it is really due, and how far the program's clock was behind when it was set. */
  at: number;
  lag: number;
}

/** A program's pending timers, soonest first. */
export class Timers {
  readonly #heap = new Heap<Timer>((a, b) => a.at - b.at || a.id - b.id);
  readonly #pending = new Set<number>();

  get next(): Timer | undefined {
    while (this.#heap.size() > 0 && !this.#pending.has(this.#heap.peek()!.id)) this.#heap.pop();
    return this.#heap.peek();
  }

  add(timer: Timer): void {
    this.#heap.push(timer);
    this.#pending.add(timer.id);
  }

  /** Moves those that were due by `time` on by `ms`. */
  postpone(time: number, ms: number): void {
    const all = this.#heap.toArray().map((timer) => (timer.at <= time ? { ...timer, at: timer.at + ms } : timer));
    this.#heap.init(all);
  }

  remove(id: number): void {
    this.#pending.delete(id);
  }
}
