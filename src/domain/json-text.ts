/**
 * The one parser of JSON that others wrote. `JSON.parse` rounds a long id in silence; here no integer loses a digit.
 * JSON that we wrote ourselves, from values, has nothing to lose and is read with `JSON.parse`.
 *
 * This file also runs inside the guest.
 */
import type { Json } from './json.ts';
import { isFaithful, locate, WireError, type Path } from './wire.ts';

const { parse } = JSON;
/** A reviver is several times slower, and only a number with many digits or a large exponent needs one. */
const LONG_INTEGER = /(?<![.\d])\d{16}|\de\+?\d{3}/i;
export const LONG_NUMBER = /\d[\d.]{15}|\de[-+]?\d{3}/i;
const NUMBER = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i;

/** Data, such as a result or a file. A number beyond 2^53 is a string of its digits, and a fraction the nearest number. */
export function parseJson(text: string): Json {
  return LONG_INTEGER.test(text) ? parseNumbers(text, exactNumber) : (parse(text) as Json);
}

/** What a model asks for, which is judged by a schema next. A number that would lose any digit is a string of them. */
export function parseArguments(text: string): Json {
  if (!LONG_NUMBER.test(text)) return parse(text) as Json;
  return parseNumbers(text, (digits) => (losesDigits(digits) ? digits : Number(digits)));
}

/** What a caller sends, who can send it again. A number that would lose any digit throws a `WireError` with its path. */
export function parseExactly(text: string, root: string): Json {
  if (!LONG_NUMBER.test(text)) return parse(text) as Json;
  let lost: string | undefined;
  // JSON has no NaN, so one marks the place.
  const value = parseNumbers(text, (digits) => {
    if (lost !== undefined || !losesDigits(digits)) return Number(digits);
    lost = digits;
    return NaN;
  });
  if (lost === undefined) return value;
  const where = locate(leavesOf(value).find(({ leaf }) => Number.isNaN(leaf))!.path, root);
  throw new WireError(`${where} is ${lost.slice(0, 50)}, which a number cannot keep exactly; write it as a string.`);
}

/** What `read` makes of a text that need not be JSON, or `undefined` when it is not. */
export function ifJson<T>(text: string, read: (text: string) => T): T | undefined {
  try {
    return read(text);
  } catch {
    return undefined;
  }
}

/** The number that `digits` spells, or `digits` itself where a number would be another value, as with a long id. */
export function exactNumber(digits: string): number | string {
  const value = Number(digits);
  if (!Number.isFinite(value)) return digits;
  return /^[-+]?[\d.]+$/.test(digits) && Math.abs(value) > Number.MAX_SAFE_INTEGER ? digits : value;
}

/** Whether `value` is a string that stands for a number, because a number could not hold its digits. */
export function isLongNumber(value: unknown): value is string {
  if (typeof value !== 'string' || !NUMBER.test(value)) return false;
  return losesDigits(value) || typeof exactNumber(value) === 'string';
}

/** `0.10000000000000001` loses nothing: it is how C prints the number 0.1. */
export function losesDigits(digits: string): boolean {
  const value = Number(digits);
  if (!isFaithful(value)) return true;
  const written = significant(digits);
  if (written.length === 0 || written === significant(String(value))) return false;
  return written.length > 100 || written !== significant(value.toPrecision(written.length));
}

function significant(digits: string): string {
  const all = digits.replace(/e.*/i, '').replace(/\D/g, '');
  return /[1-9](\d*[1-9])?/.exec(all)?.[0] ?? '';
}

function parseNumbers(text: string, read: (digits: string) => number | string): Json {
  return parse(text, (_key, value: unknown, context?: { source?: string }) =>
    typeof value === 'number' ? read(context!.source!) : value,
  ) as Json;
}

/** Each value in `value` that is no list and no object, in order. */
export function* leavesOf(value: Json, path: Path = []): Generator<{ leaf: Json; path: Path }> {
  if (typeof value !== 'object' || value === null) return yield { leaf: value, path };
  const entries = Array.isArray(value) ? value.entries() : Object.entries(value);
  for (const [key, item] of entries) yield* leavesOf(item, [...path, key]);
}
