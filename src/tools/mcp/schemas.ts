/** A server's schemas. What can be checked is checked, and the rest lets a value pass: the server validates too. */
import { messageOf } from '../../domain/errors.ts';
import { isRecord, type JsonSchema } from '../../domain/json.ts';
import { KEYWORDS } from '../schema/keywords.ts';
import { translate } from '../schema/patterns.ts';
import { placeOf, withLongNumbers } from '../schema/places.ts';
import { rewrite } from '../schema/rewrite.ts';
import type { Schema } from '../schema/schema.ts';
import type { Checker } from './checker.ts';
import { PARTS, structuresOf } from './results.ts';

interface ArgumentSchema extends Schema {
  /** The arguments as the server takes them: a long number is bare digits again. */
  toSend(args: Record<string, unknown>): Record<string, unknown>;
}

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\D|$)/;
/** Providers compile the patterns that they are shown, each with its own engine, and refuse a request for one. */
const UNPORTABLE = /\\[pPk1-9]|\\u\{|\(\?[^:]/;

export function argumentSchema(source: unknown): ArgumentSchema {
  const shown = isRecord(source) ? inlineRoot(show(source)) : {};
  // Arguments are an object, whatever the schema says.
  const takesObject = isRecord(source) && placeOf(shown).admits('object');
  const json = { ...(takesObject && shown), type: 'object' };
  const asNumbers = (args: unknown, write: (digits: string) => unknown): unknown =>
    withLongNumbers(args, json, (digits) => (JSON_NUMBER.test(digits) ? write(digits) : digits));
  const checker = checkerOf(takesObject ? source : {}, 'input');
  return {
    json,
    source,
    async check(value) {
      const problem = isRecord(value) ? (await checker()).problemOf(asNumbers(value, Number)) : 'must be object';
      return problem === undefined ? { ok: true, value } : { ok: false, problem };
    },
    unchecked: async () =>
      takesObject ? (await checker()).unchecked : ['all of it (there is no schema of an object)'],
    toSend: (args) => asNumbers(args, (digits) => JSON.rawJSON(digits)) as Record<string, unknown>,
  };
}

export function resultSchema(source: unknown): Schema | undefined {
  if (source === undefined || source === null) return undefined;
  const json = isRecord(source) ? inlineRoot(show(source)) : {};
  const checker = checkerOf(isRecord(source) ? source : {}, 'output');
  return {
    json: withParts(json),
    source,
    async check(value) {
      const { problemOf } = await checker();
      const problems = structuresOf(value).map((each) => problemOf(withLongNumbers(each, json, Number)));
      return problems.includes(undefined) ? { ok: true, value } : { ok: false, problem: problems[0]! };
    },
    unchecked: async () => (isRecord(source) ? (await checker()).unchecked : ['all of it (it is no schema)']),
  };
}

function checkerOf(source: JsonSchema, io: 'input' | 'output'): () => Promise<Checker> {
  let checker: Promise<Checker> | undefined;
  return () =>
    (checker ??= import('./checker.ts').then(({ createChecker }) => {
      try {
        return createChecker(source, io);
      } catch (error) {
        return { problemOf: () => undefined, unchecked: [`all of it (${messageOf(error)})`] };
      }
    }));
}

/** The schema for models and declarations. One that is nested too deeply to read says nothing. */
function show(source: JsonSchema): JsonSchema {
  const pattern = (text: string): string | undefined =>
    translate(text) === text && !UNPORTABLE.test(text) ? text : undefined;
  try {
    return rewrite(source, { foreign: true, pattern, format: () => true }).json;
  } catch {
    return {};
  }
}

/** Providers want a tool's parameters at the top of its schema, not behind a reference. */
function inlineRoot(json: JsonSchema): JsonSchema {
  const { $ref, $defs, ...rest } = json;
  const isBare = Object.keys(rest).every((key) => key === 'type' || KEYWORDS.get(key)?.isNote);
  if (typeof $ref !== 'string' || !isBare) return json;
  const { [$ref.split('/').at(-1)!]: target, ...others } = $defs as Record<string, JsonSchema>;
  const needed = JSON.stringify($defs).includes(`"${$ref}"`) ? ($defs as JsonSchema) : others;
  return inlineRoot({ ...target, ...rest, ...(Object.keys(needed).length > 0 && { $defs: needed }) });
}

/** So that a program's author knows where the parts beside `structuredContent` are. */
function withParts(json: JsonSchema): JsonSchema {
  const parts = { type: 'array', items: { type: 'object' } };
  const { $defs, ...own } = json;
  if (isRecord(own.properties))
    return { ...json, properties: { ...own.properties, [PARTS]: own.properties[PARTS] ?? parts } };
  if (placeOf(json).admits('object')) return json;
  const wrapper = { type: 'object', properties: { result: own, [PARTS]: parts }, required: ['result', PARTS] };
  return { anyOf: [own, wrapper], ...($defs !== undefined && { $defs }) };
}
