/** The keywords of JSON Schema 2020-12, and how other drafts and OpenAPI spell the same things. */
import { isLongNumber } from '../../domain/json-text.ts';
import { isRecord, listOf, type JsonSchema } from '../../domain/json.ts';

interface Keyword {
  /** What its value must be, to follow "must be". */
  expected: string;
  fits(value: unknown): boolean;
  /** Where its value holds schemas. */
  holds?: 'one' | 'list' | 'map';
  /** It says nothing about which values are valid. */
  isNote?: boolean;
}

export const TYPES: unknown[] = ['null', 'boolean', 'number', 'integer', 'string', 'array', 'object'];
const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'];
const COUNTS = ['Length', 'Items', 'Properties', 'Contains'].flatMap((what) => [`min${what}`, `max${what}`]);

const isString = (value: unknown): boolean => typeof value === 'string';
const isNames = (value: unknown): boolean => Array.isArray(value) && value.every(isString);
const isFilled = (value: unknown): boolean => Array.isArray(value) && value.length > 0;
const STRING = { expected: 'string', fits: isString };
const BOOLEAN = { expected: 'boolean', fits: (value: unknown) => typeof value === 'boolean' };
const SCHEMA: Keyword = { expected: 'a schema', fits: isSchema, holds: 'one' };
const ANY = { expected: 'a value', fits: () => true };

const GROUPS: [string[], Keyword][] = [
  [['title', 'description', '$comment', 'contentEncoding', 'contentMediaType'], { ...STRING, isNote: true }],
  [['deprecated', 'readOnly', 'writeOnly'], { ...BOOLEAN, isNote: true }],
  [['default'], { ...ANY, isNote: true }],
  [['examples'], { expected: 'a list', fits: Array.isArray, isNote: true }],
  [['const'], ANY],
  [['enum'], { expected: 'a list of values', fits: isFilled }],
  [['pattern', 'format', '$ref', '$dynamicRef', '$recursiveRef'], STRING],
  [['uniqueItems', 'nullable'], BOOLEAN],
  [BOUNDS, { expected: 'a number', fits: Number.isFinite }],
  [['multipleOf'], { expected: 'a number above 0', fits: (value) => Number.isFinite(value) && Number(value) > 0 }],
  [COUNTS, { expected: 'a whole number', fits: (value) => Number.isInteger(value) && Number(value) >= 0 }],
  [['required'], { expected: 'a list of names', fits: isNames }],
  [
    ['dependentRequired'],
    { expected: 'lists of names', fits: (value) => isRecord(value) && Object.values(value).every(isNames) },
  ],
  [
    ['type'],
    {
      expected: `one of ${TYPES.join(', ')}`,
      fits: (value) => isFilled([value].flat()) && [value].flat().every((type) => TYPES.includes(type)),
    },
  ],
  [['not', 'if', 'then', 'else', 'items', 'contains', 'propertyNames'], SCHEMA],
  [['additionalProperties', 'unevaluatedProperties', 'unevaluatedItems'], SCHEMA],
  [['allOf', 'anyOf', 'oneOf', 'prefixItems'], { expected: 'a list of schemas', fits: isFilled, holds: 'list' }],
  [
    ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'],
    { expected: 'an object of schemas', fits: isRecord, holds: 'map' },
  ],
];

export const KEYWORDS = new Map(GROUPS.flatMap(([names, keyword]) => names.map((name) => [name, keyword] as const)));

/** Known, and of no use once references are resolved. */
export const PASSED_OVER =
  /^(x-.*|\$(schema|id|anchor|dynamicAnchor|recursiveAnchor|vocabulary)|contentSchema|additionalItems|example|discriminator|externalDocs|xml)$/;

const TYPE_NAMES: [RegExp, string][] = [
  [/^(u?int(eger|\d*)|long)$/i, 'integer'],
  [/^(number|float\d*|double)$/i, 'number'],
  [/^str(ing)?$/i, 'string'],
  [/^bool(ean)?$/i, 'boolean'],
  [/^(array|list)$/i, 'array'],
  [/^(object|dict|map)$/i, 'object'],
  [/^(null|none)$/i, 'null'],
];

export function isSchema(value: unknown): value is JsonSchema | boolean {
  return isRecord(value) || typeof value === 'boolean';
}

/** One schema's own keywords as 2020-12 has them, or `schema` itself when it has them so. */
export function modernize(schema: JsonSchema): JsonSchema {
  const changes: JsonSchema = {};
  const { items, additionalItems, dependencies, properties, required, id } = schema;
  if (Array.isArray(items)) {
    changes.prefixItems = items.length > 0 ? items : undefined;
    changes.items = additionalItems;
  }
  for (const [bound, exclusive] of [
    ['minimum', 'exclusiveMinimum'],
    ['maximum', 'exclusiveMaximum'],
  ] as const) {
    if (typeof schema[exclusive] !== 'boolean') continue;
    changes[exclusive] = schema[exclusive] ? schema[bound] : undefined;
    if (schema[exclusive]) changes[bound] = undefined;
  }
  if (isRecord(dependencies)) {
    const { names, schemas } = Object.groupBy(Object.entries(dependencies), ([, each]) =>
      Array.isArray(each) ? 'names' : 'schemas',
    );
    if (names) changes.dependentRequired = Object.fromEntries(names);
    if (schemas) changes.dependentSchemas = Object.fromEntries(schemas);
    changes.dependencies = undefined;
  }
  if (typeof required === 'boolean') changes.required = undefined;
  const marked = Object.entries(isRecord(properties) ? properties : {}).flatMap(([name, field]) =>
    isRecord(field) && field.required === true ? [name] : [],
  );
  if (marked.length > 0) changes.required = [...listOf(required), ...marked];
  if (typeof id === 'string') changes.id = undefined;
  return Object.keys(changes).length === 0 ? schema : { ...schema, ...changes };
}

/** What is no JSON Schema of any draft, and can mean only one thing. */
export function mend(schema: JsonSchema): JsonSchema {
  // Go and Java write null for what is not set, and PHP an empty list for an empty object.
  const isUnset = (key: string, value: unknown): boolean =>
    key !== 'const' && key !== 'default' && (value === null || (Array.isArray(value) && value.length === 0));
  const mended = Object.fromEntries(Object.entries(schema).filter(([key, value]) => !isUnset(key, value)));
  const typeOf = (name: unknown): unknown =>
    name === null ? 'null' : (TYPE_NAMES.find(([names]) => typeof name === 'string' && names.test(name))?.[1] ?? name);
  if (mended.type) mended.type = Array.isArray(mended.type) ? mended.type.map(typeOf) : typeOf(mended.type);
  if (mended.type === 'any') delete mended.type;
  if (mended['x-nullable'] === true) mended.nullable = true;
  for (const key of [...BOUNDS, ...COUNTS]) if (isLongNumber(mended[key])) mended[key] = Number(mended[key]);
  return mended;
}

/** OpenAPI's `nullable: true`. */
export function orNull(schema: JsonSchema): JsonSchema {
  const { description, ...rest } = schema;
  if (['$ref', 'const', 'enum', 'allOf', 'anyOf', 'oneOf', 'not', 'if'].some((keyword) => keyword in schema)) {
    return { ...(description !== undefined && { description }), anyOf: [rest, { type: 'null' }] };
  }
  return schema.type === undefined ? schema : { ...schema, type: [...new Set([schema.type, 'null'].flat())] };
}
