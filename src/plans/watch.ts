/** The two kinds of read that a rehearsal must not make: one with a made-up value, and one that waits for a write. */
import type { Call } from '../domain/call.ts';
import { leavesOf, mapLeaves } from '../domain/paths.ts';
import { decodeValue, type Wire } from '../domain/wire.ts';
import { digest } from '../store/hash.ts';
import { holdsStandIn } from './stand-in.ts';
import type { Tracer } from './tracing.ts';

/** Of the latest made-up texts, so many are looked for inside longer ones. */
const RECENT_TEXTS = 50;
const MIN_TEXT_CHARS = 3;
/** Each replays the rehearsal so far. Past this many, a suspicion is taken for the truth. */
const MAX_TRACES = 50;
/** An argument that has so often held an equal value by chance, as a row's number does, is the program's own. */
const MAX_CHANCES = 3;

export class MadeUpValues {
  readonly #tracer: Tracer;
  readonly #values = new Set<unknown>();
  readonly #recent = new Set<string>();
  /** For each argument of a tool, the values that it has been found to take from elsewhere. */
  readonly #cleared = new Map<string, Set<unknown>>();
  #traces = 0;
  /** A result had no known shape, so any field of it was `undefined`. */
  #hasShapeless = false;

  constructor(tracer: Tracer) {
    this.#tracer = tracer;
  }

  /** What a result repeats of its own call's arguments is real. */
  add(result: unknown, args: unknown, isShapeless: boolean): void {
    this.#hasShapeless ||= isShapeless;
    const given = new Set(leavesOf(args));
    for (const leaf of leavesOf(result)) {
      if (given.has(leaf) || (typeof leaf !== 'string' && typeof leaf !== 'number')) continue;
      this.#values.add(leaf);
      if (String(leaf).length >= MIN_TEXT_CHARS) this.#recent.add(String(leaf));
      if (this.#recent.size > RECENT_TEXTS) this.#recent.delete(this.#recent.values().next().value!);
    }
  }

  mayBeIn(call: Call<Wire>): boolean {
    return holdsStandIn(call.args.json) || this.#suspectsIn(call).length > 0;
  }

  async areIn(call: Call<Wire>): Promise<boolean> {
    const { path, args } = call;
    if (holdsStandIn(args.json) || (this.#hasShapeless && (args.lossy || args.json.includes('undefined')))) return true;
    const suspects = this.#suspectsIn(call);
    if (suspects.length === 0) return false;
    if (++this.#traces > MAX_TRACES || (await this.#tracer.references()).has(path)) return true;
    for (const [place, value] of suspects) this.#cleared.set(place, (this.#cleared.get(place) ?? new Set()).add(value));
    return false;
  }

  #suspectsIn({ tool, args }: Call<Wire>): [place: string, value: unknown][] {
    const suspects: [string, unknown][] = [];
    if (this.#values.size === 0) return suspects;
    mapLeaves(decodeValue(args), (leaf, path) => {
      const inside = typeof leaf === 'string' ? [...this.#recent].filter((text) => leaf.includes(text)) : [];
      const place = [tool, typeof leaf, ...path.filter((key) => typeof key === 'string')].join('.');
      const cleared = this.#cleared.get(place) ?? new Set();
      for (const value of this.#values.has(leaf) ? [leaf] : inside) {
        if (cleared.size < MAX_CHANCES && !cleared.has(value)) suspects.push([place, value]);
      }
    });
    return suspects;
  }
}

/** With nothing new between them: the same read after so many skipped sleeps, or so many repeats in all. */
const MAX_POLLS = 10;
const MAX_REPEATS = 1000;

/** Sleeps are skipped and writes are not made, so a loop that waits for something would flood its service for ever. */
export class Polling {
  readonly #seen = new Set<string>();
  #polls = 0;
  #repeats = 0;
  #skippedMs = 0;

  noteProgress(): void {
    this.#polls = this.#repeats = 0;
  }

  isAt({ tool, args }: Call<Wire>, skippedMs: number): boolean {
    const read = digest(tool, args.json);
    if (skippedMs !== this.#skippedMs) this.#polls++;
    this.#skippedMs = skippedMs;
    this.#repeats++;
    if (!this.#seen.has(read)) this.noteProgress();
    this.#seen.add(read);
    return this.#polls > MAX_POLLS || this.#repeats > MAX_REPEATS;
  }
}
