/** A parsed value in a form that can be shown, stored and compared, and turned back into that value. */
import { isRecord } from '../domain/json.ts';
import { decodeValue, encodeValue, WireError, type Path, type Wire } from '../domain/wire.ts';
import type { Kind } from '../store/calls.ts';

export interface Snapshot<Shown = Wire> {
  /** What people see. */
  shown: Shown;
  /** Inner values first. */
  kinds: [Path, Kind][];
}

/** The live values of a snapshot's instances, by path. */
export type Instances = Map<string, unknown>;

/** `given` is what `value` was parsed from. It is shown for an instance that shows nothing of itself. */
export function takeSnapshot(value: unknown, given: unknown): Snapshot & { instances: Instances } {
  const kinds: Snapshot['kinds'] = [];
  const instances: Instances = new Map();
  const path: Path = [];
  const parents = new Set<unknown>();

  function as(kind: Kind, shown: unknown): unknown {
    kinds.push([[...path], kind]);
    return shown;
  }

  function showAt(key: string | number, item: unknown): unknown {
    path.push(key);
    const shown = show(item);
    path.pop();
    return shown;
  }

  function show(item: unknown): unknown {
    if (item === null || typeof item === 'string' || typeof item === 'boolean') return item;
    if (item === undefined) return as('undefined', undefined);
    if (typeof item === 'number') return Number.isFinite(item) ? item : as('number', String(item));
    if (typeof item === 'bigint') return as('bigint', item);
    if (typeof item !== 'object' || parents.has(item)) return showInstance(item);
    parents.add(item);
    const shown = showObject(item);
    parents.delete(item);
    return shown;
  }

  function showObject(item: object): unknown {
    const list = (items: unknown[]): unknown[] => Array.from(items, (each, index) => showAt(index, each));
    const fields = (entries: [string, unknown][]): object =>
      Object.fromEntries(entries.map(([key, each]) => [key, showAt(key, each)]));
    // By name, because the value may come from another realm. A subclass is an instance.
    switch ((Object.getPrototypeOf(item) as object | null)?.constructor?.name ?? 'Object') {
      case 'Object':
        return fields(Object.entries(item));
      case 'Array':
        return list(item as unknown[]);
      case 'Uint8Array':
        return item;
      case 'Set':
        return as('Set', list([...(item as Set<unknown>)]));
      case 'Date':
        return Number.isNaN(Number(item)) ? showInstance(item) : as('Date', (item as Date).toISOString());
      case 'Map': {
        const entries = [...(item as Map<string, unknown>)];
        return entries.every(([key]) => typeof key === 'string') ? as('Map', fields(entries)) : showInstance(item);
      }
      default:
        return showInstance(item);
    }
  }

  function showInstance(item: unknown): unknown {
    instances.set(JSON.stringify(path), item);
    return as('instance', describe(item) ?? valueAt(given, path) ?? `(${typeof item})`);
  }

  return { shown: encodeValue(show(value)), kinds, instances };
}

function describe(instance: unknown): unknown {
  try {
    const wire = encodeValue(instance);
    if (wire.json !== '{}') return decodeValue(wire);
  } catch (error) {
    if (!(error instanceof WireError)) throw error;
  }
  const text = typeof instance === 'object' ? String(instance as { toString(): string }) : '[object Function]';
  return text.startsWith('[object ') ? undefined : text;
}

function valueAt(value: unknown, path: Path): unknown {
  return path.reduce((inner, key) => (inner as Record<string, unknown> | undefined)?.[key], value);
}

const REVIVERS: Record<Exclude<Kind, 'instance'>, (shown: unknown) => unknown> = {
  undefined: () => undefined,
  number: Number,
  bigint: (shown) => BigInt(shown as string),
  Date: (shown) => new Date(shown as string),
  Map: (shown) => new Map(Object.entries(shown as object)),
  Set: (shown) => new Set(shown as unknown[]),
};

/** A fresh copy each time, so that what one callback changes in it reaches no other. */
export function revive({ shown, kinds }: Snapshot, instances: Instances): unknown {
  const holder = { value: decodeValue(shown) };
  for (const [path, kind] of kinds) {
    const parent = valueAt(holder, ['value', ...path].slice(0, -1)) as Record<string, unknown>;
    const key = path.at(-1) ?? 'value';
    parent[key] = kind === 'instance' ? instances.get(JSON.stringify(path)) : REVIVERS[kind](parent[key]);
  }
  return holder.value;
}

export function instancePaths({ kinds }: Snapshot<unknown>): Path[] {
  return kinds.filter(([, kind]) => kind === 'instance').map(([path]) => path);
}

/** The innermost places where two snapshots differ. */
export function differences(a: Snapshot, b: Snapshot): Path[] {
  const found: Path[] = [];
  function compare(left: unknown, right: unknown, path: Path): void {
    if (ArrayBuffer.isView(left) && ArrayBuffer.isView(right)) {
      if (Buffer.compare(left as Uint8Array, right as Uint8Array) !== 0) found.push(path);
    } else if (Array.isArray(left) && Array.isArray(right) && left.length === right.length) {
      left.forEach((each, index) => compare(each, right[index], [...path, index]));
    } else if (isRecord(left) && isRecord(right)) {
      for (const key of Object.keys({ ...left, ...right })) compare(left[key], right[key], [...path, key]);
    } else if (left !== right) {
      found.push(path);
    }
  }
  if (a.shown.json !== b.shown.json || a.shown.binaries || b.shown.binaries)
    compare(decodeValue(a.shown), decodeValue(b.shown), []);

  const [left, right] = [a, b].map(({ kinds }) => new Set(kinds.map((each) => JSON.stringify(each))));
  for (const each of left!.symmetricDifference(right!)) found.push((JSON.parse(each) as [Path, Kind])[0]);
  return found;
}
