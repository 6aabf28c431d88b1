/** A program's journal: a chain of immutable blobs, whose head only workflow history holds. This is a stored format. */
import type { Caller } from '../domain/call.ts';
import type { Failure } from '../domain/errors.ts';
import type { Payload } from '../domain/json.ts';
import type { Limits } from '../domain/limits.ts';
import type { Wire } from '../domain/wire.ts';
import type { Bundle, Delivery } from '../sandbox/types.ts';
import type { Blobs } from '../store/blobs.ts';

/** All that decides how a program begins. Replay uses this, and never the config or the catalog. */
export interface Origin {
  bundle: Bundle;
  input: Wire;
  now: number;
  seed: string;
  limits: Limits;
  caller: Caller;
}

/** One delivery. A value that is already a blob is named, not copied. */
export interface Entry {
  id: number;
  now: number;
  value?: Wire;
  blob?: string;
  /** A `Failure`, as JSON. */
  error?: string;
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
  /** Of the requests that the program made, which replay must make again. */
  digest: string;
  /** Against `limits.wallTime`, since the start. */
  activeMs: number;
}

export async function storeOrigin(blobs: Blobs, origin: Origin, owner: string): Promise<Segment['origin']> {
  const bundle: Record<string, string> = {};
  for (const [part, code] of Object.entries(origin.bundle)) bundle[part] = await blobs.put(Buffer.from(code), owner);
  return { ...origin, bundle, input: await blobs.putRecord(origin.input, owner) };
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

export function entryOf({ id, now, value, error }: Delivery, stored?: Payload): Entry {
  if (error) return { id, now, error: JSON.stringify(error) };
  return stored && 'blob' in stored ? { id, now, blob: stored.blob } : { id, now, value };
}

export async function deliveryOf(blobs: Blobs, { id, now, value, blob, error }: Entry): Promise<Delivery> {
  if (error !== undefined) return { id, now, error: JSON.parse(error) as Failure };
  return { id, now, value: blob === undefined ? value : await blobs.getRecord<Wire>(blob) };
}
