import { expect, test } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { z } from 'zod';
import { toolInput } from '../../src/models/schemas.ts';

test('a union becomes one object that says which fields go together', () => {
  const payment = z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('card'), amount: z.number(), number: z.string() }),
    z.object({ kind: z.literal('bank'), amount: z.number(), iban: z.string().optional() }),
  ]);
  expect(toolInput(z.toJSONSchema(payment))).toEqual({
    type: 'object',
    description: 'Give one of: { kind: "card", amount, number } or { kind: "bank", amount, iban? }.',
    properties: {
      kind: { type: 'string', enum: ['card', 'bank'] },
      amount: { type: 'number' },
      number: { type: 'string' },
      iban: { type: 'string' },
    },
    required: ['kind', 'amount'],
  });
});

test('references still lead somewhere, and one that goes in a circle ends', () => {
  const $defs = { node: { anyOf: [{ properties: { next: { $ref: '#/$defs/node' } } }, { $ref: '#/$defs/node' }] } };
  const branches = [{ properties: { from: { type: 'string' }, to: { $ref: '#/oneOf/0/properties/from' } } }];
  const input = toolInput({ $defs, $ref: '#/$defs/node', oneOf: branches });
  expect(input).toMatchObject({ $defs, properties: { next: { $ref: '#/$defs/node' }, to: { type: 'string' } } });
});

test('every list has items, and a tuple is written the newer way', () => {
  const properties = { any: { type: ['array', 'null'] }, pair: { type: 'array', items: [{ type: 'string' }] } };
  expect(toolInput({ properties }).properties).toEqual({
    any: { type: ['array', 'null'], items: {} },
    pair: { type: 'array', prefixItems: [{ type: 'string' }], items: {} },
  });
});

test('what fits a branch of a union of closed objects fits what the model is shown', async () => {
  const field = fc.constantFrom({ type: 'string' }, { type: 'number' }, { const: 'x' }, { enum: ['y', 1] });
  const name = fc.constantFrom('a', 'b', 'c');
  const branch = fc
    .dictionary(name, field)
    .chain((properties) =>
      fc.subarray(Object.keys(properties)).map((required) => ({ properties, required, additionalProperties: false })),
    );
  const values = fc.array(fc.dictionary(name, fc.constantFrom('x', 'y', 1)), { minLength: 30 });
  const ajv = new Ajv2020({ strict: false });
  let fitting = 0;
  const keyword = fc.constantFrom('oneOf', 'anyOf', 'allOf');
  const admits = fc.property(
    keyword,
    fc.array(branch, { minLength: 1, maxLength: 3 }),
    values,
    (key, branches, all) => {
      const [original, shown] = [{ [key]: branches }, toolInput({ [key]: branches })].map((schema) =>
        ajv.compile(schema),
      );
      const valid = all.filter((value) => original(value));
      fitting += valid.length;
      expect(valid.filter((value) => !shown(value))).toEqual([]);
    },
  );
  await fc.assert(admits, { seed: 1, numRuns: 60 });
  expect(fitting).toBeGreaterThan(60);
});
