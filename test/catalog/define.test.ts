import { expect, test } from '@jest/globals';
import { defineTool, z } from '../../src/index.ts';

const define = (schemas) =>
  defineTool({ name: 'pay', description: 'Pays', input: z.object({}), effect: 'write', run: () => 1, ...schemas });

test.each([
  [{ amount: z.number() }, /wrap them, as in z.object/],
  [{ title: z.string() }, /wrap them/],
  [{ type: 'object', properties: { amount: z.number() } }, /wrap them/],
  [{ amount: { type: 'number' } }, /"amount", which is no keyword/],
  [{ title: { type: 'string' } }, /the value at \/title must be string/],
  [{ type: 'object', require: ['amount'] }, /"require", which/],
  [{ properties: { lines: { items: { minimun: 1 } } } }, /"minimun" at \/properties\/lines\/items/],
  [{ properties: { amount: { type: 'float' } } }, /at \/properties\/amount\/type/],
])('a schema that would check nothing is refused: %#', (schema, message) => {
  expect(() => define({ input: schema })).toThrow(message);
  expect(() => define({ output: schema })).toThrow(message);
});

test('a JSON Schema as generators write it is taken, and checks its values', async () => {
  const { input } = define({
    input: {
      $schema: 'http://json-schema.org/draft-07/schema#',
      type: 'object',
      'x-owner': 'billing',
      definitions: { cents: { type: 'integer', format: 'int64', nullable: true, example: 5 } },
      properties: { amount: { $ref: '#/definitions/cents' }, require: { default: { any: 'thing' } } },
      required: ['amount'],
    },
  });
  expect([(await input.check({ amount: 5 })).ok, (await input.check({ amount: 'lots' })).ok]).toEqual([true, false]);
});
