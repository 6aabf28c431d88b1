import { isRecord } from '../domain/json.ts';
import { formatPath } from '../domain/wire.ts';

/** Wide enough for sums taken in another order, and far too narrow to hide a cent in a billion. */
const RELATIVE_TOLERANCE = 1e-12;
const ABSOLUTE_TOLERANCE = 1e-9;

export interface Difference {
  /** Empty for the value itself. */
  path: string;
  expected: unknown;
  actual: unknown;
}

/** Where `actual` first departs from `expected`. The order of keys never matters, and `{ base64 }` stands for bytes. */
export function differenceOf(expected: unknown, actual: unknown, path: PropertyKey[] = []): Difference | undefined {
  if (ArrayBuffer.isView(actual)) return differenceOf(expected, { base64: base64Of(actual) }, path);
  const here = { path: formatPath(path), expected, actual };
  if (typeof expected === 'number' && typeof actual === 'number') return isClose(expected, actual) ? undefined : here;
  if (Array.isArray(expected) && Array.isArray(actual)) {
    return expected.length === actual.length ? first(expected.keys(), expected, actual, path) : here;
  }
  if (isRecord(expected) && isRecord(actual)) {
    return first(new Set([...Object.keys(expected), ...Object.keys(actual)]), expected, actual, path);
  }
  return expected === actual ? undefined : here;
}

function first(keys: Iterable<PropertyKey>, a: object, b: object, path: PropertyKey[]): Difference | undefined {
  for (const key of keys) {
    const own = (from: object): unknown => Object.getOwnPropertyDescriptor(from, key)?.value;
    const difference = differenceOf(own(a), own(b), [...path, key]);
    if (difference) return difference;
  }
  return undefined;
}

/** Two whole numbers are ids or counts, and must be equal. */
function isClose(a: number, b: number): boolean {
  if (Number.isSafeInteger(a) && Number.isSafeInteger(b)) return a === b;
  const size = Math.max(Math.abs(a), Math.abs(b));
  // Small numbers are compared by their digits, unless one side is the zero that rounding missed.
  const floor = a === 0 || b === 0 ? RELATIVE_TOLERANCE : ABSOLUTE_TOLERANCE * Math.min(size, 1);
  return Math.abs(a - b) <= Math.max(RELATIVE_TOLERANCE * size, floor);
}

function base64Of({ buffer, byteOffset, byteLength }: ArrayBufferView): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString('base64');
}
