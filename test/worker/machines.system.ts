import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { createShop, ASKS } from '../cli/shop.ts';
import { onSharedServer } from '../support/cli.ts';
import { emptySchema, startPostgres } from '../support/postgres.ts';
import { eventually } from '../support/processes.ts';

let postgres;
const machines = [];
beforeAll(async () => void (postgres = await startPostgres()));
afterEach(() => Promise.all(machines.splice(0).map((each) => each.remove())));
afterAll(() => postgres.stop());

const team = async () => ({ ...onSharedServer(), TOOLWRIGHT_DATABASE_URL: await emptySchema(postgres.url) });

/** A folder of its own, so that it shares only Temporal and the store. */
function machine(settings) {
  machines.push(createShop(settings));
  return machines.at(-1);
}

test('a program begun on one worker finishes on another, with its file, and SIGTERM lets a write finish', async () => {
  const settings = await team();
  const [desk, first, second] = [machine(settings), machine(settings), machine(settings)];
  desk.write('note.txt', 'for the pump');
  desk.write(
    'order.js',
    `const amount = await tools.get_price({ part: 'pump' });
     await tools.buy({ part: 'seal', amount: 1, until: 'released' });
     await tools.buy({ part: 'pump', amount });
     return tools.read_file({ path: 'note.txt', as: 'text' });`,
  );
  const waiting = desk.start(['exec', 'order.js', '--file', 'note.txt', '--json']);
  const worker = await first.startWorker();
  await eventually(() => first.purchases('seal').length > 0);
  rmSync(join(desk.folder, 'note.txt'));
  const stopped = worker.stop('SIGTERM');
  await worker.prints(/Letting the calls in flight finish/);
  first.write('released', '');
  expect((await stopped).code).toBe(0);

  await second.startWorker();
  const [, id] = await waiting.prints(ASKS);
  await desk.json(['approve', id]);
  expect(JSON.parse((await waiting.ended).stdout)).toMatchObject({
    result: 'for the pump',
    writes: [{ status: 'done' }, { status: 'done' }],
  });
  const work = (at) => [at.reads('pump'), at.purchases('seal'), at.purchases('pump')].map(({ length }) => length);
  expect([work(first), work(second)]).toEqual([
    [1, 1, 0],
    [0, 0, 1],
  ]);
});

test('processes that start together on an empty SQLite file all open it', async () => {
  const desk = machine({});
  expect(await Promise.all([1, 2, 3].map(() => desk.json(['runs'])))).toEqual([[], [], []]);
  expect(readFileSync(join(desk.folder, '.toolwright/store.db')).length).toBeGreaterThan(0);
});

test("a worker, a client and doctor each say so when their store is not their peers'", async () => {
  const settings = await team();
  const [member, stray] = [machine(settings), machine({ ...settings, TOOLWRIGHT_DATABASE_URL: '' })];
  const worker = await member.startWorker();
  expect(await member.json(['call', 'get_price', '{"part":"nut"}'])).toMatchObject({ result: 3000 });
  const naming = new RegExp(`workers on another store than this one .*: ${worker.child.pid}@`);

  const [called, doctor] = await Promise.all([
    stray.json(['call', 'get_price', '{"part":"nut"}'], 1),
    stray.run(['doctor']),
  ]);
  expect(called.error.message).toMatch(/The client that started this run uses another store than the worker/);
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringMatching(naming) });
  await (await stray.startWorker()).prints(naming);
  expect(worker.output.stderr + called.error.message).not.toContain(new URL(postgres.url).password);
});
