import { isRecord } from '../domain/json.ts';
import { digest } from '../store/hash.ts';

/**
 * What a caller asked for, as its schema read it, less every field that it left or set to the default. Two calls that
 * share this are one request, though they are spelt differently and each has drawn its own id or time.
 */
export function essenceOf(given: unknown, parsed: unknown, schema: unknown): unknown {
  const { properties, items } = isRecord(schema) ? schema : ({} as Record<string, unknown>);
  if (Array.isArray(given) && Array.isArray(parsed) && given.length === parsed.length) {
    return given.map((each, index) => essenceOf(each, parsed[index], items));
  }
  if (!isRecord(given) || !isRecord(parsed) || ArrayBuffer.isView(parsed)) return parsed;
  const fields = Object.entries(given).flatMap(([name, value]) => {
    const field = isRecord(properties) ? properties[name] : undefined;
    const isDefault =
      isRecord(field) &&
      'default' in field &&
      [value, parsed[name]].every((each) => digest(each) === digest(field.default));
    return isDefault ? [] : [[name, Object.hasOwn(parsed, name) ? essenceOf(value, parsed[name], field) : value]];
  });
  return Object.fromEntries(fields);
}
