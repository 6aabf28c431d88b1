/**
 * Which arguments come from made-up results. An equal value proves nothing: 360 may be a simulated total, or the next
 * invoice. So the rehearsal is replayed with those results altered, and what changes came from them.
 *
 * A slip here cannot let a write through that was not shown: a place that is missed is shown with its made-up value,
 * and the real call then matches no line.
 */
import { hashOfValue } from '../calls/matching.ts';
import { differences } from '../calls/snapshot.ts';
import type { Json } from '../domain/json.ts';
import { isSamePath, mapLeaves, valueAt } from '../domain/paths.ts';
import { decodeValue, encodeValue, type Path, type Wire } from '../domain/wire.ts';
import type { CallRequest, Instance } from '../programs/instance.ts';
import type { Delivery } from '../sandbox/types.ts';
import type { Reference } from '../store/plans.ts';

/** One program's part in a rehearsal. */
export interface Take {
  path: string;
  /** The same program as it stood when the rehearsal met it, with this input if it had yet to start. */
  reopen(input?: Wire): Promise<Instance>;
  /** What it has been given since. `undefined` when that was too much to keep. */
  deliveries(): Promise<Delivery[] | undefined>;
  requests: Map<number, CallRequest>;
  /** The made tools that it called, by request. */
  children: Map<number, Take>;
}

/** What a line's call was told. */
export interface MadeUp {
  seq: number;
  tool: string;
  result: unknown;
  /** The part of it that is made up. */
  within: Path;
}

interface Origin {
  seq: number;
  from: Path;
  value: unknown;
}

/** One replay. `origins` is by altered value, and `calls` by path. */
interface Probe {
  isAltered(field: string): boolean;
  origins: Map<unknown, Origin>;
  marked: Origin[];
  calls: Map<string, { before: Wire; after: Wire; latest?: number }>;
  /** The last line whose result was altered. */
  latest?: number;
}

/** A program may branch on some fields. Then each is tried by itself, up to this many. */
const MAX_FIELDS = 8;
/** Invisible, so that a text still starts and reads as it did. */
const MARK = '\u2063';
const MARKED = /\u2063(\d+)\u2063/;

export class Tracer {
  readonly takes: Take[] = [];
  /** By the path of the line's call. */
  readonly madeUp = new Map<string, MadeUp>();

  /** By path, for each call so far that has any. */
  async references(): Promise<Map<string, Reference[]>> {
    const found = new Map<string, Reference[]>();
    if (this.takes.length === 0 || this.madeUp.size === 0) return found;
    const fields = new Set<string>();
    const whole = await this.#probe((field) => Boolean(fields.add(field)));
    const probes = [whole];
    for (const only of whole || fields.size < 2 ? [] : [...fields].slice(0, MAX_FIELDS)) {
      probes.push(await this.#probe((field) => field === only));
    }

    for (const probe of probes.filter((each) => each !== undefined)) {
      for (const [path, call] of probe.calls) {
        const known = found.get(path) ?? [];
        for (const reference of this.#referencesIn(probe, call)) {
          if (!known.some((other) => isSamePath(other.path, reference.path))) known.push(reference);
        }
        if (known.length > 0) found.set(path, known);
      }
    }
    return found;
  }

  /** `undefined` when the programs took another way, so that their calls cannot be compared. */
  async #probe(isAltered: Probe['isAltered']): Promise<Probe | undefined> {
    const probe: Probe = { isAltered, origins: new Map(), marked: [], calls: new Map() };
    for (const take of this.takes) if (!(await this.#replay(probe, take))) return undefined;
    return probe;
  }

  async #replay(probe: Probe, take: Take, input?: Wire): Promise<Instance | undefined> {
    const { path, children } = take;
    const expected = new Map(take.requests);
    const deliveries = await take.deliveries();
    if (!deliveries) return undefined;
    const instance = await take.reopen(input);
    const made = new Map(instance.calls);
    const unplayed = new Map(children);
    const latestAt = new Map<number, number | undefined>();
    let batch: Delivery[] = [];

    const flush = async (): Promise<void> => {
      if (!instance.end) for (const request of await instance.step(batch, {})) made.set(request.id, request);
      batch = [];
    };
    const play = async (id: number, child: Take): Promise<Instance | undefined> => {
      await flush();
      unplayed.delete(id);
      return made.has(id) ? this.#replay(probe, child, made.get(id)!.args) : undefined;
    };

    try {
      for (const delivery of deliveries) {
        const { id, value } = delivery;
        latestAt.set(id, probe.latest);
        const child = children.get(id);
        const ended = child && (await play(id, child));
        if (child && !ended) return undefined;
        const madeUp = this.madeUp.get(`${path}/${id}`);
        const other = ended?.end?.status === 'returned' ? ended.end.value : madeUp && alter(probe, madeUp);
        batch.push({ ...delivery, value: value && (other ?? value) });
      }
      await flush();
      for (const [id, child] of unplayed) if (!(await play(id, child))) return undefined;
    } finally {
      instance.isolate.dispose();
    }

    for (const [id, { tool, args: before }] of expected) {
      const again = made.get(id);
      if (again?.tool !== tool) return undefined;
      const latest = latestAt.has(id) ? latestAt.get(id) : probe.latest;
      if (again.args.json !== before.json) probe.calls.set(`${path}/${id}`, { before, after: again.args, latest });
    }
    return instance;
  }

  #referencesIn(probe: Probe, { before, after, latest }: { before: Wire; after: Wire; latest?: number }): Reference[] {
    const [args, altered] = [decodeValue(before), decodeValue(after)];
    const changed = differences({ shown: before, kinds: [] }, { shown: after, kinds: [] });
    return changed.flatMap((path): Reference[] => {
      const [value, now] = [valueAt(args, path), valueAt(altered, path)];
      const origin = probe.origins.get(now);
      if (origin && origin.value === value) return [this.#widest(args, { path, seq: origin.seq, from: origin.from })];
      const mark = MARKED.exec(JSON.stringify(now) ?? '')?.[1];
      const seq = (mark === undefined ? undefined : probe.marked[Number(mark)]?.seq) ?? latest;
      return seq === undefined || value === undefined || path.length === 0
        ? []
        : [{ path, seq, rehearsed: jsonOf(value) }];
    });
  }

  /** An object or a list that is passed on whole may have other fields or items in the real run. */
  #widest(args: unknown, { path, seq, from }: Omit<Reference, 'rehearsed'> & { from: Path }): Reference {
    const [outer, source] = [path.slice(0, -1), from.slice(0, -1)];
    const isWhole =
      outer.length > 0 &&
      from.length > 0 &&
      hashOfValue(valueAt(args, outer)) === hashOfValue(valueAt(this.#results.get(seq), source));
    if (isWhole) return this.#widest(args, { path: outer, seq, from: source });
    return { path, seq, from, rehearsed: jsonOf(valueAt(args, path)) };
  }

  readonly #results = new Map<number, unknown>();

  add(path: string, madeUp: MadeUp): void {
    this.madeUp.set(path, madeUp);
    this.#results.set(madeUp.seq, madeUp.result);
  }
}

/** Each text and number becomes one that no other has. A number moves far enough to survive rounding. */
function alter(probe: Probe, { seq, tool, result, within }: MadeUp): Wire {
  const altered = mapLeaves(result, (value, from) => {
    if ((typeof value !== 'string' && typeof value !== 'number') || !isSamePath(from.slice(0, within.length), within)) {
      return value;
    }
    if (!probe.isAltered([tool, ...from.filter((key) => typeof key === 'string')].join('.'))) return value;
    const origin = { seq, from, value };
    const serial = probe.marked.push(origin) - 1;
    const other = typeof value === 'string' ? `${value}${MARK}${serial}${MARK}` : value + 0.6 + serial * 1e-7;
    probe.origins.set(other, origin);
    probe.latest = seq;
    return other;
  });
  return encodeValue(altered);
}

function jsonOf(value: unknown): Json {
  return JSON.parse(encodeValue(value).json) as Json;
}
