/** Validating by a JSON Schema of 2020-12. Loaded on first use, because most configs have only zod schemas. */
import { createContext, Script } from 'node:vm';
import type { ErrorObject } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { Decimal } from 'decimal.js';
import type { JsonSchema } from '../../domain/json.ts';

/** What is wrong with a value, or `undefined` if finding out took over `limitMs`. */
export type Validator = (value: unknown, limitMs: number) => ErrorObject[] | undefined;

/** Only these can take longer than the value is large. */
const MAY_RUN_ON = /"(pattern|patternProperties|\$ref)":/;
/** A script's timeout is the one thing that stops a regular expression on this thread. */
const runner = new Script('work()');
const context = createContext({ work: undefined });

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
  return (value, timeout) => {
    context.work = () => errorsIn(value);
    try {
      return runner.runInContext(context, { timeout }) as ErrorObject[];
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      return undefined;
    } finally {
      context.work = undefined;
    }
  };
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
