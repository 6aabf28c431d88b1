/** JSON Schema ignores what it does not know, so a slip in a schema that a person wrote would let every value pass. */
import { createRequire } from 'node:module';
import type { ValidateFunction } from 'ajv';
import { isRecord } from '../domain/json.ts';

/** JSON Schema's own schema, closed to all but its keywords, OpenAPI's annotations and `x-` extensions. */
const KNOWN_KEYWORDS = {
  $id: 'known-keywords',
  $dynamicAnchor: 'meta',
  $ref: 'https://json-schema.org/draft/2020-12/schema',
  properties: { example: true, nullable: true, discriminator: true, externalDocs: true, xml: true },
  patternProperties: { '^x-': true },
  unevaluatedProperties: false,
};

let validate: ValidateFunction | undefined;

/** What is wrong with `schema` as a JSON Schema, if anything. */
export function slipIn(schema: object): string | undefined {
  if (holdsZod(schema)) return 'has zod schemas inside a plain object; wrap them, as in z.object({ … })';
  validate ??= compile();
  if (validate(schema)) return undefined;
  const { instancePath, message, params } = validate.errors![0]!;
  const where = instancePath && ` at ${instancePath}`;
  if (params.unevaluatedProperty === undefined) return `is not a JSON Schema: the value${where} ${message}`;
  return `has "${params.unevaluatedProperty}"${where}, which is no keyword of JSON Schema (fields go under "properties")`;
}

function holdsZod(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(holdsZod);
  return isRecord(value) && ('_zod' in value || Object.values(value).some(holdsZod));
}

/** Loaded on first use, because most configs have only zod schemas. */
function compile(): ValidateFunction {
  const { Ajv2020 } = createRequire(import.meta.url)('ajv/dist/2020.js') as typeof import('ajv/dist/2020.js');
  return new Ajv2020({ strict: false, validateFormats: false }).compile(KNOWN_KEYWORDS);
}
