import type { Json } from '../domain/json.ts';
import type { RunResult } from '../domain/run.ts';
import { clip } from '../domain/text.ts';
import type { Tables } from './tables.ts';

/** SQLite knows the case of ASCII letters only, and Postgres goes by its locale. So text is folded before either has it. */
export function searchText(...parts: string[]): string {
  // Through the upper case, so that ß finds SS. The last two undo what depends on a letter's place or language.
  return parts.join(' ').normalize('NFKC').toUpperCase().toLowerCase().replaceAll('ς', 'σ').replaceAll('i\u0307', 'i');
}

/** Scripts that put no spaces between words. Each of their letters is a word, so a search finds any stretch of them. */
const UNSPACED = '[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}ー]';
const WORD = new RegExp(`${UNSPACED}|\\p{So}|[[\\p{L}\\p{N}\\p{M}]--${UNSPACED}]+`, 'gv');
const MAX_WORD_CHARS = 64;
const MAX_ERROR_CHARS = 300;

/** In order, and folded. None holds a space, a quote or anything else that means something to SQL or JSON. */
export function wordsOf(text: string): string[] {
  return (searchText(text).match(WORD) ?? []).map((word) => Array.from(word).slice(0, MAX_WORD_CHARS).join(''));
}

/** The names and values in it, as a person reads them: in JSON, a line break would begin the next word with an `n`. */
export function textsIn(value: Json): string[] {
  if (value === null) return [];
  if (typeof value !== 'object') return [String(value)];
  if (Array.isArray(value)) return value.flatMap(textsIn);
  return Object.entries(value).flatMap(([name, inner]) => [name, ...textsIn(inner)]);
}

type Described = Pick<Tables['runs'], 'run_id' | 'title' | 'context' | 'started_by' | 'error'>;

/** A run's `words` column: its words, each after a space. */
export function searchableRun({ run_id, title, context, started_by, error }: Described): string {
  const texts = [title, started_by, context].flatMap((json) => textsIn(JSON.parse(json ?? 'null') as Json));
  const reasons = Object.values(JSON.parse(error ?? '{}') as Record<string, string>);
  return ` ${wordsOf([run_id, ...texts, ...reasons].join(' ')).join(' ')}`;
}

/** A run's `error` column. */
export function shortError({ status, error }: Pick<RunResult, 'status' | 'error'>): string | null {
  if (status !== 'failed' || !error) return null;
  return JSON.stringify({ code: error.code, message: clip(error.message, MAX_ERROR_CHARS) });
}
