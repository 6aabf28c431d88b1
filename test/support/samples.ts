/** Seeded values for every boundary. What each must arrive as is known from how it was built, and not from our code. */
import * as fc from 'fast-check';
import { formatPath } from '../../src/domain/wire.ts';

export const SEED = 20_261_230;

const sound = fc.double({ noNaN: true, min: -(2 ** 53 - 1), max: 2 ** 53 - 1 }).map((number) => number + 0);
const huge = fc.double({ noNaN: true, min: 1e21, max: Number.MAX_VALUE });
/** Odd, so that no number holds it. */
const longId = fc.bigInt(2n ** 52n, 10n ** 19n).map((half) => half * 2n + 1n);
const text = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 8 }),
  fc.constantFrom('', '\0', '\ud800', '\u2028', '007', 'null', '"', '\\', '9007199254740993', 'x'.repeat(3000)),
);
// V8's JSON.parse can take an escaped name for an earlier one that has a backslash in it, so no name here has one.
const name = fc.oneof(
  fc.constantFrom('id', 'a b', '', '0', '__proto__', 'constructor', 'toJSON', 'then', '$ref'),
  text.filter((each) => each.length < 20 && !each.includes('\\')),
);
const plain = fc.oneof(fc.constant(null), fc.boolean(), fc.integer(), sound, huge, text);

/** `leaf` gives `{ sent, arrives, bad? }`. A tree has the same, with the paths of its bad leaves. */
function trees(leaf, list, record) {
  const under = (key, { bad }) => bad.map((path) => [key, ...path]);
  return fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 3 },
      leaf.map(({ bad, ...rest }) => ({ ...rest, bad: bad ? [[]] : [] })),
      fc.array(tie('tree'), { maxLength: 3 }).map((items) => ({
        sent: list(items.map(({ sent }) => sent)),
        arrives: items.map(({ arrives }) => arrives),
        bad: items.flatMap((item, index) => under(index, item)),
      })),
      fc.uniqueArray(fc.tuple(name, tie('tree')), { maxLength: 3, selector: ([key]) => key }).map((fields) => ({
        sent: record(fields.map(([key, { sent }]) => [key, sent])),
        arrives: Object.fromEntries(fields.map(([key, { arrives }]) => [key, arrives])),
        bad: fields.flatMap(([key, item]) => under(key, item)),
      })),
    ),
  })).tree;
}

/** JavaScript values. A bad one cannot cross. */
export const values = trees(
  fc.oneof(
    { weight: 8, arbitrary: plain.map((each) => ({ sent: each, arrives: each })) },
    longId.map((id) => ({ sent: id, arrives: String(id) })),
    fc.date({ noInvalidDate: true }).map((date) => ({ sent: date, arrives: date.toISOString() })),
    fc.integer().map((n) => ({ sent: new Map([['n', new Set([BigInt(n)])]]), arrives: { n: [n] } })),
    fc
      .constantFrom(NaN, Infinity, new Date(NaN), /a/, Symbol('s'))
      .map((sent) => ({ sent, arrives: 'never', bad: true })),
  ),
  (items) => items,
  Object.fromEntries,
);

/** JSON texts. A bad one holds an integer that no number does, which may arrive as a string of its digits. */
export const texts = trees(
  fc.oneof(
    { weight: 3, arbitrary: plain.map((each) => ({ sent: JSON.stringify(each), arrives: each })) },
    fc
      .tuple(fc.constantFrom('', '-'), longId)
      .map(([sign, id]) => ({ sent: sign + id, arrives: sign + id, bad: true })),
  ),
  (items) => `[${items.join(', ')}]`,
  (fields) => `{${fields.map(([key, item]) => `${JSON.stringify(key)}: ${item}`).join(', ')}}`,
);

export function samples(arbitrary, count) {
  return fc.sample(arbitrary, { seed: SEED, numRuns: count });
}

/**
 * Nothing when a good sample arrived equal, or a bad one was refused with its path; otherwise what came of it.
 * `under` is the path to the sample in what was sent. JSON tells an own `__proto__` from a prototype, in any realm.
 */
export function fault(sample, { value, message }, ...under) {
  const isRight =
    message === undefined
      ? JSON.stringify(value) === JSON.stringify(sample.arrives)
      : sample.bad?.some((path) => message.includes(`${formatPath([...under, ...path])} in `));
  return isRight ? undefined : { sent: sample.sent, value, message };
}

/** What `cross` gives or throws, for `fault`. */
export async function outcomeOf(cross) {
  try {
    return { value: await cross() };
  } catch ({ message }) {
    return { message };
  }
}

export const isBad = ({ bad }) => bad.length > 0;

/** Many samples as one list. */
export function together(all) {
  return { sent: all.map(({ sent }) => sent), arrives: all.map(({ arrives }) => arrives) };
}
