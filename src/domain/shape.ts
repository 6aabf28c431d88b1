import { isRecord } from './json.ts';
import { clip } from './text.ts';
import { formatPath } from './wire.ts';

const MAX_DEPTH = 5;
const MAX_FIELDS = 40;
const ITEMS_LOOKED_AT = 50;
const MAX_SHAPE_CHARS = 1500;

/** Short, of three words at most, and with no number long enough to identify anything. */
const FIELD_NAME = /^(?=.{1,32}$)(?!.*\d{3})[\p{L}_$][\p{L}\d_$]*([ -][\p{L}\d_]+){0,2}$/u;

/**
 * The type of `value`, as TypeScript. Keys can be data too (`{ "Ann Lee": 3, "Bo Chen": 5 }`), so they are named only
 * where they look like fields, or where `known`, a text that the model already has, holds them.
 */
export function shapeOf(value: unknown, known: string): string {
  function describe(values: unknown[], depth: number): string {
    const kinds = [...Map.groupBy(values.slice(0, ITEMS_LOOKED_AT), typeOf)].map(([type, items]) => {
      if (type === 'bytes') return 'Uint8Array';
      if (depth >= MAX_DEPTH || (type !== 'array' && type !== 'object')) return type;
      if (type === 'object') return describeObjects(items.filter(isRecord), depth);
      const inner = (items as unknown[][]).flatMap((list) => list.slice(0, ITEMS_LOOKED_AT));
      return `Array<${describe(inner, depth + 1)}>`;
    });
    return kinds.join(' | ') || 'unknown';
  }

  function describeObjects(objects: Record<string, unknown>[], depth: number): string {
    const entries = objects.flatMap((object) => Object.entries(object).slice(0, MAX_FIELDS));
    const mixed = new Set(entries.map(([, item]) => typeOf(item)).filter((type) => type !== 'null')).size > 1;
    const fields: string[] = [];
    const others: unknown[] = [];
    for (const [key, found] of Map.groupBy(entries, ([name]) => name)) {
      const items = found.map(([, item]) => item);
      const isField = known.includes(key) || (FIELD_NAME.test(key) && (mixed || items.length > 1));
      if (!isField) others.push(...items);
      else
        fields.push(`${formatPath([key])}${items.length < objects.length ? '?' : ''}: ${describe(items, depth + 1)}`);
    }
    if (others.length > 0) fields.push(`[key: string]: ${describe(others, depth + 1)}`);
    return `{ ${fields.join('; ')} }`;
  }

  return clip(describe([value], 0), MAX_SHAPE_CHARS);
}

/** As JSON Schema names it, or `bytes`. */
export function typeOf(value: unknown): string {
  if (value === null || value === undefined) return 'null';
  return Array.isArray(value) ? 'array' : ArrayBuffer.isView(value) ? 'bytes' : typeof value;
}
