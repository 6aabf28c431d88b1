import { afterAll, expect, jest, test } from '@jest/globals';
import { createProject } from '../support/cli.ts';
import { processesMentioning } from '../support/processes.ts';
import { ASKS, createShop, tokenOf, WITH_TOKENS } from './shop.ts';

// Each test starts several servers, and they all run at once.
jest.setTimeout(300_000);

const [starter, paused, shared] = [createProject(), createShop(), createShop()];
const voted = createShop(WITH_TOKENS);
afterAll(() => Promise.all([starter, paused, shared, voted].map((project) => project.remove())));

test.concurrent('init writes a project that runs, overwrites nothing, and explains how to set a model', async () => {
  expect((await starter.json(['init'])).created).toEqual(['toolwright.config.ts', 'restock.js']);
  starter.write('restock.js', 'return (await tools.list_parts({})).length;');
  expect((await starter.json(['init'])).created).toEqual([]);
  const [program, agent] = await Promise.all([starter.run(['exec', 'restock.js']), starter.run(['run', 'Restock'])]);
  expect(program).toMatchObject({ code: 0, stdout: '3\n' });
  expect(agent).toMatchObject({ code: 1, stderr: expect.stringContaining('GEMINI_API_KEY') });
  expect(starter.read('.toolwright/.gitignore')).toBe('*\n');
  expect(processesMentioning(starter.folder)).toEqual([]);
});

test.concurrent('Ctrl-C leaves nothing running and loses nothing: a later answer carries the run on', async () => {
  const waiting = paused.start([...paused.order('belt'), '--json']);
  const [, id] = await waiting.prints(ASKS);
  const { code, stdout, stderr } = await waiting.stop('SIGINT');
  expect([code, JSON.parse(stdout)]).toEqual([130, { runId: 'belt', status: 'waiting' }]);
  expect(stderr).toContain('toolwright wait belt');
  expect(processesMentioning(paused.folder)).toEqual([]);

  paused.write('other.mjs', 'export default {};');
  expect((await paused.json(['approve', id, '--config', 'other.mjs'], 2)).error.message).toMatch(
    /began under toolwright.config.mjs/,
  );
  await paused.json(['approve', id]);
  expect(paused.purchases('belt')).toHaveLength(1);
  expect(await paused.json(['wait', 'belt'])).toMatchObject({ result: { receipt: 'receipt for belt' } });
  expect(paused.reads('belt')).toHaveLength(1);
  expect(processesMentioning(paused.folder)).toEqual([]);
});

test.concurrent(
  'the last vote on a plan carries its run on, through all its writes and to its next question',
  async () => {
    const input = `for (const amount of [100000, 1, 2]) await tools.buy({ part: 'hoist', amount });
    await tools.buy({ part: 'lost', amount: 1 });`;
    const waiting = voted.start(['exec', '-', '--plan'], { input });
    const [, id] = await waiting.prints(ASKS);
    await waiting.stop('SIGINT');

    expect(await voted.run(['approve', id, ...tokenOf('dana')])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Voted so far: dana\. It still needs 1 more person/),
      stderr: '',
    });
    const last = await voted.run(['approve', id, ...tokenOf('omar')]);
    expect(last).toMatchObject({ code: 0, stderr: expect.stringContaining('toolwright settle') });
    expect(voted.purchases('hoist')).toHaveLength(3);
    expect(processesMentioning(voted.folder)).toEqual([]);
  },
);

test.concurrent("a command uses the folder's dev process, and takes over when that stops", async () => {
  const worker = await shared.startWorker('dev');
  const [, ui] = await worker.prints(/Web UI +(\S+)/);
  expect((await fetch(ui)).status).toBe(200);
  const waiting = shared.start(shared.order('chain'));
  const [, id] = await waiting.prints(ASKS);
  await worker.prints(/looking up a price \\u001b/);
  expect((await worker.stop()).code).toBe(0);

  await shared.json(['approve', id]);
  expect(await waiting.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('receipt for chain') });
  expect(shared.purchases('chain')).toHaveLength(1);
  expect(processesMentioning(shared.folder)).toEqual([]);
});
