/** A composition is data. It is checked against the schemas of the tools that it joins, then spelled out as a program. */
import { isRecord, type Json, type JsonSchema } from '../domain/json.ts';
import type { CompositionStep } from '../domain/made-tool.ts';
import { typeOf } from '../domain/shape.ts';
import type { Tool } from '../tools/tool.ts';

const REFERENCE = /^\$([A-Za-z_]\w*)((?:\.[^.[\]\s]+|\[\d+\])*)$/;
const UNKNOWN: JsonSchema = {};

export interface Composed {
  program: string;
  /** The given schema, or else one made from the arguments that `$input` feeds. */
  input: JsonSchema;
  problems: string[];
}

/** `tools` has every tool that `steps` name. */
export function compose(
  { steps, result }: { steps: CompositionStep[]; result?: Json },
  input: JsonSchema | undefined,
  tools: Map<string, Tool>,
): Composed {
  const known = new Map<string, JsonSchema>([['input', input ?? UNKNOWN]]);
  const inferred = new Map<string, JsonSchema>();
  const problems: string[] = [];
  let where = '';
  const complain = (problem: string): void => void problems.push(`${where}: ${problem}`);

  function follow(reference: string, wanted: JsonSchema): { code: string; schema: JsonSchema } {
    const [, root = '', rest = ''] = REFERENCE.exec(reference) ?? [];
    const keys = [...rest.matchAll(/\.([^.[]+)|\[(\d+)\]/g)].map(([, name, index]) => name ?? Number(index));
    let schema = known.get(root);
    if (!schema) {
      const choices = [...known.keys()].map((name) => `$${name}`).join(', ');
      complain(`${reference} refers to nothing before it. Use one of ${choices}, or "$$" for a dollar sign.`);
    }
    if (root === 'input' && typeof keys[0] === 'string') inferred.set(keys[0], keys.length === 1 ? wanted : UNKNOWN);
    for (const key of keys) {
      if (!schema) break;
      const inner = partOf(schema, key);
      if (!inner) complain(`${reference} cannot be there: nothing is under "${key}" in ${describe(schema)}.`);
      schema = inner;
    }
    const access = keys.map((key) => (/^[A-Za-z_]\w*$/.test(String(key)) ? `.${key}` : `[${JSON.stringify(key)}]`));
    return { code: `${root === 'input' ? '' : '$'}${root}${access.join('')}`, schema: schema ?? UNKNOWN };
  }

  /** The expression for `value`, which is going where `wanted` is expected. */
  function spell(value: Json, wanted: JsonSchema, name: string): string {
    const reference = typeof value === 'string' && REFERENCE.test(value) ? follow(value, wanted) : undefined;
    const schema = reference?.schema ?? { type: typeOf(value) };
    if (!overlaps(schema, wanted)) {
      complain(`${name} must be ${describe(wanted)}, but ${JSON.stringify(value)} is ${describe(schema)}.`);
      return 'null';
    }
    if (reference) return reference.code;
    if (Array.isArray(value)) {
      return `[${value.map((item, at) => spell(item, partOf(wanted, at) ?? UNKNOWN, `${name}[${at}]`)).join(', ')}]`;
    }
    if (!isRecord(value)) {
      const literal = typeof value === 'string' ? value.replace(/^\$\$/, '$') : value;
      if (Array.isArray(wanted.enum) && !wanted.enum.includes(literal)) {
        complain(`${name} must be one of ${JSON.stringify(wanted.enum)}.`);
      }
      return JSON.stringify(literal);
    }
    for (const key of Array.isArray(wanted.required) ? (wanted.required as string[]) : []) {
      if (!Object.hasOwn(value, key)) complain(`${name}.${key} is required.`);
    }
    const fields = Object.entries(value).map(([key, item]) => {
      const inner = partOf(wanted, key);
      if (!inner) complain(`${name}.${key} is not part of ${describe(wanted)}.`);
      // Written plainly, this one key would set the prototype.
      const spelled = key === '__proto__' ? '["__proto__"]' : JSON.stringify(key);
      return `${spelled}: ${spell(item, inner ?? UNKNOWN, `${name}.${key}`)}`;
    });
    return `{ ${fields.join(', ')} }`;
  }

  const lines = steps.map(({ tool: name, id = name, args = {}, forEach }, index) => {
    where = `Step ${index + 1} (${name})`;
    const tool = tools.get(name)!;
    if (!/^[A-Za-z_]\w*$/.test(id)) complain('its id must be letters, digits and underscores.');
    if (known.has(id) || id === 'item') complain(`the id "${id}" is taken. Give the step an id of its own.`);
    const list = forEach === undefined ? undefined : follow(forEach, { type: 'array' });
    if (list) {
      const item = partOf(list.schema, 0);
      if (!item) complain(`forEach needs a list, but ${forEach} is ${describe(list.schema)}.`);
      known.set('item', item ?? UNKNOWN);
    }
    const call = `tools.${name}(${spell(args, tool.input.json, 'args')})`;
    known.delete('item');
    known.set(id, list ? { type: 'array', items: resultOf(tool) } : resultOf(tool));
    if (!list) return `const $${id} = await ${call};`;
    return tool.effect === 'read'
      ? `const $${id} = await Promise.all(${list.code}.map(($item) => ${call}));`
      : `const $${id} = [];\nfor (const $item of ${list.code}) $${id}.push(await ${call});`;
  });
  where = 'The result';
  lines.push(`return ${spell(result ?? `$${[...known.keys()].at(-1)}`, UNKNOWN, 'it')};`);

  const fed = { type: 'object', properties: Object.fromEntries(inferred), required: [...inferred.keys()] };
  return { program: `${lines.join('\n')}\n`, input: input ?? fed, problems };
}

/** A cascade's own schema describes only the `result` inside what it returns. */
export function resultOf(tool: Tool): JsonSchema {
  const output = tool.output?.json ?? UNKNOWN;
  if (tool.kind !== 'cascade') return output;
  const others = ['confidence', 'level', 'strategy', 'reason', 'asOf', 'errors'].map((name) => [name, UNKNOWN]);
  return { type: 'object', properties: { result: output, ...Object.fromEntries(others) } };
}

/** The schema under `key`, or `undefined` when the schema rules it out. What it leaves open is checked at run time. */
function partOf(schema: JsonSchema, key: string | number): JsonSchema | undefined {
  const choices = choicesOf(schema);
  if (choices) {
    const parts = choices.map((choice) => partOf(choice, key)).filter((part) => part !== undefined);
    return parts.length > 1 ? { anyOf: parts } : parts[0];
  }
  const open = (inner: unknown): JsonSchema => (isRecord(inner) && !('$ref' in inner) ? inner : UNKNOWN);
  const types = typesOf(schema);
  if (key === 'length' && (types?.includes('array') || types?.includes('string'))) return { type: 'number' };
  if (types && !types.includes(typeof key === 'number' ? 'array' : 'object')) return undefined;
  if (typeof key === 'number') return open(schema.prefixItems ? UNKNOWN : schema.items);
  const { properties, additionalProperties, patternProperties } = schema;
  if (isRecord(properties) && Object.hasOwn(properties, key)) return open(properties[key]);
  // A schema that lists its properties is taken to list them all: a name outside it is nearly always a slip.
  return isRecord(properties) && !additionalProperties && !patternProperties ? undefined : open(additionalProperties);
}

function choicesOf({ anyOf, oneOf }: JsonSchema): JsonSchema[] | undefined {
  const choices = anyOf ?? oneOf;
  return Array.isArray(choices) ? choices.filter(isRecord) : undefined;
}

/** `undefined` when it may be anything. */
function typesOf(schema: JsonSchema): string[] | undefined {
  const choices = choicesOf(schema)?.map(typesOf);
  if (choices) return choices.includes(undefined) ? undefined : (choices as string[][]).flat();
  if (schema.type === undefined) return undefined;
  return ([schema.type].flat() as string[]).map((type) => (type === 'integer' ? 'number' : type));
}

function overlaps(given: JsonSchema, wanted: JsonSchema): boolean {
  const [has, needs] = [typesOf(given), typesOf(wanted)];
  if (has && needs && !has.some((type) => needs.includes(type))) return false;
  return !isRecord(given.items) || !isRecord(wanted.items) || overlaps(given.items, wanted.items);
}

function describe(schema: JsonSchema): string {
  if (isRecord(schema.properties)) return `{ ${Object.keys(schema.properties).join(', ')} }`;
  if (isRecord(schema.items)) return `a list of ${describe(schema.items)}`;
  return typesOf(schema)?.join(' or ') ?? 'anything';
}
