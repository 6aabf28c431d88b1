/** An isolate, with what its program is waiting for and what it has been given since its journal was last stored. */
import { createHash } from 'node:crypto';
import { sizeOf } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Delivery, GuestRequest, Isolate, ProgramEnd } from '../sandbox/types.ts';
import type { Blobs } from '../store/blobs.ts';
import type { Store } from '../store/store.ts';
import { Clock, START } from './clock.ts';
import { deliveryOf, loadJournal, storeOrigin, type Entry, type Origin, type Segment } from './journal.ts';
import { Timers } from './timers.ts';

export type CallRequest = Extract<GuestRequest, { kind: 'call' }>;

const DIVERGED =
  'The program did not repeat itself when it was replayed from its journal, so it was stopped before it could do ' +
  'anything new. This can follow a change of Node version while it waited.';

/** What an entry costs in a segment, besides its value. */
const ENTRY_BYTES = 40;

export class Instance {
  readonly origin: Origin;
  readonly logs: string[] = [];
  readonly timers = new Timers();
  /** Asked for and not yet answered. */
  readonly calls = new Map<number, CallRequest>();
  /** Those of them that are with the workflow. */
  readonly handed = new Set<number>();
  end: ProgramEnd | undefined;
  readonly clock: Clock;
  activeMs = 0;
  head: string | undefined;
  /** The size of what is not yet in the journal. */
  unsavedBytes = 0;
  readonly isolate: Isolate;
  #unsaved: Pick<Segment, 'entries' | 'handed' | 'lags'> = { entries: [], handed: [] };
  readonly #everHanded = new Set<number>();
  #requests = createHash('sha256');

  /** With no `now`, the program is new. Its clock starts when it has a process, or the wait would use up its deadlines. */
  constructor({ runtime, record }: ActiveRun, origin: Origin | Omit<Origin, 'now'>, clock: Clock, alone: boolean) {
    const { bundle, input, seed, limits, caller } = origin;
    this.origin = { now: 0, ...origin };
    this.clock = clock;
    clock.now = this.origin.now;
    const now = 'now' in origin ? origin.now : (): number => (this.origin.now = clock.read(START, Date.now()));
    const placement = { scope: record.scope, depth: caller.made?.depth, alone };
    this.isolate = runtime.sandbox.open(bundle, { ...placement, input, now, seed, limits });
  }

  /** Brings a program back to where its journal ends. */
  static async replay(run: ActiveRun, head: string, alone: boolean): Promise<Instance> {
    const { blobs, clocks } = run.store;
    const { origin, hashes } = await loadJournal(blobs, head);
    const instance = new Instance(run, origin, await Clock.recall(clocks, run.execution, origin), alone);
    try {
      for (const hash of hashes) {
        run.delivery.signal.throwIfAborted();
        if (!instance.end) await instance.#replay(blobs, hash);
      }
      return instance;
    } catch (error) {
      instance.dispose();
      throw error;
    }
  }

  /** What work it left undone, if it has returned with any. */
  get unfinished(): string | undefined {
    return this.end?.status === 'returned' ? this.end.unfinished : undefined;
  }

  /** The calls that went to the workflow, as every write does, and whose results it never got or never looked at. */
  get unanswered(): number[] {
    const givenUp = new Set(this.end?.status === 'returned' ? this.end.givenUp : []);
    return [...this.handed.union(givenUp.intersection(this.#everHanded))];
  }

  get hasUnsaved(): boolean {
    return this.head === undefined || this.#unsaved.entries.length + this.#unsaved.handed.length > 0;
  }

  /** Delivers, and gives the calls that the program then made. `entries` are the deliveries as the journal keeps them. */
  step(deliveries: Delivery[], entries: Entry[]): Promise<CallRequest[]> {
    for (const entry of entries) {
      this.#unsaved.entries.push(entry);
      this.unsavedBytes += ENTRY_BYTES + (entry.value ? sizeOf(entry.value) : 0);
    }
    return this.#deliver(deliveries);
  }

  hand(id: number): void {
    this.handed.add(id);
    this.#everHanded.add(id);
    this.#unsaved.handed.push(id);
  }

  /** Stores what is new, and gives the journal's head. */
  async save({ blobs, clocks }: Store, owner: string): Promise<string> {
    if (!this.hasUnsaved) return this.head!;
    const link =
      this.head === undefined ? { origin: await storeOrigin(blobs, this.origin, owner) } : { previous: this.head };
    const segment: Segment = { ...link, ...this.#unsaved, digest: this.#takeDigest(), activeMs: this.activeMs };
    this.head = await blobs.putRecord(segment, owner, this.clock.saving(clocks, owner));
    this.#unsaved = { entries: [], handed: [] };
    this.unsavedBytes = 0;
    return this.head;
  }

  dispose(): void {
    this.isolate.dispose();
  }

  async #replay(blobs: Blobs, hash: string): Promise<void> {
    const { entries, handed, digest, activeMs, lags = {} } = await blobs.getRecord<Segment>(hash);
    const deliveries = [];
    for (const entry of entries) deliveries.push(await deliveryOf(blobs, entry));
    await this.#deliver(deliveries, lags);
    const hitLimit = this.end?.status === 'failed' && this.end.error.code === 'limit_exceeded';
    if (!hitLimit && (this.end || this.#takeDigest() !== digest)) {
      this.end = { status: 'failed', error: { code: 'program_error', message: DIVERGED } };
    }
    // Which calls began is not known past this point, so none may be reported as never begun.
    if (this.end) this.calls.clear();
    for (const id of handed) {
      this.#everHanded.add(id);
      if (this.calls.has(id)) this.handed.add(id);
    }
    this.head = hash;
    this.activeMs = activeMs;
  }

  /** `replayed` is given in replay, with the lags of the timers that the deliveries lead to. */
  async #deliver(deliveries: Delivery[], replayed?: Segment['lags']): Promise<CallRequest[]> {
    const { requests, logs, end } = await this.isolate.step(deliveries, { replay: replayed !== undefined });
    const calls: CallRequest[] = [];
    for (const request of requests) {
      this.#note(request);
      if (request.kind === 'timer') this.#setTimer(request, replayed);
      else if (request.kind === 'clear-timer') this.timers.remove(request.id);
      else {
        this.calls.set(request.id, request);
        calls.push(request);
      }
    }
    // After the requests, because in replay one step holds both a call and its answer.
    for (const { id, now } of deliveries) {
      this.calls.delete(id);
      this.handed.delete(id);
      this.timers.remove(id);
      this.clock.now = now;
    }
    for (const line of logs) this.logs.push(line);
    this.end = end;
    return calls;
  }

  #setTimer({ id, at }: { id: number; at: number }, replayed: Segment['lags']): void {
    const lag = replayed ? (replayed[id] ?? 0) : this.clock.lag;
    if (lag > 0 && !replayed) (this.#unsaved.lags ??= {})[id] = lag;
    this.timers.add({ id, at: at + lag, lag });
  }

  #note(request: GuestRequest): void {
    if (request.kind !== 'call') {
      this.#requests.update(`${request.kind} ${request.id} ${'at' in request ? request.at : ''}\n`);
      return;
    }
    this.#requests.update(`call ${request.id} ${request.tool} ${request.args.json}\n`);
    for (const { data } of request.args.binaries ?? []) this.#requests.update(data);
  }

  #takeDigest(): string {
    const digest = this.#requests.digest('hex');
    this.#requests = createHash('sha256');
    return digest;
  }
}
