import { availableParallelism } from 'node:os';
import { Child } from './child.ts';
import type { Launcher } from './launcher.ts';

/** Programs get a process each up to this many, and then share. */
const POOL_SIZE = Math.max(2, Math.min(availableParallelism(), 8));
/** How long an empty process is kept, other than the last. */
const IDLE_MS = 10_000;

/** Decides which child process each isolate lives in. No program ever waits for a place, or for a neighbour's step. */
export class Pool {
  readonly #launcher: Launcher;
  /** Every child that has not yet exited. */
  readonly #children = new Set<Child>();
  readonly #private = new WeakSet<Child>();
  readonly #sweep = setTimeout(() => this.#retireIdle(), IDLE_MS).unref();
  #lastIsolate = 0;
  #closed = false;

  constructor(launcher: Launcher) {
    this.#launcher = launcher;
  }

  /** A shared child, started if there is none. */
  warm(): Child {
    return this.#shared()[0] ?? this.#spawn(true);
  }

  place(memoryMb: number, alone: boolean): { child: Child; id: number } {
    const child = alone ? this.#spawn(true) : this.#choose();
    if (alone) this.#private.add(child);
    const id = ++this.#lastIsolate;
    child.admit(id, memoryMb);
    return { child, id };
  }

  release(child: Child, id: number): void {
    if (this.#private.has(child)) child.kill({ why: 'closed', detail: 'its program is over' });
    child.evict(id);
    if (!this.#closed) this.#sweep.refresh();
  }

  stats(): { processes: number; isolates: number } {
    const alive = [...this.#children].filter((child) => !child.death);
    return { processes: alive.length, isolates: alive.reduce((sum, child) => sum + child.residents.size, 0) };
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#sweep);
    for (const child of this.#children) child.kill({ why: 'closed', detail: 'the sandbox was closed' });
    await Promise.all([...this.#children].map((child) => child.gone()));
  }

  #shared(): Child[] {
    return [...this.#children].filter((child) => !child.death && !this.#private.has(child));
  }

  #choose(): Child {
    const shared = this.#shared();
    const [emptiest] = shared.filter((child) => !child.blocked).sort((a, b) => a.residents.size - b.residents.size);
    if (emptiest && (emptiest.residents.size === 0 || shared.length >= POOL_SIZE)) return emptiest;
    // The one child beyond the pool's size never blocks, so there is never need of another.
    return this.#spawn(shared.length < POOL_SIZE);
  }

  #spawn(mayInline: boolean): Child {
    const child = new Child(this.#closed ? Promise.reject(new Error('closed')) : this.#launcher.launch(), mayInline);
    if (this.#closed) child.kill({ why: 'closed', detail: 'the sandbox was closed' });
    this.#children.add(child);
    void child.gone().then(() => this.#children.delete(child));
    return child;
  }

  #retireIdle(): void {
    const idle = this.#shared().filter((child) => child.residents.size === 0);
    for (const child of idle.slice(1)) child.kill({ why: 'closed', detail: 'it was idle' });
  }
}
