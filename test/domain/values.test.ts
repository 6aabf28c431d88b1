/** The parser, the writer and the reading of arguments, with no worker. */
import { describe, expect, test } from '@jest/globals';
import { z } from 'zod';
import { checkArguments } from '../../src/tools/arguments.ts';
import { tighten } from '../../src/tools/arguments.ts';
import { toArgumentSchema } from '../../src/tools/schema/schema.ts';
import { parseArguments, parseExactly, parseJson } from '../../src/domain/json-text.ts';
import { decodeValue, encodeArguments, encodeValue } from '../../src/domain/wire.ts';
import { fault, outcomeOf, samples, texts, values } from '../support/samples.ts';

const ID = '2512292042121000001';

test('the writer passes a value on equal, or refuses it with its path', async () => {
  for (const sample of await samples(values, 1000)) {
    for (const encode of [encodeValue, encodeArguments]) {
      const outcome = await outcomeOf(() => decodeValue(encode({ v: sample.sent }, 'it')).v);
      expect(fault(sample, outcome, 'v')).toBeUndefined();
    }
  }
});

test('the parser keeps every digit, or refuses with the path', async () => {
  for (const sample of await samples(texts, 1000)) {
    expect(fault(sample, { value: parseJson(sample.sent) })).toBeUndefined();
    expect(fault(sample, { value: parseArguments(sample.sent) })).toBeUndefined();
    expect(fault(sample, await outcomeOf(() => parseExactly(`{"v":${sample.sent}}`, 'it').v), 'v')).toBeUndefined();
  }
});

test.each([
  ['9007199254740991', true],
  ['1000000000000000000', true],
  ['0.10000000000000001', true],
  ['1.50000000000000000000', true],
  ['0.000000000000000000', true],
  ['6.02214076e23', true],
  ['9007199254740993', false],
  ['9223372036854775808', false],
  ['1.915883588174806058e18', false],
  ['1.000000000000000001', false],
  ['1e400', false],
  ['1e-400', false],
])('in arguments, %s is a number: %s', (digits, isNumber) => {
  expect(parseArguments(digits)).toBe(isNumber ? Number(digits) : digits);
});

describe('arguments', () => {
  const check = (schema, args) => checkArguments({ input: toArgumentSchema(schema) }, encodeArguments(args, 'them'));
  const where = (schema) => z.object({ where: schema });

  test.each([
    ['a record', where(z.record(z.string(), z.string()))],
    ['a loose object', where(z.looseObject({ name: z.string().optional() }))],
    ['anything', where(z.unknown())],
    ['an optional record', where(z.record(z.string(), z.string().optional()).nullish())],
    ['an object of a JSON Schema with no fields', { type: 'object', properties: { where: { type: 'object' } } }],
  ])('an undefined field of %s is refused', async (_name, schema) => {
    const { problem } = await check(schema, { where: { id: undefined } });
    expect(problem).toMatch(/^where\.id is undefined/);
  });

  test('an undefined field that is optional stays absent, in a list, a union or a recursive schema', async () => {
    const node = z.object({
      note: z.string().optional(),
      get children() {
        return z.array(node).optional();
      },
    });
    const schema = z.object({ to: z.union([z.string(), z.looseObject({ cc: z.string().optional() })]), node });
    const args = { to: { cc: undefined }, node: { children: [{ note: undefined }] }, unknown: undefined };
    expect(await check(schema, args)).toEqual({ ok: true, value: { to: {}, node: { children: [{}] } } });
  });

  test.each([
    [z.string(), ID],
    [z.coerce.bigint(), BigInt(ID)],
    [z.union([z.number(), z.string()]), ID],
  ])('a long id reaches a schema that can hold it (%#)', async (id, value) => {
    expect(await check(z.object({ id }), { id: ID })).toEqual({ ok: true, value: { id: value } });
  });

  test.each([z.number(), z.int(), z.coerce.number()])('and one that would round it refuses it (%#)', async (id) => {
    const { problem } = await check(z.object({ ids: z.array(id) }), { ids: [1, ID] });
    expect(problem).toMatch(/^ids\[1\] takes a number, .* 2512292042121000001\. .* as a string$/);
  });

  test.each([
    [z.coerce.number(), null],
    [z.coerce.number().optional(), ' '],
    [z.coerce.number().default(1), []],
    [z.coerce.date(), null],
    [z.coerce.bigint(), ''],
    [z.coerce.string(), null],
  ])('no value is not coerced into 0, 1970 or "null" (%#)', async (field, given) => {
    expect((await check(z.object({ field }), { field: given })).problem).toMatch(
      /^field: expected \w+, received no value/,
    );
  });

  test('a coerced field may still be absent, null where that is allowed, or text', async () => {
    const [a, b, c] = [z.coerce.date().optional(), z.coerce.number().nullable(), z.coerce.number().default(3)];
    const { value } = await check(z.object({ a, b, c, d: c, e: z.coerce.string() }), { b: null, d: '4', e: '' });
    expect(value).toEqual({ b: null, c: 3, d: 4, e: '' });
  });

  test('a large number that is meant as it prints can be sent as a string', async () => {
    expect((await check(z.object({ ns: z.number() }), { ns: '1767052800123000000' })).value).toEqual({
      ns: 1767052800123e6,
    });
  });

  test('a number that came rounded from elsewhere is refused', async () => {
    const input = toArgumentSchema(z.object({ id: z.number() }));
    expect((await checkArguments({ input }, { json: `{"id":${ID}}` })).problem).toMatch(/^id .* Send it as a string/);
  });
});

describe("a model's loose arguments", () => {
  const meant = async (field, given) => (await tighten({ field: given }, toArgumentSchema(z.object({ field })))).field;

  test.each([
    ['null for an optional field', z.string().optional(), null, undefined],
    ['null for a field with a default', z.coerce.number().default(5), null, undefined],
    ['null for an optional date', z.coerce.date().optional(), null, undefined],
    ['null deep in a list', z.array(z.object({ a: z.int().optional() })), [{ a: null }], [{}]],
    ['a list as text', z.array(z.string()), '["a"]', ['a']],
    ['an object as text', z.object({ a: z.int().optional(), b: z.array(z.int()) }), '{"a":null,"b":"[1]"}', { b: [1] }],
    ['a number as text', z.number(), '5.5', 5.5],
    ['false as text', z.coerce.boolean(), 'false', false],
    ['a long id in a list as text', z.array(z.string()), `[${ID}]`, [ID]],
  ])('%s is read as it was meant', async (_name, field, given, value) => {
    expect(await meant(field, given)).toEqual(value);
  });

  test.each([
    ['null where null means something', z.string().nullish(), null],
    ['null for a date that may be null', z.coerce.date().nullish(), null],
    ['null for a required field', z.string(), null],
    ['null in a record', z.record(z.string(), z.string()), { id: null }],
    ['null in a list', z.array(z.string()), [null]],
    ['text where text is taken too', z.union([z.string(), z.array(z.string())]), '["a"]'],
    ['text where anything is taken', z.unknown(), '{"a":1}'],
    ['text of another type', z.array(z.string()), '{"a":1}'],
    ['a code with leading zeros', z.number(), '007'],
    ['a long id', z.number(), ID],
    ['text that the schema decodes itself', z.preprocess((text) => JSON.parse(text), z.array(z.string())), '["a"]'],
  ])('%s is left as it is', async (_name, field, given) => {
    expect(await meant(field, given)).toEqual(given);
  });
});
