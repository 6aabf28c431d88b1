/** Whether a call is a line of a plan. The real run and a later rehearsal ask this alike. */
import type { Failed } from '../domain/call.ts';
import { isSamePath, mapLeaves, putAt, valueAt } from '../domain/paths.ts';
import { sentence } from '../domain/text.ts';
import { encodeValue, type Path, type Wire } from '../domain/wire.ts';
import { digest, digestOfValue } from '../store/hash.ts';
import type { PlanRecord, StoredLine } from '../store/plans.ts';

/** The result of the line at `seq`, or `undefined` if it has none. */
export type ResultOf = (seq: number) => Promise<unknown>;

/** Equal for calls that differ only at the places of `mask`. */
export function hashOf(tool: string, args: unknown, mask: Path[]): string {
  return digest(tool, mask, hashOfValue(mask.reduce((value, path) => putAt(value, path, null), args)));
}

/** The hashes that a line of this plan may have, if it is this call. */
export function hashesOf({ masks }: PlanRecord, tool: string, args: unknown): string[] {
  const all = Object.hasOwn(masks, tool) ? masks[tool]! : [];
  const fitting = all.filter((mask) => mask.every((path) => valueAt(args, path) !== undefined));
  return fitting.map((mask) => hashOf(tool, args, mask));
}

export function hashOfValue(value: unknown): string {
  return digestOfValue(encodeValue(value));
}

/**
 * For a call that has the line's hash: whether each place that the line leaves open holds the earlier result, unchanged.
 * What was worked out from one must be as it was in the rehearsal, unless `loosely`.
 */
export async function fits(line: StoredLine, args: unknown, resultOf: ResultOf, loosely = false): Promise<boolean> {
  for (const { path, seq, from, rehearsed } of line.references) {
    if (!from && loosely) continue;
    const expected = from ? valueAt(await resultOf(seq), from) : rehearsed;
    if (expected === undefined || hashOfValue(expected) !== hashOfValue(valueAt(args, path))) return false;
  }
  return true;
}

/** The places of what a line sends that come from earlier results. */
export function openPlaces({ references, edit }: Pick<StoredLine, 'references' | 'edit'>): Path[] {
  return references
    .map(({ path }) => path)
    .filter((path) => edit?.keeps.some((kept) => isSamePath(kept, path)) ?? true);
}

/** A line's edit, with the earlier results that this call passes on. */
export function editFor({ edit }: Pick<StoredLine, 'edit'>, args: unknown): Wire | undefined {
  return edit && encodeValue(edit.keeps.reduce((value, path) => putAt(value, path, valueAt(args, path)), edit.args));
}

/**
 * The reasons that a yes to the line covers, for this call. A hint may name the real id where it named a made-up one,
 * but a yes to one amount is no yes to another.
 */
export function coveredBy({ grounds, references }: StoredLine, args: unknown): Set<string> {
  let filled = grounds;
  for (const { path, rehearsed } of references) {
    mapLeaves(rehearsed, (made, within) => {
      const real = valueAt(args, [...path, ...within]);
      if (typeof made !== 'string' || made === '' || typeof real !== 'string') return;
      filled = filled.map((ground) => ground.replaceAll(made, () => real));
    });
  }
  return new Set([...grounds, ...filled]);
}

export function struckOut({ tool, struck }: StoredLine): Failed {
  const { by, note } = struck!;
  const why = note === undefined ? '.' : `: ${sentence(note)}`;
  const message = `${tool} was struck from the plan${by === undefined ? '' : ` by ${by}`}${why}`;
  return { status: 'failed', error: { code: 'denied', message }, struck: true };
}
