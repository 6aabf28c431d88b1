/** A tool's input as providers take it. It may admit more than the tool does, since every call is validated. */
import { isRecord, listOf, type JsonSchema } from '../domain/json.ts';
import { pointedAt } from '../domain/json-pointer.ts';

/** OpenAI and Anthropic refuse these at the top. */
const NOT_AT_THE_TOP = ['oneOf', 'anyOf', 'allOf', '$ref', 'not', 'enum', 'const', 'if', 'then', 'else'];
const INTO_A_BRANCH = /^#\/(oneOf|anyOf|allOf)\//;

interface Fields {
  /** Every schema that some branch gives the field. */
  properties: Map<string, unknown[]>;
  required: string[];
  /** Each union, in words. */
  choices: string[];
}

export function toolInput({ $schema: _dialect, ...input }: JsonSchema): JsonSchema {
  const flat = NOT_AT_THE_TOP.some((keyword) => keyword in input) ? flattened(input) : input;
  const json = JSON.stringify({ properties: {}, ...flat, type: 'object' }, (_key, value: unknown) => {
    if (!isRecord(value)) return value;
    // A branch that has been merged away is no longer there to point at.
    if (flat !== input && INTO_A_BRANCH.test(String(value.$ref))) {
      const { $ref, ...rest } = value;
      const target = pointedAt(input, $ref);
      return isRecord(target) && !JSON.stringify(target).includes('"$ref"') ? { ...target, ...rest } : rest;
    }
    if (![value.type].flat().includes('array')) return value;
    // OpenAI refuses a list with no `items`, and Anthropic the older way to write a tuple.
    if (Array.isArray(value.items)) return { ...value, prefixItems: value.items, items: {} };
    return isRecord(value.items) ? value : { ...value, items: {} };
  });
  return JSON.parse(json) as JsonSchema;
}

/** One object with the fields of every branch. Its description says which of them go together. */
function flattened(root: JsonSchema): JsonSchema {
  const { properties, required, choices } = fieldsOf(root, root, []);
  const kept = Object.entries(root).filter(([key]) => !NOT_AT_THE_TOP.includes(key) && !key.endsWith('Properties'));
  const description = [root.description, ...choices].filter(Boolean).join(' ');
  return {
    ...Object.fromEntries(kept),
    ...(description && { description }),
    properties: Object.fromEntries([...properties].map(([name, schemas]) => [name, either(schemas)])),
    required,
  };
}

function fieldsOf(schema: unknown, root: JsonSchema, within: unknown[]): Fields {
  const fields: Fields = { properties: new Map(), required: [], choices: [] };
  if (!isRecord(schema) || within.includes(schema)) return fields;
  const of = (branch: unknown): Fields => fieldsOf(branch, root, [...within, schema]);
  const add = ({ properties, required, choices }: Fields): void => {
    for (const [name, schemas] of properties) {
      fields.properties.set(name, [...(fields.properties.get(name) ?? []), ...schemas]);
    }
    fields.required = [...new Set([...fields.required, ...required])];
    fields.choices.push(...choices);
  };

  const own = Object.entries(isRecord(schema.properties) ? schema.properties : {});
  const required = listOf(schema.required).map(String);
  add({ properties: new Map(own.map(([name, each]) => [name, [each]])), required, choices: [] });
  for (const part of [pointedAt(root, schema.$ref), ...listOf(schema.allOf)]) add(of(part));
  for (const part of [schema.then, schema.else]) add({ ...of(part), required: [] });
  for (const branches of [schema.oneOf, schema.anyOf].map((union) => listOf(union).map(of))) {
    const inAll = (name: string): boolean => branches.every((branch) => branch.required.includes(name));
    for (const branch of branches) add({ ...branch, required: branch.required.filter(inAll) });
    if (branches.length > 1) fields.choices.push(`Give one of: ${branches.map(inWords).join(' or ')}.`);
  }
  return fields;
}

/** Such as `{ kind: "card", number, expiry? }`. */
function inWords({ properties, required }: Fields): string {
  const names = [...new Set([...properties.keys(), ...required])].map((name) => {
    const values = valuesOf(properties.get(name)?.[0]);
    const value = values?.length === 1 ? `: ${JSON.stringify(values[0])}` : '';
    return `${name}${required.includes(name) ? '' : '?'}${value}`;
  });
  return `{ ${names.join(', ')} }`;
}

function either(schemas: unknown[]): unknown {
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
  if (distinct.length === 1) return distinct[0];
  const values = distinct.flatMap((schema) => valuesOf(schema) ?? [undefined]);
  // The field that tells the branches apart.
  if (values.every((value) => typeof value === 'string')) return { type: 'string', enum: [...new Set(values)] };
  return { anyOf: distinct };
}

function valuesOf(schema: unknown): unknown[] | undefined {
  if (!isRecord(schema)) return undefined;
  return 'const' in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;
}
