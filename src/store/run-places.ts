/** Which runs may match a filter, from the indexes alone. */
import { sql } from 'kysely';
import { RUN_KINDS, type RunFilter } from '../domain/record.ts';
import type { RunStatus, Scopes } from '../domain/run.ts';
import {
  newest,
  newestFirst,
  oneOf,
  stretches,
  type Listing,
  type Place,
  type Reader,
  type Stretch,
  type Window,
} from './pages.ts';
import { wordsOf } from './search.ts';
import type { Db } from './tables.ts';

export type RunQuery = Omit<RunFilter, keyof Window<string>> & Window<string>;

const RUNS: Listing = { table: 'runs', at: 'started_at', id: 'execution', ties: 'asc' };
const WORDS: Listing = { ...RUNS, table: 'run_words' };
const STORED_STATUSES: RunStatus[] = ['running', 'completed', 'failed', 'cancelled'];

/** The rest of a search's words only sift what these find. */
const MAX_WORDS_LOOKED_UP = 6;
/** A beginning of more words than this has its entries sorted, where otherwise each word's are read in order. */
const MAX_COMPLETIONS = 8;
/** Sorting this many entries costs about as much as looking at one run. */
const ENTRIES_A_RUN = 20;

/**
 * What must each be found in a run's `words`. Between spaces, `inv-20` is one phrase: the word `inv`, and then a word
 * that begins with `20`.
 */
export function phrasesOf(search = ''): string[][] {
  return search
    .split(/\s+/)
    .map(wordsOf)
    .filter((words) => words.length > 0);
}

/** Gives nothing when it would cost more than to look at `size` runs. */
type Source = (window: Window<string>, size: number) => Promise<Place<string>[] | undefined>;

/** Every source holds all the matches, so each batch comes from the one that is sparsest just there. */
export async function placesOfRuns(db: Db, query: RunQuery): Promise<Reader<string, never>['places']> {
  const { since, until, scope, status, kind, startedBy, search = '' } = query;
  const phrases = phrasesOf(search);
  if (phrases.length === 0 && search.trim() !== '') return async () => [];
  const words = phrases
    .flatMap((phrase) => phrase.map((word, index) => ({ word, isWhole: index < phrase.length - 1 })))
    .sort((a, b) => b.word.length - a.word.length)
    .slice(0, MAX_WORDS_LOOKED_UP);
  const sources = await Promise.all(words.map(({ word, isWhole }) => sourceOf(db, word, isWhole, scope)));
  const narrows = (status ?? kind ?? startedBy) !== undefined;

  return async (after, size) => {
    const window = { since, until, after };
    const batches: Place<string>[][] = [];
    for (const source of sources) {
      const places = await source(window, size);
      if (places && places.length < size) return places;
      if (places) batches.push(places);
    }
    if (narrows || batches.length === 0) {
      const places = await newest(db, RUNS, narrows || scope !== undefined ? stretchesOf(query) : [[]], window, size);
      if (places.length < size) return places;
      batches.push(places);
    }
    return batches.sort((a, b) => newestFirst(RUNS)(a.at(-1)!, b.at(-1)!)).at(-1)!;
  };
}

function stretchesOf({ scope, status, kind, startedBy }: RunQuery): Stretch[] {
  const asks = sql`exists (select 1 from approvals where approvals.execution = runs.execution and settlement is null)`;
  const columns = {
    scope: oneOf(scope),
    started_by: oneOf(JSON.stringify(startedBy)),
    status: oneOf(status === 'waiting' ? 'running' : status) ?? STORED_STATUSES,
    kind: oneOf(kind) ?? [...RUN_KINDS],
  };
  return stretches(columns, status === 'waiting' ? [asks] : status === 'running' ? [sql`not ${asks}`] : []);
}

async function sourceOf(db: Db, word: string, isWhole: boolean, scopes: Scopes | undefined): Promise<Source> {
  const scope = oneOf(scopes);
  const end = `${word}\u{10FFFF}`;
  const words = isWhole ? [word] : await wordsBetween(db, word, end);
  if (words.length <= MAX_COMPLETIONS)
    return (window, size) => newest(db, WORDS, stretches({ scope, word: words }), window, size);

  const begins = sql<boolean>`word >= ${word} and word < ${end}`;
  return async (window, size) => {
    const entries = db.selectFrom('run_words').select('word').where(begins).orderBy('word');
    const isDense = await entries
      .limit(1)
      .offset(size * ENTRIES_A_RUN)
      .executeTakeFirst();
    return isDense ? undefined : newest(db, { ...WORDS, repeats: true }, stretches({ scope }, [begins]), window, size);
  };
}

/** Steps from each word to the next, however many runs have it. Stops at one too many. */
async function wordsBetween(db: Db, first: string, end: string): Promise<string[]> {
  const { rows } = await sql<{ word: string }>`with recursive found (word) as (
      select min(word) from run_words where word >= ${first} and word < ${end}
      union all
      select (select min(next.word) from run_words as next where next.word > found.word and next.word < ${end})
      from found where found.word is not null)
    select word from found where word is not null limit ${sql.lit(MAX_COMPLETIONS + 1)}`.execute(db);
  return rows.map(({ word }) => word);
}
