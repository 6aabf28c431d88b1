import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { differences, revive, takeSnapshot } from '../../src/calls/snapshot.ts';

const key = fc.constantFrom('a', 'b', '0', '', 'value', 'constructor');
const { value } = fc.letrec((inner) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, undefined, true, 'text', '7', 7, 7n, Number.NaN, -Infinity, new Date(7), Uint8Array.of(7)),
    fc.array(inner('value'), { maxLength: 3 }),
    fc.dictionary(key, inner('value'), { maxKeys: 3, noNullPrototype: true }),
    fc.array(fc.tuple(key, inner('value')), { maxLength: 3 }).map((entries) => new Map(entries)),
    fc.uniqueArray(fc.integer(), { maxLength: 3 }).map((items) => new Set(items)),
  ),
}));
const stored = (given) => {
  const { shown, kinds } = takeSnapshot(given, null);
  return { shown, kinds: JSON.parse(JSON.stringify(kinds)) };
};

test('a parsed value comes back from the store with its types', async () => {
  const property = fc.property(value, (given) => {
    expect(fc.stringify(sorted(revive(stored(given), new Map())))).toBe(fc.stringify(sorted(given)));
  });
  await fc.assert(property, { seed: 11, numRuns: 1000 });
});

test('two values have no differences only when they are the same', async () => {
  const property = fc.property(value, value, (a, b) => {
    expect(differences(stored(a), stored(a))).toEqual([]);
    expect(differences(stored(a), stored(b)).length === 0).toBe(fc.stringify(sorted(a)) === fc.stringify(sorted(b)));
  });
  await fc.assert(property, { seed: 11, numRuns: 1000 });
});

/** The order of keys means nothing. */
function sorted(item) {
  const pairs = (entries) => entries.map(([name, each]) => [name, sorted(each)]).sort(([a], [b]) => (a < b ? -1 : 1));
  if (item instanceof Map) return new Map(pairs([...item]));
  if (Array.isArray(item)) return item.map(sorted);
  return Object.prototype.toString.call(item) === '[object Object]' ? { fields: pairs(Object.entries(item)) } : item;
}
