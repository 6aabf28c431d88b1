/**
 * The values that cross between programs, tools and the store: JSON plus `Uint8Array`.
 *
 * This file also runs inside the guest, and sees objects from other realms, so it never uses `instanceof`.
 */

export type Path = (string | number)[];

export interface Wire {
  /** The value as JSON, with `null` wherever a binary stood. */
  json: string;
  binaries?: { path: Path; data: Uint8Array }[];
}

/** A value that cannot cross. The message names its path. */
export class WireError extends TypeError {}

/** `root` names the value in errors: "the result", "the arguments". */
export function encodeValue(value: unknown, root = 'the value'): Wire {
  const binaries: NonNullable<Wire['binaries']> = [];
  const path: Path = [];
  const parents: object[] = [];

  function refuse(problem: string): never {
    throw new WireError(`${path.length === 0 ? root : `${formatPath(path)} in ${root}`} ${problem}`);
  }

  // Returns `item` itself when JSON.stringify already does the right thing, so plain data is never copied.
  function convert(item: unknown): unknown {
    if (typeof item === 'bigint') return Number.isSafeInteger(Number(item)) ? Number(item) : item.toString();
    if (typeof item === 'function') refuse('is a function, which is not data. Call it, or leave it out.');
    if (typeof item === 'symbol') refuse('is a symbol, which is not data.');
    if (typeof item !== 'object' || item === null) return item;
    if (parents.includes(item)) refuse('refers back to an object that holds it (a cycle).');
    parents.push(item);
    const converted = Array.isArray(item) ? convertArray(item) : convertObject(item as Record<string, unknown>);
    parents.pop();
    return converted;
  }

  function convertAt(key: string | number, item: unknown): unknown {
    if (isScalar(item) || isFlatRecord(item)) return item;
    path.push(key);
    const converted = convert(item);
    path.pop();
    return converted;
  }

  function convertArray(items: unknown[]): unknown[] {
    let copy = items;
    for (let index = 0; index < items.length; index++) {
      const converted = convertAt(index, items[index]);
      if (Object.is(converted, items[index])) continue;
      if (copy === items) copy = [...items];
      copy[index] = converted;
    }
    return copy;
  }

  function convertObject(item: Record<string, unknown>): unknown {
    if (typeof item.then === 'function') refuse('is a promise. Add the missing await (for a list, await Promise.all).');
    if (Object.getPrototypeOf(item) !== Object.prototype) {
      const special = convertSpecial(item);
      if (special !== item) return special;
    }
    if (typeof item.toJSON === 'function') return convert((item as { toJSON(): unknown }).toJSON());
    let copy = item;
    for (const key of Object.keys(item)) {
      const converted = convertAt(key, item[key]);
      if (Object.is(converted, item[key])) continue;
      if (copy === item) copy = { ...item };
      copy[key] = converted;
    }
    return copy;
  }

  // The built-ins that JSON.stringify would silently empty.
  function convertSpecial(item: object): unknown {
    switch (Object.prototype.toString.call(item).slice(8, -1)) {
      case 'Uint8Array':
      case 'ArrayBuffer':
        // A copy: a view would carry the whole buffer behind it, and could change after it was sent.
        binaries.push({ path: [...path], data: new Uint8Array(new Uint8Array(item as ArrayBuffer)) });
        return null;
      case 'Map':
        return convertMap(item as Map<unknown, unknown>);
      case 'Error': {
        const { name, message, code } = item as Error & { code?: unknown };
        return convertObject({ name, message, code });
      }
      default:
        return Symbol.iterator in item && !('toJSON' in item) ? convertArray([...(item as Iterable<unknown>)]) : item;
    }
  }

  function convertMap(map: Map<unknown, unknown>): unknown {
    const keys = [...map.keys()];
    const usable = keys.every((key) => typeof key !== 'object') && new Set(keys.map(String)).size === keys.length;
    if (!usable) refuse('is a Map whose keys cannot become property names. Spread it into a list of pairs.');
    return convertObject(Object.fromEntries(map as Map<string, unknown>));
  }

  const json = JSON.stringify(convert(value)) ?? 'null';
  return binaries.length === 0 ? { json } : { json, binaries };
}

/**
 * Whether a number is surely the one that was meant. Beyond 2^53 only a round one is, such as 1e18, or one so large that
 * it is written with an exponent: any other is most likely an id that has been rounded.
 */
export function isFaithful(value: number): boolean {
  const size = Math.abs(value);
  if (size <= Number.MAX_SAFE_INTEGER || size >= 1e21) return Number.isFinite(value);
  return /^\d{1,12}0+$/.test(String(size)) && BigInt(size) === BigInt(String(size));
}

function isScalar(item: unknown): boolean {
  return typeof item === 'string' || typeof item === 'number' || typeof item === 'boolean' || item === null;
}

/** Rows are most of what crosses, and this passes one without allocating. */
function isFlatRecord(item: unknown): boolean {
  if (typeof item !== 'object' || Object.getPrototypeOf(item) !== Object.prototype) return false;
  for (const key in item) if (!isScalar((item as Record<string, unknown>)[key])) return false;
  return true;
}

export function decodeValue(wire: Wire): unknown {
  const holder: Record<string, unknown> = { value: JSON.parse(wire.json) };
  for (const { path, data } of wire.binaries ?? []) {
    let parent = holder;
    let key: string | number = 'value';
    for (const next of path) {
      parent = parent[key] as Record<string, unknown>;
      key = next;
      // A path may come from a guest. One that leaves the value's own properties could reach a prototype.
      if (typeof parent !== 'object' || parent === null || !Object.hasOwn(parent, key)) {
        throw new WireError(`The value has no ${formatPath(path)} to hold bytes.`);
      }
    }
    parent[key] = new Uint8Array(data);
  }
  return holder.value;
}

/** Close to its size in bytes: characters of JSON plus bytes of binaries. */
export function sizeOf(wire: Wire): number {
  return (wire.binaries ?? []).reduce((size, { data }) => size + data.byteLength, wire.json.length);
}

/** `['x', 0, 'a b']` is `x[0]["a b"]`. */
export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((key, index) => {
      if (typeof key === 'number') return `[${key}]`;
      const name = String(key);
      return /^[A-Za-z_$][\w$]*$/.test(name) ? `${index === 0 ? '' : '.'}${name}` : `[${JSON.stringify(name)}]`;
    })
    .join('');
}
