/** What is left of the plan that a rehearsal replaces. A call that is one of its lines keeps its strike, edit and value. */
import { callKeyOf } from '../calls/call.ts';
import type { PlanLines } from '../calls/lines.ts';
import { fits, hashesOf } from '../calls/matching.ts';
import type { Answered } from '../domain/approval.ts';
import type { Call } from '../domain/call.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { isSamePath, mapLeaves, putAt, valueAt } from '../domain/paths.ts';
import { knownAfter, type PlanLine } from '../domain/plan.ts';
import { clip } from '../domain/text.ts';
import { decodeValue, formatPath, type Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { showLine } from '../runs/plans.ts';
import type { Blobs } from '../store/blobs.ts';
import type { LineState, PlanRecord } from '../store/plans.ts';

export interface Carried {
  line: LineState;
  /** Otherwise an argument that is worked out from an earlier result is not what it was. */
  isExact: boolean;
  /** The edit has just been made, and is yet to be parsed. */
  isNewEdit: boolean;
}

/** A struck or edited line. It `isLost` when no call has come to it, in the real run or in this rehearsal. */
export interface Changed {
  line: LineState;
  shown: PlanLine;
  isLost: boolean;
}

/** So many lines that are alike are tried for one call. Calls come nearly in the order of their lines. */
const MAX_CANDIDATES = 200;
const PLACEHOLDER = /known after line \d/i;

export class EarlierPlan {
  readonly id: string;
  readonly record: PlanRecord;
  readonly #lines: LineState[];
  readonly #planLines: PlanLines;
  /** By hash, and for a line that a call has taken but not made, by that call's key. */
  readonly #left: Map<string, LineState[]>;
  readonly #results = new Map<number, unknown>();
  readonly #taken = new Set<LineState>();
  readonly #newEdits = new Set<LineState>();

  constructor(id: string, record: PlanRecord, lines: LineState[], planLines: PlanLines) {
    this.id = id;
    this.record = record;
    this.#lines = lines;
    this.#planLines = planLines;
    this.#left = Map.groupBy(lines, ({ usedBy, hash }) => usedBy ?? hash);
  }

  get first(): LineState {
    return this.#lines[0]!;
  }

  /** Whether the rehearsal has met every line that is to be made. */
  get isExhausted(): boolean {
    return [...this.#left.values()].every((lines) => lines.every(({ struck }) => struck));
  }

  /** Whether a struck or edited line is still to come. */
  get hasChangesLeft(): boolean {
    return this.#lines.some(({ struck, edit, usedBy }) => (struck ?? edit) && usedBy === undefined);
  }

  async changed(blobs: Blobs): Promise<Changed[]> {
    const found: Changed[] = [];
    for (const line of this.#lines.filter(({ struck, edit }) => struck ?? edit)) {
      const isLost = line.usedBy === undefined && !this.#taken.has(line);
      found.push({ line, shown: await showLine(blobs, line, this.#lines), isLost });
    }
    return found;
  }

  /** Throws `invalid_input`. */
  change({ strike = [], edits = {}, by, note }: Answered<'plan'>): void {
    const struck = new Set(strike);
    for (const line of this.#lines.filter((each) => each.line !== undefined)) {
      if (struck.has(line.line!)) line.struck = { by, note };
      let args = edits[line.line!];
      if (!args) continue;
      const kept = line.references.filter(
        ({ path, seq }) => valueAt(args, path) === knownAfter(this.#lines[seq]!.line!),
      );
      mapLeaves(args, (leaf, place) => {
        if (typeof leaf !== 'string' || !PLACEHOLDER.test(leaf) || kept.some(({ path }) => isSamePath(path, place)))
          return;
        throw new ToolwrightError(
          'invalid_input',
          `Line ${line.line}: ${formatPath(place)} would be sent as the words "${clip(leaf, 100)}". They stand for a result only where the plan shows them. Put them back there, or give a value.`,
        );
      });
      for (const { path, rehearsed } of kept) args = putAt(args, path, rehearsed);
      line.edit = { args, keeps: kept.map(({ path }) => path), by };
      this.#newEdits.add(line);
    }
  }

  async take(run: ActiveRun, call: Call<Wire>): Promise<Carried | undefined> {
    const args = decodeValue(call.args);
    const hashes = hashesOf(this.record, call.tool, args);
    const groups = [callKeyOf({ run, call }), ...hashes].map((key) => this.#left.get(key) ?? []);
    const candidates = groups.flatMap((lines) => lines.slice(0, MAX_CANDIDATES)).sort((a, b) => a.seq - b.seq);
    const resultOf = async (seq: number): Promise<unknown> => {
      if (!this.#results.has(seq)) this.#results.set(seq, await this.#planLines.resultOf(this.id, seq));
      return this.#results.get(seq);
    };

    for (const line of candidates) {
      if (!(await fits(line, args, resultOf, true))) continue;
      const group = this.#left.get(line.usedBy ?? line.hash)!;
      this.#taken.add(line);
      group.splice(group.indexOf(line), 1);
      return { line, isExact: await fits(line, args, resultOf), isNewEdit: this.#newEdits.has(line) };
    }
    return undefined;
  }

  /** What this rehearsal has told the call that took `line`. */
  told(line: LineState, result: unknown): void {
    this.#results.set(line.seq, result);
  }
}
