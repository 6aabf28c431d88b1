/** What a write gives in a rehearsal, when its tool has no `simulate`. */
import { pointedAt } from '../domain/json-pointer.ts';
import { isRecord, listOf, type JsonSchema } from '../domain/json.ts';
import { knownAfter } from '../domain/plan.ts';

/** Unusual enough to be noticed when a read takes it, and too small to trip a limit on cost. */
const NUMBER = 137;
const MAX_DEPTH = 12;
const MAX_ITEMS = 10;

/** So that the next write's schema takes them. */
const FORMATS = new Map([
  ['uuid', '00000000-0000-4000-8000-000000000137'],
  ['email', 'stand-in@example.invalid'],
  ['uri', 'https://example.invalid/stand-in'],
  ['date', '2137-01-01'],
  ['date-time', '2137-01-01T00:00:00.000Z'],
  ['time', '01:37:00'],
]);

const TEXT = /\(known after line \d+\)/;

export function holdsStandIn(json: string): boolean {
  return TEXT.test(json);
}

/** With no schema it is an object, so that `result.id` does not throw. */
export function standInFor(output: JsonSchema | undefined, line: number): unknown {
  const text = `(${knownAfter(line)})`;

  function make(schema: unknown, depth: number): unknown {
    if (!isRecord(schema) || depth > MAX_DEPTH) return text;
    if ('const' in schema) return schema.const;
    if (Array.isArray(schema.enum)) return schema.enum.find((choice) => choice !== null) ?? null;
    const type = [schema.type].flat().find((each) => each !== 'null') ?? (schema.type && 'null');
    const branches = listOf(schema.anyOf ?? schema.oneOf).filter((each) => !isRecord(each) || each.type !== 'null');
    const others = [pointedAt(output, schema.$ref), ...listOf(schema.allOf), branches[0]].filter(isRecord);
    const parts = others.map((other) => make(other, depth + 1));
    if (type === 'object' || isRecord(schema.properties) || (!type && parts.length > 1)) {
      const fields = Object.entries(isRecord(schema.properties) ? schema.properties : {});
      const own = Object.fromEntries(fields.map(([name, field]) => [name, make(field, depth + 1)]));
      return Object.assign(own, ...parts.filter(isRecord));
    }
    if (parts.length > 0) return parts[0];
    if (type === 'array') return depth > MAX_DEPTH / 2 ? [] : itemsOf(schema).map((item) => make(item, depth + 1));
    if (type === 'number' || type === 'integer') return numberIn(schema);
    if (type === 'boolean') return true;
    if (type === 'null') return null;
    return type === 'string' || depth > 0 ? (FORMATS.get(String(schema.format)) ?? text) : {};
  }

  const made = make(output ?? {}, 0);
  // The field lets it be traced, if it is passed on whole.
  return isRecord(made) && Object.keys(made).length === 0 ? { standIn: text } : made;
}

function itemsOf({ prefixItems, items, minItems }: JsonSchema): unknown[] {
  if (Array.isArray(prefixItems)) return prefixItems;
  return Array.from({ length: Math.min(Number(minItems) || 1, MAX_ITEMS) }, () => items);
}

function numberIn({ minimum, maximum, exclusiveMinimum, exclusiveMaximum }: JsonSchema): number {
  const least = typeof exclusiveMinimum === 'number' ? exclusiveMinimum + 1 : Number(minimum ?? -Infinity);
  const most = typeof exclusiveMaximum === 'number' ? exclusiveMaximum - 1 : Number(maximum ?? Infinity);
  return Math.min(Math.max(NUMBER, least), most);
}
