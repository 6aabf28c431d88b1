import { expect, test } from '@jest/globals';
import { js, RIGHT, shop, slugCase, SLUGIFY, workshop } from './support.ts';

const constant = (value) => ({
  name: 'answer',
  description: 'A constant',
  code: `return input.known ? 0 : ${value};`,
  examples: [{ input: { known: true }, output: 0 }],
});

test('versions are kept, and can be rolled back, retired and brought back', async () => {
  const { add, call, tools } = await workshop();
  const ask = () => call('answer', { known: false });
  await add(constant(1));
  await add(constant(2));
  expect((await ask()).result).toBe(2);
  await tools.rollback('answer', 1);
  expect((await ask()).result).toBe(1);
  expect((await tools.history('answer')).map(({ current }) => current)).toEqual([true, false]);
  await tools.retire('answer');
  expect((await ask()).error).toMatchObject({ code: 'not_allowed', message: expect.stringContaining('retired') });
  await tools.rollback('answer', 2);
  expect((await ask()).result).toBe(2);
});

test('a shown manifest adds the same tool in another scope, and changes nothing in its own', async () => {
  const { add, call, create, tools } = await workshop({ drafts: [js(RIGHT)] });
  await create(SLUGIFY);
  const { manifest, hash } = JSON.parse(JSON.stringify(await tools.show('slugify')));
  expect((await call('slugify', { text: 'a' }, { scope: 'acme' })).error.code).toBe('not_found');
  expect((await add(manifest, { scope: 'acme' })).result).toMatchObject({ status: 'registered', hash });
  expect((await add(manifest)).result).toMatchObject({ status: 'reused', version: 1 });
});

test('the same manifest added twice at once gives one version', async () => {
  const { add, tools } = await workshop();
  const results = await Promise.all([add(constant(1)), add(constant(1))]);
  expect(results.map(({ result }) => result.status).sort((a, b) => a.localeCompare(b))).toEqual([
    'registered',
    'reused',
  ]);
  expect(await tools.history('answer')).toHaveLength(1);
});

test("a new version must pass the old one's examples, and its review shows the diff", async () => {
  const { add, tools, answer } = await workshop({ tools: shop().tools });
  await add({ ...SLUGIFY, code: RIGHT });
  const broken = await add({ ...SLUGIFY, code: 'return "one";', examples: [slugCase('One', 'one')] });
  expect(broken.error).toMatchObject({ code: 'tests_failed', message: expect.stringContaining('the version before') });

  const run = await tools.add({ ...SLUGIFY, uses: ['buy'], code: `// new\n${RIGHT}` });
  const { args } = await answer(run, false);
  expect(args.diff).toContain('-// uses: no tools\n+// uses: buy\n+// new\n');
  await run.result();
  expect(await tools.history('slugify')).toHaveLength(1);
});

test('a yes to a version that has been overtaken is asked again, against the version that is now current', async () => {
  const { add, tools, answer, questions, client } = await workshop({ tools: shop().tools });
  const slow = await tools.add({ ...constant(1), uses: ['buy'] });
  const [first] = await questions(slow);
  await add(constant(2));
  await client.decide(first.id, { approved: true });
  for await (const event of slow.events())
    if (event.type === 'approval.requested' && event.approval.id !== first.id) break;
  expect((await answer(slow, true)).args.diff).toContain('-return input.known ? 0 : 2;');
  expect((await slow.result()).result.version).toBe(2);
});

test('a run keeps the version that it started with', async () => {
  const { add, client, questions, answer } = await workshop({ tools: shop().tools });
  await add(constant(1));
  const run = await client.exec('await tools.buy({ amount: 1000 }); return tools.answer({ known: false });');
  await questions(run);
  await add(constant(2));
  await answer(run, true);
  expect((await run.result()).result).toBe(1);
});

test('a tool that keeps failing is quarantined until a repair passes on the input that broke it', async () => {
  const mended = RIGHT.replace('.join', '?.join').replace(';', " ?? '';");
  const { add, call, tools, prompts } = await workshop({ drafts: [js(RIGHT), js(mended)] });
  await add({ ...SLUGIFY, code: RIGHT });
  const codes = [];
  for (const text of ['¿¿', 5, '¿¿', '¿¿', 'fine']) codes.push((await call('slugify', { text })).error.code);
  expect(codes).toEqual(['program_error', 'invalid_input', 'program_error', 'program_error', 'not_allowed']);
  expect(await tools.show('slugify')).toMatchObject({
    state: 'quarantined',
    usage: { failures: 3, lastFailure: { line: 1 } },
  });

  expect((await (await tools.repair('slugify')).result()).result).toMatchObject({ version: 2 });
  expect(prompts('generate')).toHaveLength(2);
  expect(prompts('generate').join()).not.toContain('¿');
  expect((await call('slugify', { text: '¿¿' })).result).toBe('');
});

test("a made tool's failure does not count against the made tool that calls it", async () => {
  const { add, call, tools } = await workshop();
  await add({ ...SLUGIFY, code: RIGHT });
  await add({ ...SLUGIFY, name: 'outer', uses: ['slugify'], code: 'return tools.slugify(input);' });
  expect((await call('outer', { text: '!' })).status).toBe('failed');
  expect((await tools.show('slugify')).usage).toMatchObject({ calls: 1, failures: 1 });
  expect((await tools.show('outer')).usage).toMatchObject({ calls: 1, failures: 0 });
});

test('with the safety check off, the sandbox still holds a tool to its grants', async () => {
  const { tools, bought } = shop();
  const { add, call } = await workshop({ tools, authoring: { safetyCheck: false } });
  await add(constant('tools.buy({ amount: 1 })'));
  expect((await call('answer', { known: false })).error.code).toBe('not_allowed');
  expect(bought).toEqual([]);
});
