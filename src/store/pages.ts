/**
 * Pages that cost the same however many rows there are. A list is read in two steps: the places of the newest rows
 * from stretches of an index, and then those rows.
 */
import { sql, type RawBuilder } from 'kysely';
import type { Db, Tables } from './tables.ts';

/** Where a row stands in its list. */
export interface Place<Id> {
  at: number;
  id: Id;
}

/** In milliseconds: from `since`, and before `until`. */
export interface Span {
  since?: number;
  until?: number;
}

export interface Window<Id> extends Span {
  after?: Place<Id>;
}

/** A table that is listed newest first, and by `id` among the rows of one moment. */
export interface Listing {
  table: keyof Tables;
  at: string;
  id: string;
  ties: 'asc' | 'desc';
  /** A stretch may hold one place twice. SQLite then reads all of the stretch. */
  repeats?: boolean;
}

/** Conditions that, together, pick one stretch of an index. */
export type Stretch = RawBuilder<unknown>[];

/** SQLite joins at most 500 selects. */
const STRETCHES_A_QUERY = 200;
const MAX_BATCH = 2000;

/** One stretch for each way to give every column one of its values. A column with `undefined` is left free. */
export function stretches(values: Record<string, unknown[] | undefined>, common: Stretch = []): Stretch[] {
  return Object.entries(values).reduce(
    (all, [column, choices]) =>
      choices
        ? all.flatMap((some) => [...new Set(choices)].map((value) => [...some, sql`${sql.ref(column)} = ${value}`]))
        : all,
    [common],
  );
}

export function oneOf<T>(value: T | T[] | undefined): T[] | undefined {
  if (value === undefined) return undefined;
  return Array.isArray(value) ? value : [value];
}

export function newestFirst<Id>({ ties }: Listing): (a: Place<Id>, b: Place<Id>) => number {
  return (a, b) => b.at - a.at || (Number(a.id > b.id) - Number(a.id < b.id)) * (ties === 'asc' ? 1 : -1);
}

/** The conditions for a row to lie in the window. */
export function within<Id>(listing: Listing, { since, until, after }: Window<Id>): Stretch {
  const [at, id] = [sql.ref(listing.at), sql.ref(listing.id)];
  const from = since === undefined ? [] : [sql`${at} >= ${since}`];
  // Given two upper bounds, SQLite might start at the looser.
  if (!after || (until !== undefined && until <= after.at))
    return until === undefined ? from : [...from, sql`${at} < ${until}`];
  if (listing.ties === 'desc') return [...from, sql`(${at}, ${id}) < (${after.at}, ${after.id})`];
  return [...from, sql`${at} <= ${after.at}`, sql`(${at} < ${after.at} or ${id} > ${after.id})`];
}

export function allOf(conditions: Stretch): RawBuilder<boolean> {
  return conditions.length === 0 ? sql`1 = 1` : sql`${sql.join(conditions, sql` and `)}`;
}

/** The first `size` places of all these stretches together. */
export async function newest<Id>(
  db: Db,
  listing: Listing,
  among: Stretch[],
  window: Window<Id>,
  size: number,
): Promise<Place<Id>[]> {
  const [at, id, ties] = [sql.ref(listing.at), sql.ref(listing.id), sql.raw(listing.ties)];
  const [bounds, limit] = [within(listing, window), sql.lit(size)];
  const distinct = sql.raw(listing.repeats ? 'distinct' : '');
  const found = new Map<Id, Place<Id>>();
  for (let from = 0; from < among.length; from += STRETCHES_A_QUERY) {
    const selects = among.slice(from, from + STRETCHES_A_QUERY).map(
      (stretch) => sql`select * from (select ${distinct} ${at} as at, ${id} as id from ${sql.table(listing.table)}
        where ${allOf([...stretch, ...bounds])} order by ${at} desc, ${id} ${ties} limit ${limit}) as stretch`,
    );
    const merged = sql<Place<Id>>`${sql.join(selects, sql` union `)} order by at desc, id ${ties} limit ${limit}`;
    for (const place of (await merged.execute(db)).rows) found.set(place.id, place);
  }
  return [...found.values()].sort(newestFirst(listing)).slice(0, size);
}

export interface Reader<Id, Row> {
  /** Gives fewer than `size` only when there are no more. */
  places(after: Place<Id> | undefined, size: number): Promise<Place<Id>[]>;
  /** Those of them that match, in order. */
  rows(places: Place<Id>[]): Promise<Row[]>;
}

/** The first `limit` rows after a place. */
export async function readPage<Id, Row>(reader: Reader<Id, Row>, limit: number, after?: Place<Id>): Promise<Row[]> {
  const rows: Row[] = [];
  for (let size = Math.min(limit, MAX_BATCH); rows.length < limit; size = Math.min(size * 4, MAX_BATCH)) {
    const places = await reader.places(after, size);
    if (places.length > 0) rows.push(...(await reader.rows(places)));
    if (places.length < size) break;
    after = places.at(-1);
  }
  return rows.slice(0, limit);
}
