/**
 * Decides which child process each isolate lives in.
 *
 * Invariants:
 * - A process serves the scope of its first program, and no other, until it is killed.
 * - There are at most `MAX_PROCESSES`, and one more for each level of nesting. A program that finds no place waits.
 * - A program may be waiting for a deeper one of its scope. So a deeper one may always join it, or use the process kept
 *   for its depth, which admits nothing shallower and therefore empties. No wait is circular.
 * - Places go to those who asked first. Once one has waited long, processes that have had their turn admit only nested
 *   programs, so a busy scope cannot keep its place for ever.
 */
import { availableParallelism } from 'node:os';
import { Child } from './child.ts';
import type { Launcher } from './launcher.ts';

export const MAX_PROCESSES = 16;
/** Programs get a process each up to this many, and then share with others of their scope. */
const PARALLEL = Math.max(2, Math.min(availableParallelism(), 8));
/** How long an empty process is kept, other than the last. */
const IDLE_MS = 10_000;
/** A program that has just been parked is likely to go on, and would need a replay and a new process. */
const PARKED_GRACE_MS = 250;
const PATIENCE_MS = 1000;
const TURN_MS = 3000;
/** How often waiting programs look again, since the three above pass with no event. */
const RETRY_MS = 50;
/** The spare is replaced this long after it was taken, so that a command which runs one short program starts no other. */
const SPARE_DELAY_MS = 1000;

export interface Home {
  child: Child;
  id: number;
}

/** A program, as the pool sees it. */
export interface Tenant {
  readonly scope: string;
  readonly depth: number;
  readonly alone: boolean;
  readonly memoryMb: number;
  /** Set while it is parked. Calling it releases the tenant. */
  drop?: () => void;
}

interface Lease {
  child: Child;
  scope: string;
  tenants: Map<Tenant, number>;
  /** `alone` admits nobody else. `nested` is beyond `MAX_PROCESSES`. */
  use: 'shared' | 'alone' | 'nested';
  since: number;
  lastUsed: number;
}

export class Pool {
  readonly #launcher: Launcher;
  /** Every child that has not yet exited. */
  readonly #children = new Set<Child>();
  /** Oldest first. */
  readonly #leases = new Map<Child, Lease>();
  readonly #homes = new Map<Tenant, Lease>();
  readonly #waiting = new Map<Tenant, { since: number; settle: (home: Home) => void }>();
  readonly #sweep = setInterval(() => this.#retireIdle(), IDLE_MS / 2).unref();
  /** Has never held a program. */
  #spare: Child | undefined;
  #refill: NodeJS.Timeout | undefined;
  #retry: NodeJS.Timeout | undefined;
  #lastIsolate = 0;
  #closed = false;

  constructor(launcher: Launcher) {
    this.#launcher = launcher;
  }

  /** Any living child, started if there is none. */
  warm(): Child {
    return this.#living()[0] ?? (this.#spare = this.#spawn());
  }

  /** Never settles if the tenant is released first. */
  place(tenant: Tenant): Promise<Home> {
    return new Promise((settle) => {
      this.#waiting.set(tenant, { since: performance.now(), settle });
      this.#serve();
    });
  }

  /** Notes that a tenant has just run. */
  touch(tenant: Tenant): void {
    const lease = this.#homes.get(tenant);
    if (lease) lease.lastUsed = performance.now();
  }

  release(tenant: Tenant): void {
    this.#waiting.delete(tenant);
    const lease = this.#homes.get(tenant);
    if (!lease) return;
    const { child, tenants, use } = lease;
    const id = tenants.get(tenant)!;
    this.touch(tenant);
    this.#homes.delete(tenant);
    tenants.delete(tenant);
    if (use !== 'shared' && tenants.size === 0) child.kill({ why: 'closed', detail: 'its program is over' });
    child.evict(id);
    // Later, because this may be a drop in the midst of serving.
    if (this.#waiting.size > 0) queueMicrotask(() => this.#serve());
  }

  stats(): { processes: number; isolates: number } {
    const living = this.#living();
    return { processes: living.length, isolates: living.reduce((sum, child) => sum + child.residents.size, 0) };
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#sweep);
    clearTimeout(this.#refill);
    for (const child of this.#children) child.kill({ why: 'closed', detail: 'the sandbox was closed' });
    this.#serve();
    await Promise.all([...this.#children].map((child) => child.gone()));
  }

  #living(): Child[] {
    return [...this.#children].filter((child) => !child.death);
  }

  #leased(): Lease[] {
    return [...this.#leases.values()].filter(({ child }) => !child.death);
  }

  #serve(): void {
    const now = performance.now();
    let pressed = false;
    for (const [tenant, { since, settle }] of this.#waiting) {
      const lease = this.#find(tenant, pressed, now - since > PATIENCE_MS);
      if (!lease) {
        pressed ||= now - since > PATIENCE_MS;
        continue;
      }
      const id = ++this.#lastIsolate;
      this.#waiting.delete(tenant);
      this.#homes.set(tenant, lease);
      lease.tenants.set(tenant, id);
      lease.child.admit(id, tenant.memoryMb);
      settle({ child: lease.child, id });
    }
    clearTimeout(this.#retry);
    if (this.#waiting.size > 0) this.#retry = setTimeout(() => this.#serve(), RETRY_MS);
  }

  /** `pressed` says that an earlier program has waited long, and `overdue` that this one has. */
  #find(tenant: Tenant, pressed: boolean, overdue: boolean): Lease | undefined {
    const { scope, depth, alone } = tenant;
    const leases = this.#leased();
    const own = leases.filter((lease) => lease.scope === scope);
    const mayHoldCaller = ({ tenants }: Lease): boolean => tenants.keys().some((other) => other.depth < depth);
    const admits = (lease: Lease): boolean =>
      lease.use !== 'alone' && (mayHoldCaller(lease) || (lease.use === 'shared' && !(pressed && hadTurn(lease))));
    const open = alone ? [] : own.filter(admits);
    const [emptiest] = open.filter(({ child }) => !child.blocked).sort((a, b) => a.tenants.size - b.tenants.size);
    const crowded = leases.filter(({ tenants }) => tenants.size > 0).length >= PARALLEL;
    if (emptiest && (emptiest.tenants.size === 0 || crowded || leases.length >= MAX_PROCESSES)) return emptiest;

    if (this.#makeRoom(overdue)) {
      // A process that is started because the scope's others are blocked never blocks, so there is no need of another.
      return this.#lease(scope, alone ? 'alone' : 'shared', open.length === 0 || !crowded);
    }
    if (own.some(mayHoldCaller) && this.#leased().length < MAX_PROCESSES + depth) {
      return this.#lease(scope, alone ? 'alone' : 'nested', true);
    }
    for (const { child } of open) child.onUnblocked = (): void => this.#serve();
    return undefined;
  }

  /** Ends processes that run no program, empty ones first, until there is room for another. Tells whether there is. */
  #makeRoom(overdue: boolean): boolean {
    const leases = this.#leased();
    if (leases.length < MAX_PROCESSES) return true;
    const isFree = (lease: Lease): boolean =>
      lease.tenants.size === 0 ||
      (lease.tenants.keys().every(({ drop }) => drop) &&
        (performance.now() - lease.lastUsed > PARKED_GRACE_MS || (overdue && hadTurn(lease))));
    const [free] = leases
      .filter(isFree)
      .sort((a, b) => Math.sign(a.tenants.size) - Math.sign(b.tenants.size) || a.lastUsed - b.lastUsed);
    if (!free) return false;
    free.child.kill({ why: 'closed', detail: 'another program needed its place' });
    for (const { drop } of free.tenants.keys()) drop?.();
    return this.#makeRoom(overdue);
  }

  #lease(scope: string, use: Lease['use'], mayInline: boolean): Lease {
    const child = this.#spare && !this.#spare.death ? this.#spare : this.#spawn();
    this.#spare = undefined;
    if (!this.#closed) this.#refill ??= setTimeout(() => this.#replaceSpare(), SPARE_DELAY_MS).unref();
    child.mayInline = mayInline;
    const now = performance.now();
    const lease: Lease = { child, scope, use, tenants: new Map(), since: now, lastUsed: now };
    this.#leases.set(child, lease);
    return lease;
  }

  #replaceSpare(): void {
    this.#refill = undefined;
    if (this.#spare && !this.#spare.death) return;
    if (this.#leased().length < MAX_PROCESSES) this.#spare = this.#spawn();
  }

  #spawn(): Child {
    // The dying go first, so that the bound also holds for what the system sees.
    const dying = [...this.#children].filter((child) => child.death).map((child) => child.gone());
    const child = new Child(
      Promise.all(dying).then(() => (this.#closed ? Promise.reject(new Error('closed')) : this.#launcher.launch())),
    );
    if (this.#closed) child.kill({ why: 'closed', detail: 'the sandbox was closed' });
    this.#children.add(child);
    void child.gone().then(() => {
      this.#children.delete(child);
      this.#leases.delete(child);
    });
    return child;
  }

  #retireIdle(): void {
    const idle = this.#leased().filter(({ tenants }) => tenants.size === 0);
    idle.sort((a, b) => b.lastUsed - a.lastUsed);
    const stale = idle.slice(1).filter(({ lastUsed }) => performance.now() - lastUsed > IDLE_MS);
    for (const { child } of stale) child.kill({ why: 'closed', detail: 'it was idle' });
    if (stale.length > 0) this.#replaceSpare();
  }
}

function hadTurn({ since }: Lease): boolean {
  return performance.now() - since > TURN_MS;
}
