import { expect, test } from '@jest/globals';
import { createProject, onSharedServer } from '../support/cli.ts';
import { afterTest } from '../support/harness.ts';
import { shop, workshop } from './support.ts';

const version = (value) => ({
  name: 'answer',
  description: 'A constant',
  code: `if (input.n < 0) throw new Error('negative');\nreturn input.n ? ${value} : 0;`,
  examples: [{ input: { n: 0 }, output: 0 }],
});
const skipped = (reason) => ({
  status: 'completed',
  result: { status: 'skipped', reason: expect.stringMatching(reason) },
});

test('adding a manifest leaves a retired tool retired, unless it is forced', async () => {
  const { add, call, tools } = await workshop();
  const user = { ...version(1), name: 'outer', uses: ['answer'], code: 'return tools.answer(input);' };
  await add(version(1));
  await add(user);
  await tools.retire('answer');
  for (const value of [1, 2]) {
    expect(await add(version(value))).toMatchObject(skipped(/was retired.*tools rollback answer 1.*--force/));
  }
  expect(await add(user)).toMatchObject(skipped(/Version 1 of answer is retired/));
  expect((await call('answer', { n: 1 })).error.code).toBe('not_allowed');

  await add(version(2), { force: true });
  expect((await call('outer', { n: 1 })).result).toBe(2);
});

test('adding a manifest does not undo a rollback, and a fix or a revert is still taken', async () => {
  const { add, call, tools } = await workshop();
  const current = async () => (await call('answer', { n: 1 })).result;
  const more = { examples: [{ input: { n: 0 }, output: 0, mocks: { other: 1 } }] };
  for (const manifest of [version(1), version(2), { ...version(3), ...more }]) await add(manifest);
  await tools.rollback('answer', 1);
  expect(await add({ ...version(3), ...more })).toMatchObject(skipped(/version 3.*rolled back.*rollback answer 3/));
  expect(await add(version(2))).toMatchObject(skipped(/version 2.*version 1 stays current/));
  expect(await add({ ...version(2), ...more })).toMatchObject(skipped(/version 2/));
  expect(await current()).toBe(1);

  await add(version(4));
  expect(await add(version(2))).toMatchObject(skipped(/version 4 stays current/));
  await add(version(1));
  expect(await current()).toBe(1);
  await add(version(2), { force: true });
  expect([await current(), (await add(version(2))).result.status]).toEqual([2, 'reused']);
});

test('adding a manifest does not lift a quarantine, or replace its repair', async () => {
  const { add, call } = await workshop();
  await add(version(1));
  for (let fault = 0; fault < 3; fault++) await call('answer', { n: -1 });
  expect(await add(version(1))).toMatchObject(skipped(/quarantined, and stays so/));
  await add(version(2));
  expect(await add(version(1))).toMatchObject(skipped(/quarantined, so version 2 stays current/));
});

test('an agent cannot force back the steps that were rolled back', async () => {
  const steps = (n) => ({ name: 'outer', description: 'Asks', steps: [{ tool: 'answer', args: { n } }] });
  const agent = [{ call: 'create_tool', args: { ...steps(1), force: true } }, ({ replies }) => replies[0].text];
  const { add, run, tools } = await workshop({ agent });
  for (const manifest of [version(1), steps(0), steps(1)]) await add(manifest);
  await tools.rollback('outer', 1);
  expect((await run('Ask')).result).toMatch(/not_allowed.*rolled back/);
  expect((await tools.show('outer')).version).toBe(1);
});

test('a deploy script goes on past what it left alone, and show says what a tool calls', async () => {
  const user = { ...version(1), name: 'outer', uses: ['answer'], code: 'return tools.answer(input);' };
  const files = { 'answer.json': JSON.stringify(version(1)), 'outer.json': JSON.stringify(user) };
  const project = createProject({ ...files, 'toolwright.config.mjs': 'export default {};' }, onSharedServer());
  afterTest(() => project.remove());
  await project.startWorker();
  await project.json(['tools', 'add', 'answer.json']);
  await project.json(['tools', 'add', 'outer.json']);
  await project.json(['tools', 'retire', 'answer']);
  expect(await project.run(['tools', 'add', 'answer.json'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('answer was retired, and stays so.'),
  });
  expect((await project.json(['tools', 'add', 'answer.json', '--force'])).result.version).toBe(2);
  const { stdout } = await project.run(['tools', 'show', 'outer']);
  expect(stdout).toContain(
    'Calls version 1 of answer. It has not moved to version 2. It is tested again at its next use.',
  );
  expect(stdout).not.toContain('Stopped');
}, 300_000);

const BUY_TWICE = {
  name: 'buy_twice',
  description: 'Buys twice',
  uses: ['buy'],
  code: 'if (!input.dryRun) for (const amount of [5000, 1]) await tools.buy({ amount }); return 1;',
  examples: [
    { input: { dryRun: true }, output: 1 },
    { input: {}, output: 1 },
  ],
};

async function withBuyTwice() {
  const { tools, bought } = shop();
  const h = await workshop({ tools });
  const adding = await h.tools.add(BUY_TWICE);
  await h.answer(adding, true);
  await adding.result();
  return { ...h, bought };
}

test('a tool that is retired while it runs makes no more writes, even with a yes', async () => {
  const { client, tools, questions, bought } = await withBuyTwice();
  const run = await client.call('buy_twice');
  const [{ id }] = await questions(run);
  await tools.retire('buy_twice');
  await client.decide(id, { approved: true });
  expect([(await run.result()).error.message, bought]).toEqual([expect.stringContaining('retired while it ran'), []]);
});

test('a tool whose input was inferred refuses a field that no example showed', async () => {
  const { call } = await withBuyTwice();
  expect((await call('buy_twice', { dry_run: true })).error).toEqual({
    code: 'invalid_input',
    message: expect.stringContaining('dry_run'),
  });
});
