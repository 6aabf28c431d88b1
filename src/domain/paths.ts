/** Places inside plain values. */
import { isRecord } from './json.ts';
import { ownAt, type Path } from './wire.ts';

export function valueAt(value: unknown, path: Path): unknown {
  if (path.length === 0) return value;
  const parent = ownAt(value, path.slice(0, -1));
  return parent && Object.hasOwn(parent, path.at(-1)!) ? parent[path.at(-1)!] : undefined;
}

/** A copy with `item` at `path`, or `value` itself when it has no such place. */
export function putAt<T>(value: T, path: Path, item: unknown): T {
  const [key, ...rest] = path;
  if (key === undefined) return item as T;
  if (valueAt(value, [key]) === undefined) return value;
  const inner = putAt(valueAt(value, [key]), rest, item);
  return (Array.isArray(value) ? value.with(Number(key), inner) : { ...value, [key]: inner }) as T;
}

/** A copy in which each value that holds no other is what `change` gives for it. */
export function mapLeaves(value: unknown, change: (leaf: unknown, path: Path) => unknown, path: Path = []): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapLeaves(item, change, [...path, index]));
  if (!isRecord(value) || ArrayBuffer.isView(value)) return change(value, path);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, change, [...path, key])]));
}

export function leavesOf(value: unknown): unknown[] {
  const leaves: unknown[] = [];
  mapLeaves(value, (leaf) => leaves.push(leaf));
  return leaves;
}

/** Whether one of the two places holds the other. */
export function overlap(a: Path, b: Path): boolean {
  return a.slice(0, b.length).every((key, index) => key === b[index]);
}

export function isSamePath(a: Path, b: Path): boolean {
  return a.length === b.length && overlap(a, b);
}
