/** Searching a list that the page holds whole. */
import type { Json } from '../domain/json.ts';

/** Lower case alone would tell ß from SS, σ from ς, and İ from i. */
function fold(text: string): string {
  return text.normalize('NFKC').toLowerCase().replaceAll('i\u0307', 'i').toUpperCase();
}

function leavesOf(value: Json | undefined): string {
  return typeof value === 'object' && value !== null
    ? Object.values(value).map(leavesOf).join('\n')
    : String(value ?? '');
}

/** The text in which `wordsOf` are looked for. */
export function searchable(value: Json): string {
  return fold(leavesOf(value));
}

export function wordsOf(search: string): string[] {
  return fold(search).split(/\s+/).filter(Boolean);
}
