/**
 * A form's fields from a schema, and arguments from what was typed. A field that was not touched keeps its value exactly.
 * It catches slips early; the tool's own schema has the last word when the answer is sent.
 */
import { isRecord, listOf, type Json, type JsonObject, type JsonSchema } from '../../domain/json.ts';
import { losesDigits, parseExactly } from '../../domain/json-text.ts';
import { formatPath, WireError } from '../../domain/wire.ts';

export interface Field {
  path: string[];
  label: string;
  control: 'text' | 'number' | 'choice' | 'json';
  schema: JsonSchema;
  /** For a choice. Its text is the chosen one as JSON. */
  choices: Json[];
  isRequired: boolean;
  isNullable: boolean;
  /** As the form opens. */
  text: string;
}

/** The one schema besides `null`, if there is just one. */
function withoutNull(given: unknown): { schema: JsonSchema; isNullable: boolean } {
  const schema = isRecord(given) ? given : {};
  const members = Array.isArray(schema.type)
    ? schema.type.map((type: unknown) => ({ type }))
    : listOf(schema.anyOf ?? schema.oneOf);
  const others = members.filter((member) => !isRecord(member) || member.type !== 'null');
  const isNullable = others.length < members.length;
  return { schema: others.length === 1 ? { ...schema, ...(others[0] as object) } : schema, isNullable };
}

function controlOf({ type }: JsonSchema, choices: Json[], value: Json | undefined): Field['control'] {
  const isAbsent = value === undefined || value === null;
  if (choices.length > 0 && (isAbsent || choices.includes(value))) return 'choice';
  if (type === 'string' && (isAbsent || typeof value === 'string')) return 'text';
  // A string here is a long number, one that the schema converts, or "known after line 3".
  if ((type === 'number' || type === 'integer') && (isAbsent || typeof value !== 'object')) return 'number';
  return 'json';
}

/** An object within the arguments gives a field for each of its own. */
export function fieldsOf(parent: JsonSchema, args: JsonObject, within: string[] = []): Field[] {
  const properties = new Map(Object.entries(isRecord(parent.properties) ? parent.properties : {}));
  return [...new Set([...properties.keys(), ...Object.keys(args)])].flatMap((name): Field[] => {
    const path = [...within, name];
    const value = Object.hasOwn(args, name) ? args[name] : undefined;
    const { schema, isNullable } = withoutNull(properties.get(name) ?? { type: typeof value });
    if (isRecord(value) && isRecord(schema.properties)) return fieldsOf(schema, value, path);

    const choices = (schema.type === 'boolean' ? [true, false] : listOf(schema.enum)) as Json[];
    const control = controlOf(schema, choices, value);
    const isBlank = value === undefined || (value === null && control !== 'json');
    const isBare = typeof value === 'string' && (control === 'text' || control === 'number');
    const text = isBlank ? '' : isBare ? value : JSON.stringify(value, null, 2);
    const isRequired = listOf(parent.required).includes(name);
    return [{ path, label: formatPath(path), control, schema, choices, isRequired, isNullable, text }];
  });
}

export function readJson(text: string, what: string): Json {
  try {
    return parseExactly(text, what);
  } catch (error) {
    if (error instanceof WireError) throw error;
    throw new Error('This is not JSON. Put names and text in double quotes, as in {"id": "A7"}.');
  }
}

const BOUNDS: [keyword: string, words: string, holds: (value: number, bound: number) => boolean][] = [
  ['minimum', 'at least', (value, bound) => value >= bound],
  ['exclusiveMinimum', 'more than', (value, bound) => value > bound],
  ['maximum', 'at most', (value, bound) => value <= bound],
  ['exclusiveMaximum', 'less than', (value, bound) => value < bound],
];

/** No comma is taken, since 1,200 means two different amounts. */
function readNumber(text: string, schema: JsonSchema): number {
  if (!/^-?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text)) {
    throw new Error('Give a number such as 1200.50, with no comma or unit.');
  }
  if (losesDigits(text)) {
    throw new Error('A number cannot keep all of these digits. If the tool takes a string, edit it as JSON.');
  }
  const value = Number(text);
  if (schema.type === 'integer' && !Number.isInteger(value)) throw new Error('Give a whole number.');
  for (const [keyword, words, holds] of BOUNDS) {
    const bound = schema[keyword];
    if (typeof bound === 'number' && !holds(value, bound)) throw new Error(`It must be ${words} ${bound}.`);
  }
  return value;
}

/** `undefined` leaves the argument out. Throws what is wrong with the text. */
function valueOf({ control, schema, label, isRequired, isNullable }: Field, text: string): Json | undefined {
  if ((control === 'text' ? text : text.trim()) === '') {
    if (!isRequired) return undefined;
    if (isNullable) return null;
    if (control === 'text' && !schema.minLength) return '';
    throw new Error('It needs a value.');
  }
  if (control === 'text') return text;
  return control === 'number' ? readNumber(text.trim(), schema) : readJson(text, label);
}

function withValue(object: JsonObject, [name, ...rest]: string[], value: Json | undefined): JsonObject {
  const inner = rest.length === 0 ? value : withValue(object[name!] as JsonObject, rest, value);
  if (inner !== undefined) return { ...object, [name!]: inner };
  return Object.fromEntries(Object.entries(object).filter(([each]) => each !== name));
}

/** `typed` and `problems` are by label. */
export function readFields(
  fields: Field[],
  from: JsonObject,
  typed: Map<string, string>,
): { args: JsonObject; problems: Map<string, string> } {
  let args = from;
  const problems = new Map<string, string>();
  for (const field of fields) {
    const text = typed.get(field.label) ?? field.text;
    try {
      if (text !== field.text) args = withValue(args, field.path, valueOf(field, text));
    } catch (error) {
      problems.set(field.label, (error as Error).message);
    }
  }
  return { args, problems };
}
