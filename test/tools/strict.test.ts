import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { z } from 'zod';
import { refusingStrays } from '../../src/tools/schema/strict.ts';

/** Each puts a schema, and a value for it, inside another. */
const NESTINGS = {
  object: [(inner) => z.object({ inner }), (inner) => ({ inner })],
  loose: [(inner) => z.looseObject({ inner }), (inner) => ({ inner, other: 1 })],
  catchall: [(inner) => z.object({}).catchall(inner), (inner) => ({ inner })],
  array: [(inner) => z.array(inner), (inner) => [inner]],
  tuple: [(inner) => z.tuple([z.number()], inner), (inner) => [1, inner]],
  record: [(inner) => z.record(z.string(), inner), (inner) => ({ inner })],
  union: [(inner) => z.union([z.number(), inner])],
  tagged: [
    (inner) => z.discriminatedUnion('tag', [z.object({ tag: z.literal(1), inner }), z.object({ tag: z.literal(2) })]),
    (inner) => ({ tag: 1, inner }),
  ],
  both: [(inner) => z.object({ inner }).and(z.object({ other: z.number() })), (inner) => ({ inner, other: 1 })],
  optional: [(inner) => inner.optional()],
  nullable: [(inner) => inner.nullable()],
  default: [(inner) => inner.default(() => null)],
  lazy: [(inner) => z.lazy(() => inner)],
  refined: [(inner) => inner.refine(() => true)],
  transformed: [(inner) => inner.transform((parsed) => [parsed])],
  piped: [(inner) => z.looseObject({}).pipe(z.object({ inner })), (inner) => ({ inner })],
  decoded: [
    (inner) =>
      z
        .string()
        .transform((text) => JSON.parse(text))
        .pipe(inner),
    JSON.stringify,
  ],
  preprocessed: [(inner) => z.preprocess((given) => given, inner)],
};

test('at any depth a stray field is refused, and all else parses as the schema itself would', async () => {
  const property = fc.property(fc.array(fc.constantFrom(...Object.keys(NESTINGS)), { maxLength: 4 }), (names) => {
    const schema = names.reduce((inner, name) => NESTINGS[name][0](inner), z.object({ n: z.number().default(1) }));
    const nest = (leaf) => names.reduce((inner, name) => NESTINGS[name][1]?.(inner) ?? inner, leaf);
    const strict = refusingStrays(schema);
    expect(strict.parse(nest({}))).toEqual(schema.parse(nest({})));
    expect(strict.safeParse(nest({ dryRun: true })).error?.message).toContain('dryRun');
    expect(schema.safeParse(nest({ dryRun: true })).success).toBe(true);
  });
  await fc.assert(property, { seed: 5, numRuns: 400 });
});

test('a schema that holds itself is strict all the way down', () => {
  const tree = z.object({
    get children() {
      return z.array(tree);
    },
  });
  const parses = (leaf) => refusingStrays(tree).safeParse({ children: [{ children: [leaf] }] }).success;
  expect([parses({ children: [] }), parses({ children: [], stray: 1 })]).toEqual([true, false]);
});
