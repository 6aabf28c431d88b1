import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from '@jest/globals';
import { BIN, createProject, onSharedServer } from '../support/cli.ts';

const EXAMPLE = fileURLToPath(new URL('../../examples/travel/', import.meta.url));
const sources = readdirSync(EXAMPLE).filter((name) => /\.(ts|js|md)$/.test(name));
const files = Object.fromEntries(sources.map((name) => [name, readFileSync(join(EXAMPLE, name), 'utf8')]));
const project = createProject(files, onSharedServer());
afterAll(() => project.remove());

const blocks = [...files['README.md'].matchAll(/```sh\n([^`]*)```/g)].map(([, block]) => block);
const [setUp, serve, ...commands] = blocks.flatMap((block) => block.trim().split('\n'));

test("the README's commands take two trips back, and finish a third whose ticket comes by webhook", async () => {
  const { stdout: token } = await project.spawn('sh', ['-c', `${setUp}; printf %s "$AIRLINE_TOKEN"`]).ended;
  const env = { AIRLINE_TOKEN: token, NODE: process.execPath, BIN };
  const start = (command) => {
    const line = command.replace(/^toolwright/, 'node "$BIN"').replace(/^node/, 'exec "$NODE"');
    return project.spawn('sh', ['-c', line], { env });
  };
  const next = () => start(commands.shift());
  const server = start(serve.replace('&', '--port 0'));
  await project.startWorker();
  env.TOOLWRIGHT_URL = (await server.prints(/(http:\S+)\/api/))[1];

  const atomic = await next().ended;
  expect(atomic).toMatchObject({ code: 1, stderr: expect.stringMatching(/No car is left[^]*2 of 2 writes undone/) });

  expect(await next().ended).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/take it back with: .* undo may/),
  });
  const asking = next();
  env.UNDO = (await asking.prints(/toolwright approve (\w+)/))[1];
  await asking.stop('SIGINT');
  expect(project.read('bookings.log')).not.toContain('cancelled hotel-2');
  expect((await next().ended).code).toBe(0);
  expect(await next().ended).toMatchObject({ code: 0, stderr: expect.stringContaining('2 of 2 writes undone') });

  expect((await next().ended).code).toBe(1);
  await next().ended;
  const resuming = next();
  await resuming.prints(/issue_ticket.*pending/);
  await resuming.stop('SIGINT');
  const webhook = commands.shift();
  expect(await start(webhook).ended).toMatchObject({ code: 0, stdout: expect.stringContaining('"accepted"') });
  const [again, done] = await Promise.all([start(webhook).ended, next().ended]);
  expect(again).toMatchObject({ code: 0, stdout: expect.stringContaining('"already_completed"') });
  expect(JSON.parse(done.stdout)).toEqual({ ticket: 'ticket-for-flight-3', hotel: 'hotel-3', car: 'car-1' });

  expect(files['README.md']).toContain(`\`\`\`text\n${(await next().ended).stdout}\`\`\``);
  expect(project.read('tickets.jsonl').match(/.+/g)).toHaveLength(1);
  expect(commands).toEqual([]);
}, 300_000);
