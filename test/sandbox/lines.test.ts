import { expect, test } from '@jest/globals';
import { DEFAULT_LIMITS } from '../../src/domain/limits.ts';
import { encodeValue } from '../../src/domain/wire.ts';
import { runToEnd } from '../../src/programs/driver.ts';
import { useSandbox } from './support.ts';

const { sandbox, compile } = useSandbox();

/** Each call passes the line that it stands on. */
const PROGRAMS = {
  'types, imports and helpers': `import Decimal from 'decimal.js';
    interface Row {
      at: number;
    }
    enum Kind { A, B }
    async function pay(row: Row): Promise<void> {
      await sleep(0);
      await tools.pay({ at: 8, kind: Kind.A, sum: String(new Decimal(row.at)) });
    }
    for (const at of [1, 2]) await pay({ at });
    for await (const each of [tools.get({ at: 11 })]) await tools.put({ at: 11, each });
    tools.pay({
      at: 12,
    })`,
  'a default export': `const first = () => tools.pay({ at: 1 });\r
    export default async function () {\r
      await Promise.all([first(), tools.get({ at: 3 })]);\r
      return tools.get({ at: 4 });\r
    }`,
  'other names for tools': `// tools.pay(…) is called below.
    const { pay } = tools;
    await pay({ at: 3 });
    await tools['p' + 'ay']({ at: 4 });
    await Promise.all([{ at: 5 }].map(tools.get));
    await tools
      .put({ at: 7 });`,
  'a mention in a comment': `// tools.pay(…)\nawait tools.pay({ at: 2 }); await tools.get({ at: 2 });`,
};

async function linesOf(source: string, change = (bundle) => bundle) {
  const seen = [];
  const end = await runToEnd(sandbox, change(await compile(source)), {
    scope: 'default',
    input: encodeValue(null),
    limits: DEFAULT_LIMITS,
    async answer({ args, line }) {
      seen.push({ line, at: JSON.parse(args.json).at });
      return { status: 'done', value: encodeValue(null) };
    },
  });
  expect(end).toMatchObject({ status: 'returned' });
  expect(seen.length).toBeGreaterThan(1);
  return seen;
}

/** With no lines known before it runs. */
const unplaced = (bundle) => ({
  ...bundle,
  positions: JSON.stringify({ ...JSON.parse(bundle.positions), calls: undefined }),
});

test.each(Object.entries(PROGRAMS))('a call knows its line, with %s', async (_, source) => {
  const seen = await linesOf(source);
  expect(seen.map(({ line }) => line)).toEqual(seen.map(({ at }) => at));
  expect(await linesOf(source, unplaced)).toEqual(seen);
});

test('a program that spoils its stack traces still makes its calls', async () => {
  const source = `Error.prepareStackTrace = () => { throw 1; };
    await tools.pay({ at: 2 });
    await tools.pay({ at: 3 });`;
  expect(await linesOf(source)).toEqual([{ at: 2 }, { at: 3 }]);
});
