/** A program's journal: a chain of immutable blobs, whose head only workflow history holds. This is a stored format. */
import { createHash } from 'node:crypto';
import type { CallSite } from '../domain/call.ts';
import type { Failure } from '../domain/errors.ts';
import type { Payload } from '../domain/json.ts';
import type { Limits } from '../domain/limits.ts';
import { sizeOf, type Wire } from '../domain/wire.ts';
import type { Bundle, Delivery, GuestRequest } from '../sandbox/types.ts';
import type { Blobs } from '../store/blobs.ts';
import type { Store } from '../store/store.ts';
import type { Clock } from './clock.ts';

/** All that decides how a program begins. Replay uses this, and never the config or the catalog. */
export interface Origin {
  bundle: Bundle;
  input: Wire;
  now: number;
  seed: string;
  limits: Limits;
  caller: CallSite;
}

/** One delivery. A value that is already a blob is named, not copied. */
interface Entry {
  id: number;
  now: number;
  value?: Wire;
  blob?: string;
  /** A `Failure`, as JSON. */
  error?: string;
  /** With an error: the highest id that the program had asked for. A later one may be its answer to this. */
  asked?: number;
}

export interface Segment {
  previous?: string;
  /** Only in the first. Each part of the bundle is a blob. */
  origin?: Omit<Origin, 'bundle' | 'input'> & { bundle: Record<string, string>; input: string };
  entries: Entry[];
  /** The calls that were handed to the workflow. */
  handed: number[];
  /** For each timer that was set while the program's clock was behind the real one: by how much. */
  lags?: Record<string, number>;
  /** Of the requests that the program made, which replay must make again. Absent in one that a resume has cut short. */
  digest?: string;
  /** Here another run took the program over, at this time. */
  resumedAt?: number;
  /** Against `limits.wallTime`, since the start. */
  activeMs: number;
}

/** The origin, and the hashes of the segments in order. They are read again one at a time, as they may be large. */
export async function loadJournal(blobs: Blobs, head: string): Promise<{ origin: Origin; hashes: string[] }> {
  const hashes = [head];
  let segment = await blobs.getRecord<Segment>(head);
  while (segment.previous !== undefined) {
    hashes.push(segment.previous);
    segment = await blobs.getRecord<Segment>(segment.previous);
  }
  const stored = segment.origin!;
  const bundle: Bundle = {};
  for (const [part, hash] of Object.entries(stored.bundle))
    bundle[part] = new TextDecoder().decode(await blobs.get(hash));
  return { origin: { ...stored, bundle, input: await blobs.getRecord<Wire>(stored.input) }, hashes: hashes.reverse() };
}

export async function deliveryOf(blobs: Blobs, { id, now, value, blob, error }: Entry): Promise<Delivery> {
  if (error !== undefined) return { id, now, error: JSON.parse(error) as Failure };
  return { id, now, value: blob === undefined ? value : await blobs.getRecord<Wire>(blob) };
}

/** What an entry costs in a segment, besides its value. */
const ENTRY_BYTES = 40;

/** The end of a journal: its head, and the segment that is being written. */
export class Journal {
  head: string | undefined;
  /** The size of what is not yet stored. */
  unsavedBytes = 0;
  #unsaved: Pick<Segment, 'entries' | 'handed' | 'lags'> = { entries: [], handed: [] };
  #requests = createHash('sha256');
  #asked = 0;

  /** `stored` is the value as the workflow holds it. */
  addDelivery({ id, now, value, error }: Delivery, stored?: Payload): void {
    const content = error
      ? { error: JSON.stringify(error), asked: this.#asked }
      : stored && 'blob' in stored
        ? { blob: stored.blob }
        : value && { value };
    const entry: Entry = { id, now, ...content };
    this.#unsaved.entries.push(entry);
    this.unsavedBytes += ENTRY_BYTES + (entry.value ? sizeOf(entry.value) : 0);
  }

  /** What is not yet stored. A rehearsal stores none. */
  unsavedDeliveries(blobs: Blobs): Promise<Delivery[]> {
    return Promise.all(this.#unsaved.entries.map((entry) => deliveryOf(blobs, entry)));
  }

  discard(): void {
    this.#unsaved = { entries: [], handed: [] };
    this.unsavedBytes = 0;
  }

  addHandover(id: number): void {
    this.#unsaved.handed.push(id);
  }

  addLag(id: number, lag: number): void {
    (this.#unsaved.lags ??= {})[id] = lag;
  }

  addRequest(request: GuestRequest): void {
    this.#asked = Math.max(this.#asked, request.id);
    if (request.kind !== 'call') {
      this.#requests.update(`${request.kind} ${request.id} ${'at' in request ? request.at : ''}\n`);
      return;
    }
    this.#requests.update(`call ${request.id} ${request.tool} ${request.args.json}\n`);
    for (const { data } of request.args.binaries ?? []) this.#requests.update(data);
  }

  /** Of the requests since it was last taken. */
  takeDigest(): string {
    const digest = this.#requests.digest('hex');
    this.#requests = createHash('sha256');
    return digest;
  }

  /** Stores what is new, and gives the head. */
  async save(
    { blobs, clocks }: Pick<Store, 'blobs' | 'clocks'>,
    owner: string,
    { origin, activeMs, clock }: { origin: Origin; activeMs: number; clock: Clock },
  ): Promise<string> {
    const { entries, handed } = this.#unsaved;
    if (this.head !== undefined && entries.length + handed.length === 0) return this.head;
    const link =
      this.head === undefined ? { origin: await storeOrigin(blobs, origin, owner) } : { previous: this.head };
    const segment: Segment = { ...link, ...this.#unsaved, digest: this.takeDigest(), activeMs };
    this.head = await blobs.putRecord(segment, owner, clock.saving(clocks, owner));
    this.discard();
    return this.head;
  }
}

async function storeOrigin(blobs: Blobs, origin: Origin, owner: string): Promise<Segment['origin']> {
  const bundle: Record<string, string> = {};
  for (const [part, code] of Object.entries(origin.bundle)) bundle[part] = await blobs.put(Buffer.from(code), owner);
  return { ...origin, bundle, input: await blobs.putRecord(origin.input, owner) };
}
