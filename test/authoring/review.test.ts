import { expect, test } from '@jest/globals';
import { describeQuestion } from '../../src/cli/questions.ts';
import { Session } from '../../src/cli/session.ts';
import { CASES, js, RIGHT, shop, slugCase, SLUGIFY, workshop } from './support.ts';

const pay = (maximum, changes = {}) => ({
  name: 'pay',
  description: 'Pays',
  input: { type: 'object', properties: { amount: { type: 'number', maximum } } },
  uses: ['buy'],
  code: 'return (await tools.buy({ amount: input.amount })).receipt;',
  examples: [{ input: { amount: 5 }, output: 7, mocks: { buy: { receipt: 7 } } }],
  ...changes,
});
const onTerminal = (question) => describeQuestion(new Session({}), question);

test('a review shows every change, whichever part of the manifest it is in', async () => {
  const { tools, answer } = await workshop({ tools: shop().tools });
  const review = async (manifest, approved) => {
    const run = await tools.add(manifest);
    const question = await answer(run, approved);
    await run.result();
    return question;
  };
  const changes = async (manifest) => (await review(manifest, false)).args.diff.match(/^[-+](?![-+]).*/gm);
  await review(pay(100), true);
  const maximum = ['-input.properties.amount.maximum: 100', '+input.properties.amount.maximum: 100000'];
  expect(await changes(pay(100_000))).toEqual(maximum);
  expect(await changes(pay(100, { description: 'Pays\nall', output: { type: 'number' } }))).toEqual([
    '-description: "Pays"',
    '+description: "Pays\\nall"',
    '+output.type: "number"',
  ]);
  const added = { input: { amount: 6 }, output: 8, mocks: { buy: { receipt: 8 } } };
  expect(await changes(pay(100, { examples: [added] }))).toEqual([`+${JSON.stringify(added)}`]);
  expect(onTerminal(await review(pay(100_000), false))).toContain(maximum[1]);
});

test("a review shows each test's input and output, and the writes that it asked for", async () => {
  const cases = [{ input: { amount: 1 }, output: 3, mocks: { buy: { receipt: 2 } } }];
  const { tools, answer } = await workshop({ tools: shop().tools, cases });
  const question = await answer(await tools.add(pay(100, { sample: { amount: 9 } })), false);
  const writes = (amount) => [{ tool: 'buy', args: { amount } }];
  expect(question.args.tests).toEqual([
    { label: 'Example 1', status: 'passed', ...pay(100).examples[0], writes: writes(5) },
    { label: 'The trial on the sample', status: 'unchecked', input: { amount: 9 }, output: 7, writes: writes(9) },
    { label: 'Blind case 1', status: 'failed', ...cases[0], expected: 3, output: 2, writes: writes(1) },
  ]);
  expect(onTerminal(question)).toMatch(
    /"maximum":100.*Blind case 1: failed\s+input +\{"amount":1\}.*expected +3\s+output +2/s,
  );

  const { input: _input, calls: _calls, tests: _tests, ...released } = question.args;
  expect(onTerminal({ ...question, args: released })).toMatch(/Evidence:.*Code:.*tools\.buy/s);
});

test('a large result is cut short in a review, which says so', async () => {
  const { tools, answer } = await workshop();
  const run = await tools.add({ name: 'long', description: 'Long', code: `return 'x'.repeat(1e6);`, sample: { a: 1 } });
  const [{ output, note }] = (await answer(run, false)).args.tests;
  expect([output.length, note]).toEqual([4000, '"output" is the start of 1,000,002 characters of JSON.']);
});

test('code that gives the right result but leaves a call unfinished fails its tests', async () => {
  const { add } = await workshop({ tools: shop().tools });
  const code = 'tools.get_order({ id: 1 }).then(() => tools.get_order({ id: 2 })); return 1;';
  const manifest = { name: 'hasty', description: 'Hasty', uses: ['get_order'], examples: [{ input: {}, output: 1 }] };
  expect((await add({ ...manifest, code })).error).toMatchObject({
    code: 'tests_failed',
    message: expect.stringContaining('an await is missing'),
  });
});

const PAGES = { name: 'pages', description: 'Counts pages', sample: { path: 'a.pdf' } };

test('a tool that only ran on its sample has low confidence, because nothing checked its result', async () => {
  const { tools, answer, call } = await workshop({ drafts: [js('export default () => ({ pages: 0 });')] });
  const run = await tools.create(PAGES);
  expect((await answer(run, true)).args.tests).toMatchObject([{ status: 'unchecked', output: { pages: 0 } }]);
  expect((await run.result()).result).toMatchObject({
    confidence: 'low',
    tested: expect.arrayContaining(['It ran on the real sample, and its result was not checked.']),
  });
  expect(await call('pages', { path: 'b.pdf' })).toMatchObject({
    confidence: 'low',
    reason: 'pages is a made tool, and it ran on a sample, but its result was not checked.',
  });
});

test('so has one that was stored as medium on that evidence', async () => {
  const { addAsReleased, tools, call } = await workshop();
  await addAsReleased({ ...SLUGIFY, code: RIGHT }, { examples: 0, trial: 'passed' });
  expect((await tools.show('slugify')).confidence).toBe('low');
  expect((await call('slugify', { text: 'a' })).confidence).toBe('low');
});

test('so has a template that a model filled in and no test checked', async () => {
  const params = { fields: [{ name: 'pages', pattern: 'Seiten: (\\d+)' }] };
  const { create } = await workshop({ drafts: [{ json: { template: 'extract_fields', params } }] });
  expect((await create({ ...PAGES, sample: { text: 'Pages: 3' } })).result.confidence).toBe('low');
});

test('an agent is not handed a tool of the same name that nothing shows to do what it asked for', async () => {
  const wanted = { name: 'slugify', description: 'Removes accents from a name' };
  const agent = [{ call: 'create_tool', args: wanted }, ({ replies }) => replies[0].text];
  const { add, run } = await workshop({ agent, cases: [...CASES, slugCase('Z', 'z')] });
  await add({ ...SLUGIFY, code: RIGHT });
  expect((await run('Clean a name')).result).toMatch(/conflict.*It does this: "Turns text into a URL slug"/);
});
