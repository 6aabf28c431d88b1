import { Heap } from 'heap-js';

export interface Timer {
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

  remove(id: number): void {
    this.#pending.delete(id);
  }
}
