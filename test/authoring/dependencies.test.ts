import { expect, test } from '@jest/globals';
import { defineTool, ToolError, z } from '../../src/index.ts';
import { js, shop, workshop } from './support.ts';

const example = (n, output, mocks?) => ({ input: { n }, output, mocks });

/** Every version gives 0 for 0, which is its own test. `one` is what its users' tests see, and `tag` tells versions apart. */
const base = (tag, one = 10, more = {}) => ({
  name: 'base',
  description: 'A number',
  code: `if (input.n < 0) throw new Error('negative');\nreturn [0, ${one}][input.n] ?? '${tag}';`,
  examples: [example(0, 0)],
  ...more,
});
const user = (name, used, examples = [example(1, 10)]) => ({
  name,
  description: `Asks ${used}`,
  uses: [used],
  code: `return tools.${used}(input);`,
  examples,
});

async function bench(config = {}) {
  const made = await workshop(config);
  return {
    ...made,
    tag: async (name, options?) => {
      const { result, error } = await made.call(name, { n: 2 }, options);
      return error ?? result;
    },
    approved: async (manifest, options?) => {
      const run = await made.tools.add(manifest, options);
      const question = await made.answer(run, true);
      expect((await run.result()).result.status).toBe('registered');
      return question;
    },
    quarantine: async (name) => {
      for (let fault = 0; fault < 3; fault++) await made.call(name, { n: -1 });
    },
  };
}

test('a tool moves to a new version that it passes with, and follows a rollback', async () => {
  const { add, tag, tools } = await bench();
  await add(base('v1'));
  await add(user('outer', 'base'));
  await add(base('v2'));
  expect((await tools.show('outer')).calls).toMatchObject([
    { name: 'base', version: 1, current: 2, held: 'It is tested again at its next use.' },
  ]);
  expect(await tag('outer')).toBe('v2');
  expect((await tools.show('outer')).calls).toEqual([{ name: 'base', version: 2, current: 2, calls: {} }]);
  expect((await tools.show('base')).usage.calls).toBe(1);

  expect((await tools.rollback('base', 1)).usedBy).toEqual(['outer']);
  await add(base('v3', 11));
  expect(await tag('outer')).toBe('v1');
});

test('a tool that fails with the new version keeps its own and says why, and stops once that is unusable', async () => {
  const { add, tag, tools, client } = await bench();
  await add(base('v1'));
  await add(user('outer', 'base'));
  await add(base('v2', 11));
  const run = await client.call('outer', { n: 2 });
  expect([(await run.result()).result, await tag('base')]).toEqual(['v1', 'v2']);
  const why = 'Example 1, with input {"n":1}, gave 11, but should give 10.';
  expect((await tools.show('outer')).calls).toMatchObject([{ version: 1, current: 2, held: why }]);
  expect(await run.timeline()).toContainEqual(expect.objectContaining({ message: expect.stringContaining(why) }));

  await tools.retire('base');
  await tools.rollback('base', 2);
  const { code, message } = await tag('outer');
  expect(code).toBe('not_allowed');
  expect(message).toMatch(/Version 1 of base is retired.*cannot move to version 2.*gave 11.*tools repair outer/);
  expect((await tools.show('outer')).stopped).toBe(message);
});

test('a tool made with the newer version follows a rollback if it passes, and otherwise stops', async () => {
  const { add, tag, tools } = await bench();
  await add(base('v1'));
  await add(base('v2', 11));
  await add(user('picky', 'base', [example(1, 11)]));
  await add(user('easy', 'base', [example(0, 0)]));
  await tools.rollback('base', 1);
  expect(await tag('easy')).toBe('v1');
  const { code, message } = await tag('picky');
  expect(code).toBe('not_allowed');
  expect(message).toMatch(/Version 2 of base was rolled back.*cannot move to version 1.*gave 10.*tools repair picky/);
  expect((await tools.show('picky')).stopped).toBe(message);

  await tools.rollback('base', 2);
  expect(await tag('picky')).toBe('v2');
});

test('a rollback returns a tool to the version that it kept before', async () => {
  const { add, tag, tools } = await bench();
  await add(base('v1'));
  await add(user('outer', 'base'));
  await add(base('v2', 11));
  await add(base('v3'));
  expect(await tag('outer')).toBe('v3');
  await tools.rollback('base', 2);
  expect(await tag('outer')).toBe('v1');
});

test('going forward again after a rollback leaves the older version usable', async () => {
  const { add, tag, tools } = await bench();
  await add(base('v1'));
  await add(user('outer', 'base'));
  await add(base('v2', 11));
  await tools.rollback('base', 1);
  await tools.rollback('base', 2);
  expect(await tag('outer')).toBe('v1');
});

test('a run that began before a rollback finishes with the versions that it started with', async () => {
  const { add, tools, client, questions, answer } = await bench({ tools: shop().tools });
  await add(base('v1'));
  await add(base('v2', 11));
  await add(user('picky', 'base', [example(1, 11)]));
  const run = await client.exec('await tools.buy({ amount: 1000 });\nreturn tools.picky({ n: 2 });');
  await questions(run);
  await tools.rollback('base', 1);
  await answer(run, true);
  expect((await run.result()).result).toBe('v2');
});

test('faults count against the version that ran, and its users move to its repair', async () => {
  const { add, tag, tools, quarantine } = await bench();
  await add(base('v1'));
  await add(user('outer', 'base'));
  await add(base('v2', 11));
  await quarantine('outer');
  expect((await tools.history('base')).map(({ state }) => state)).toEqual(['quarantined', 'active']);
  expect((await tag('outer')).message).toContain('Version 1 of base is quarantined');
  await add(base('v3'));
  expect(await tag('outer')).toBe('v3');
});

test('in a chain, each tool keeps what it passed with, all the way down', async () => {
  const { add, tag } = await bench();
  await add(base('v1'));
  await add(user('middle', 'base', [example(0, 0)]));
  await add(user('top', 'middle'));
  await add(base('v2', 11));
  expect([await tag('top'), await tag('middle')]).toEqual(['v1', 'v2']);

  await add({ ...user('middle', 'base', [example(0, 0)]), code: 'return 0;' });
  await add(base('v3'));
  expect([await tag('top'), await tag('middle')]).toEqual(['v3', 0]);
});

test('one tool that it cannot move to does not hold it back from another', async () => {
  const { add, tag } = await bench();
  const other = (...args) => ({ ...base(...args), name: 'other' });
  await add(base('a1'));
  await add(other('b1'));
  const code = 'return [await tools.base(input), await tools.other(input)];';
  await add({ ...user('both', 'base', [example(1, [10, 10])]), uses: ['base', 'other'], code });
  await add(base('a2', 11));
  await add(other('b2'));
  expect(await tag('both')).toEqual(['a1', 'b2']);
});

test('a tool with no test that runs the other stays, until it is added by force', async () => {
  const { add, tag, tools } = await bench();
  const steps = { name: 'outer', description: 'Asks base', steps: [{ tool: 'base', args: { n: '$input.n' } }] };
  await add(base('v1'));
  await add(steps);
  await add(base('v2'));
  expect(await tag('outer')).toBe('v1');
  expect((await add(steps)).result).toMatchObject({
    status: 'skipped',
    reason: expect.stringMatching(/still calls version 1 of base. No test of it runs base.*--force/),
  });
  expect((await add(steps, { force: true })).result).toMatchObject({ status: 'registered', version: 2 });
  expect(await tag('outer')).toBe('v2');
  expect((await add(steps, { force: true })).result).toMatchObject({ status: 'reused', version: 2 });
  expect(await tools.history('outer')).toHaveLength(2);
});

test('a mock is no reason to move: both versions are run in its place, for blind cases too', async () => {
  const cases = [example(1, 7, [{ tool: 'base', result: 7 }])];
  const { add, create, tag } = await bench({ cases, drafts: [js('export default (input) => tools.base(input);')] });
  // Its schema rules out the blind case, which is meant for its users.
  const version = (name, one?) => base(name, one, { output: { not: { const: 7 } } });
  await add(version('v1'));
  await add(user('stated', 'base', [example(1, 7, { base: 7 })]));
  await create({ name: 'blind', description: 'Asks base', uses: ['base'], input: { n: 'number' } });
  await add(version('v2', 11));
  expect([await tag('stated'), await tag('blind')]).toEqual(['v1', 'v1']);
  await add(version('v3'));
  expect([await tag('stated'), await tag('blind')]).toEqual(['v3', 'v3']);
});

test.each([
  ['write', 'buy', 'base now may write through buy, which takes a review of outer.'],
  ['reach the network', 'http_get', 'base now may reach the network, which takes a review of outer.'],
])('a tool does not move to a version that starts to %s without its own review', async (_, used, held) => {
  const { add, tag, tools, approved } = await bench({ tools: shop().tools, http: { allow: ['example.com'] } });
  await add(base('v1'));
  await add(user('outer', 'base'));
  await approved(base('v2', 10, { uses: [used] }));
  expect(await tag('outer')).toBe('v1');
  expect((await tools.show('outer')).calls).toMatchObject([{ held }]);

  const mocked = user('outer', 'base', [example(1, 10, { base: 10 })]);
  await tools.retire('outer');
  const { args } = await approved(mocked, { force: true });
  expect(args.diff).toContain('+calls: version 2 of base');
  expect(await tag('outer')).toBe('v2');
});

const buyer = (tag, factor = 1) => ({
  name: 'base',
  description: 'Buys',
  uses: ['buy'],
  code: `if (input.n > 0) await tools.buy({ amount: input.n * ${factor} });\nreturn input.n < 2 ? 0 : '${tag}';`,
  examples: [example(0, 0)],
});

test('a tool that writes moves only if its tests ask for the same writes, and none is made', async () => {
  const { tools: configured, bought } = shop();
  const { tag, tools, approved } = await bench({ tools: configured });
  await approved(buyer('v1'));
  await approved(user('outer', 'base', [example(1, 0, { base: 0 })]));
  await approved(buyer('v2', 100));
  expect(await tag('outer')).toBe('v1');
  expect((await tools.show('outer')).calls[0].held).toContain('makes other writes than before');
  await approved(buyer('v3'));
  expect(await tag('outer')).toBe('v3');
  expect(bought).toEqual([2, 2]);
});

test('a tool that waits for a yes keeps its versions on another worker, and so does its run', async () => {
  const made = await bench({ tools: shop().tools });
  const { add, approved, client, questions, answer, workers, startWorker, tag } = made;
  await add(base('v1'));
  const code = 'await tools.buy({ amount: input.n * 400 });\nreturn tools.base(input);';
  await approved({ ...user('outer', 'base'), uses: ['base', 'buy'], code });
  await add(base('v2', 11));
  const run = await client.exec('return [await tools.outer({ n: 3 }), await tools.outer({ n: 2 })];');
  await questions(run);
  await add(base('v3'));
  expect(await tag('outer')).toBe('v3');
  await workers[0].stop();
  await startWorker();
  await answer(run, true);
  expect((await run.result()).result).toEqual(['v1', 'v1']);
});

test("a test that a source or a caller's own data failed is run again, and its verdict quotes no data", async () => {
  let reads = 0;
  const salary = defineTool({
    name: 'salary',
    description: "The caller's salary",
    input: z.object({}),
    effect: 'read',
    run: (_args, { context }) => {
      reads++;
      if (context.down) throw new ToolError('HTTP 503');
      return context.salary ?? 10;
    },
  });
  const { add, tag, tools, exec } = await bench({ tools: [salary] });
  const reading = (version) => base(version, 'input.n === 1 && (await tools.salary({}))', { uses: ['salary'] });
  await add(reading('v1'));
  await add(user('outer', 'base'));
  await add(reading('v2'));
  expect(await tag('outer', { context: { down: true } })).toBe('v1');
  expect(await tag('outer', { context: { salary: 90210 } })).toBe('v1');
  expect((await tools.show('outer')).calls[0].held).toBe('Example 1 gives the wrong result.');

  reads = 0;
  const many = await exec('return Promise.all(Array.from({ length: 20 }, () => tools.outer({ n: 2 })));');
  expect([new Set(many.result), await tag('outer'), reads]).toEqual([new Set(['v2']), 'v2', 1]);
});

test('a version that records no versions counts as tested with those that were current when it was made', async () => {
  const { add, tag, addAsReleased } = await bench();
  await add(base('v1', 9));
  await add(base('v2'));
  await addAsReleased(user('middle', 'base', [example(0, 0)]));
  await addAsReleased(user('top', 'middle'));
  await add(base('v3', 11));
  expect([await tag('top'), await tag('middle')]).toEqual(['v2', 'v3']);
});

test('a rollback that closes a circle stops only the tool that would call itself', async () => {
  const { add, tag, tools } = await bench();
  await add(base('v1'));
  await add(user('outer', 'base'));
  await add({ ...base('alone'), name: 'outer' });
  await add(user('base', 'outer'));
  await tools.rollback('outer', 1);
  expect(await tag('outer')).toBe('v1');
  expect((await tag('base')).message).toContain('Version 2 of outer was rolled back');
});
