/** On the embedded server, a run's work is done only under the config file that it began under. */
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, jest, test } from '@jest/globals';
import { createClient } from '../../src/index.ts';
import { findTemporalCli } from '../../src/local/temporal-cli.ts';
import { createProject } from '../support/cli.ts';
import { eventually } from '../support/processes.ts';
import { paste } from './paste.ts';

// Each test starts several servers, and they all run at once.
jest.setTimeout(400_000);

const projects = [];
afterAll(() => Promise.all(projects.map((project) => project.remove())));

/** Its one tool notes in the working folder which config made each write. */
const config = (name) => `
  import { appendFileSync, writeFileSync } from 'node:fs';
  import { defineTool, z } from 'toolwright';
  const ship = defineTool({
    name: 'ship', description: 'Ship an order', effect: 'write', expose: 'both',
    input: z.object({ order: z.string() }),
    confirm: ({ order }) => order.startsWith('large'),
    run({ order }, { idempotencyKey }) {
      writeFileSync('key.txt', idempotencyKey);
      appendFileSync('shipped.txt', '${name}: ' + order + '\\n');
      if (order === 'lost') throw new Error('the line went dead');
    },
  });
  export default { tools: [ship] };`;

const STAGING = ['--config', 'staging.mjs'];
const ship = (order) => ['call', 'ship', JSON.stringify({ order }), '--id', order];
const printed = (command, text) => new RegExp(`((?:cd \\S+ && \\S+ )?toolwright ${command} .*)`).exec(text)[1];

function createDepot(name = 'live', settings = {}) {
  const project = createProject({ 'toolwright.config.js': config(name), 'staging.mjs': config('staging') }, settings);
  projects.push(project);
  return {
    ...project,
    shipped: () =>
      existsSync(join(project.folder, 'shipped.txt')) ? project.read('shipped.txt').trim().split('\n') : [],
    /** Leaves a run waiting with nothing running, and gives its question's id. */
    async leaveWaiting(args) {
      const waiting = project.start(args);
      const [, id] = await waiting.prints(/toolwright (?:approve|settle) (\w+)/);
      await waiting.stop('SIGINT');
      return id;
    },
  };
}

test.concurrent("a question is answered only under its run's config, which every printed command names", async () => {
  const depot = createDepot();
  const id = await depot.leaveWaiting([...ship('large'), ...STAGING]);
  const approve = printed('approve', (await depot.run(['approvals'])).stdout);
  expect(approve).toBe(`toolwright approve ${id} --config staging.mjs`);
  expect(printed('approve', (await depot.run(['show', 'large'])).stdout)).toBe(approve);

  for (const args of [
    ['approve', id, '--by', 'ann'],
    ['deny', id],
    ['wait', 'large'],
    ['cancel', 'large'],
  ]) {
    const { code, stderr } = await depot.run(args);
    expect([code, printed(args[0], stderr)]).toEqual([2, `toolwright ${args.join(' ')} --config staging.mjs`]);
  }
  expect((await depot.json(ship('large'), 1)).error).toMatchObject({ code: 'conflict' });
  expect((await paste(depot, approve)).code).toBe(0);
  expect(depot.shipped()).toEqual(['staging: large']);
});

test.concurrent("a stated result is taken only under its run's config", async () => {
  const depot = createDepot();
  const lost = await depot.leaveWaiting(ship('lost'));
  const { code, stderr } = await depot.run(['settle', lost, 'happened', '--result', '"it\'s there"', ...STAGING]);
  expect([code, (await paste(depot, printed('settle', stderr))).code]).toEqual([2, 0]);
  expect(await depot.json(['wait', 'lost', ...STAGING])).toMatchObject({ result: "it's there" });
});

test.concurrent('a write is settled by its key, while its run waits and after its end', async () => {
  const depot = createDepot();
  const lose = (id) => depot.leaveWaiting([...ship('lost').with(-1, id), ...STAGING]);
  await lose('ended');
  const { writes } = await depot.json(['cancel', 'ended', ...STAGING]);
  const settle = printed('settle', (await depot.run(['show', 'ended'])).stdout);
  expect(settle).toBe(`toolwright settle ${writes[0].key} happened --config staging.mjs`);
  expect(await paste(depot, settle)).toMatchObject({ code: 0, stdout: 'Settled as happened: ship, in run ended.\n' });
  expect((await depot.json(['show', 'ended'])).writes).toMatchObject([{ status: 'done' }]);
  expect(await depot.json(['settle', writes[0].key, 'not-happened'], 1)).toMatchObject({ verdict: 'already_decided' });

  await lose('waiting');
  const byKey = ['settle', depot.read('key.txt'), 'happened'];
  await depot.json(byKey, 2);
  await depot.json([...byKey, ...STAGING]);
  expect(await depot.json(['show', 'waiting'])).toMatchObject({ status: 'completed' });
  expect(depot.shipped()).toEqual(['staging: lost', 'staging: lost']);
});

test.concurrent("no other config's worker takes a run or a schedule's runs, and its own does", async () => {
  const depot = createDepot();
  await depot.json([...ship('detached'), '--detach', ...STAGING]);
  const live = await depot.startWorker();
  await depot.json([
    'schedule',
    'create',
    'often',
    '--call',
    'ship',
    '--input',
    '{"order":"timed"}',
    '--every',
    '1s',
    ...STAGING,
  ]);
  await eventually(async () => (await depot.json(['schedule', 'list']))[0]?.lastRunId);
  await depot.json(ship('own'));
  await live.stop();
  await depot.json(ship('alone'));
  expect(depot.shipped()).toEqual(['live: own', 'live: alone']);

  await depot.start(['serve', '--port', '0', ...STAGING]).prints(/Serving/);
  await eventually(() => ['staging: detached', 'staging: timed'].every((line) => depot.shipped().includes(line)));
  await depot.json(['schedule', 'delete', 'often']);

  // While its config's process stays, a run can be answered from any.
  const waiting = depot.start([...ship('large'), ...STAGING]);
  await depot.json(['approve', (await waiting.prints(/toolwright approve (\w+)/))[1]]);
  await waiting.ended;
  expect(depot.shipped().filter((line) => line.includes('large'))).toEqual(['staging: large']);
});

test.concurrent('two folders that share a home keep apart, also when one moves and its config is renamed', async () => {
  const south = createDepot('south');
  const settings = { TOOLWRIGHT_HOME: join(south.folder, '.toolwright') };
  const north = createDepot('north', settings);
  const [first, second] = [await north.leaveWaiting(ship('large-1')), await north.leaveWaiting(ship('large-2'))];
  const { code, stderr } = await south.run(['approve', first]);
  expect([code, (await paste(south, printed('approve', stderr))).code]).toEqual([2, 0]);

  const moved = createDepot('unused', settings);
  rmSync(moved.folder, { recursive: true });
  renameSync(north.folder, moved.folder);
  renameSync(join(moved.folder, 'toolwright.config.js'), join(moved.folder, 'toolwright.config.ts'));
  expect((await south.json(['approve', second], 2)).error.message).toMatch(/not there now.*give this command there/);
  await moved.json(['approve', second]);
  expect([moved.shipped(), south.shipped()]).toEqual([['north: large-1', 'north: large-2'], []]);
});

test.concurrent("other clients reach dev on the shared queue, and their runs stay with dev's config", async () => {
  const depot = createDepot();
  const dev = depot.start(['dev', '--inbox-port', '0', ...STAGING]);
  const [, address] = await dev.prints(/Temporal +(\S+)[^]*Task queue +toolwright\n[^]*The worker is running/);
  const execute = ['workflow', 'execute', '--address', address, '--task-queue', 'toolwright', '--type', 'call'];
  const input = JSON.stringify({ tool: 'ship', args: { order: 'plain' } });
  expect((await depot.spawn(await findTemporalCli(), [...execute, '--input', input]).ended).code).toBe(0);

  const client = await createClient({ home: join(depot.folder, '.toolwright') });
  await client.call('ship', { order: 'large' });
  const { id } = await eventually(async () => (await client.approvals())[0]);
  await dev.stop();
  const live = await depot.startWorker();
  expect(live.output.stderr).toMatch(/takes no runs from the library.*stays with staging\.mjs/);
  await client.close();

  const { code, stderr } = await depot.run(['approve', id]);
  expect([code, (await paste(depot, printed('approve', stderr))).code]).toEqual([2, 0]);
  expect(depot.shipped()).toEqual(['staging: plain', 'staging: large']);
});
