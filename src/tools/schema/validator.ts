/** Validating by a JSON Schema of 2020-12. Loaded on first use, because most configs have only zod schemas. */
import type { ErrorObject } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { Decimal } from 'decimal.js';
import type { JsonSchema } from '../../domain/json.ts';
import { withinTime } from '../../sandbox/time-limit.ts';

/** What is wrong with a value, or `undefined` if finding out took over `limitMs`. */
export type Validator = (value: unknown, limitMs: number) => ErrorObject[] | undefined;

/** Only these can take longer than the value is large. */
const MAY_RUN_ON = /"(pattern|patternProperties|\$ref)":/;

export function compile(schema: JsonSchema, adjust?: (ajv: Ajv2020) => void): Validator {
  // An instance each, so that two schemas with one `$id` cannot meet.
  const ajv = new Ajv2020({
    strict: false,
    allErrors: true,
    ownProperties: true,
    validateSchema: false,
    meta: false,
    logger: false,
  });
  formats.default(ajv);
  // In binary, 19.99 is no multiple of 0.01.
  replaceKeyword(ajv, 'multipleOf', 'number', (step: number) => ({
    message: `must be multiple of ${step}`,
    test: (value: number) => Number.isInteger(value / step) || new Decimal(value).mod(step).isZero(),
  }));
  adjust?.(ajv);
  const { $schema: _dialect, $async: _async, ...rest } = schema;
  const validate = ajv.compile(rest);
  const errorsIn = (value: unknown): ErrorObject[] => (validate(value) ? [] : validate.errors!);
  if (!MAY_RUN_ON.test(JSON.stringify(rest))) return errorsIn;
  return (value, limitMs) => withinTime(limitMs, () => errorsIn(value));
}

export function replaceKeyword<Setting, Value>(
  ajv: Ajv2020,
  keyword: string,
  type: 'string' | 'number' | 'array',
  rule: (setting: Setting) => { message: string; test: (value: Value) => boolean },
): void {
  ajv.removeKeyword(keyword).addKeyword({
    keyword,
    type,
    errors: false,
    error: { message: ({ schema }) => rule(schema as Setting).message },
    compile: (setting: Setting) => rule(setting).test,
  });
}
