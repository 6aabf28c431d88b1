import type { ErrorObject, ValidateFunction } from 'ajv';
import { stringify } from 'safe-stable-stringify';
import { z } from 'zod';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import type { JsonSchema } from '../domain/json.ts';
import { formatPath } from '../domain/wire.ts';
import { refusingStrays } from './strict.ts';

export type Checked<T = unknown> = { ok: true; value: T } | { ok: false; problem: string };

/** A zod schema or a JSON Schema, behind one face. */
export interface Schema {
  json: JsonSchema;
  /** Gives the value with its defaults filled in, or says what is wrong and where. */
  check(value: unknown): Promise<Checked>;
  /** It may refuse a value that `json` lets through: it has refinements or transforms. */
  refined?: boolean;
  /** For a tool's arguments: the schema as it was written, which drops the fields that this one refuses. */
  lenient?: Schema;
}

const MAX_PROBLEMS = 5;
/** The kinds of zod schemas and checks that run code, which JSON Schema cannot hold. */
const CODE: string[] = ['custom', 'transform', 'pipe', 'overwrite'];

/** `io` picks the side of a zod transform or default that `json` describes. */
export function toSchema(source: z.ZodType | JsonSchema, io: 'input' | 'output'): Schema {
  return '_zod' in source ? fromZod(source as z.ZodType, io) : fromJsonSchema(source);
}

/** Refuses a field that would be dropped, because its sender and its approver would both take it to count. */
export function toArgumentSchema(source: z.ZodType | JsonSchema): Schema {
  const lenient = toSchema(source, 'input');
  if (!('_zod' in source)) return lenient;
  return { ...lenient, lenient, check: (value) => checkWith(refusingStrays(source as z.ZodType), value) };
}

export function describeIssues(issues: readonly { path: readonly PropertyKey[]; message: string }[]): string {
  const shown = issues
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => (path.length === 0 ? message : `${formatPath(path)}: ${message}`));
  if (issues.length > MAX_PROBLEMS) shown.push(`and ${issues.length - MAX_PROBLEMS} more`);
  return shown.join('; ');
}

function fromZod(schema: z.ZodType, io: 'input' | 'output'): Schema {
  let refined = false;
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      refined ||= [def.type, ...(def.checks ?? []).map(({ _zod }) => _zod.def.check)].some((kind) =>
        CODE.includes(kind),
      );
      // One draw of a random default is no default: a model would copy it, and each process would have another schema.
      const draw = (): string | undefined => ('defaultValue' in def ? stringify(def.defaultValue) : undefined);
      if (draw() !== draw()) delete jsonSchema.default;
    },
  });
  return { json, refined, check: (value) => checkWith(schema, value) };
}

async function checkWith(schema: z.ZodType, value: unknown): Promise<Checked> {
  const parsed = await schema.safeParseAsync(value);
  return parsed.success
    ? { ok: true, value: parsed.data }
    : { ok: false, problem: describeIssues(parsed.error.issues) };
}

function fromJsonSchema(json: JsonSchema): Schema {
  let compiled: Promise<ValidateFunction> | undefined;
  return {
    json,
    async check(value) {
      const validate = await (compiled ??= compile(json));
      return validate(value)
        ? { ok: true, value }
        : { ok: false, problem: describeIssues(validate.errors!.map(issueOf)) };
    },
  };
}

/** Throws `invalid_input` when `schema` is not a JSON Schema. */
async function compile(schema: JsonSchema): Promise<ValidateFunction> {
  const [{ Ajv2020 }, formats] = await Promise.all([import('ajv/dist/2020.js'), import('ajv-formats')]);
  // An instance each, so that two schemas with one `$id` cannot meet.
  const ajv = new Ajv2020({ strict: false, allErrors: true, validateSchema: false, meta: false, logger: false });
  formats.default.default(ajv);
  const { $schema: _dialect, $async: _async, ...rest } = schema;
  try {
    return ajv.compile(rest);
  } catch (error) {
    throw new ToolwrightError('invalid_input', `The JSON Schema is not valid: ${messageOf(error)}`);
  }
}

function issueOf({ instancePath, message = 'is not valid', params }: ErrorObject): {
  path: PropertyKey[];
  message: string;
} {
  const path = instancePath
    .split('/')
    .slice(1)
    .map((key) => (/^\d+$/.test(key) ? Number(key) : key.replaceAll('~1', '/').replaceAll('~0', '~')));
  const detail: unknown = params.additionalProperty ?? params.allowedValues;
  return { path, message: detail === undefined ? message : `${message} (${JSON.stringify(detail)})` };
}
