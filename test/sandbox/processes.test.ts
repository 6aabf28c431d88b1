import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { DEFAULT_LIMITS } from '../../src/domain/limits.ts';
import { IsolateLost } from '../../src/sandbox/types.ts';
import { eventually } from '../support/processes.ts';
import { descendants, hostsOf, processes } from './hosts.ts';
import { useSandbox } from './support.ts';

const PARENT = join(import.meta.dirname, 'parent.ts');
const start = { scope: 'default', input: { json: 'null' }, now: 0, seed: '', limits: DEFAULT_LIMITS };

async function runParent(bubblewrap, source, env) {
  const options = { env: { ...process.env, ...env } };
  return JSON.parse((await promisify(execFile)(process.execPath, [PARENT, bubblewrap, source], options)).stdout);
}

test.each(['auto', 'off'])('with bubblewrap %s, a busy child dies when its parent is killed', async (mode) => {
  const parent = spawn(process.execPath, [PARENT, mode, 'await tools.spinning(); for (;;);']);
  await once(parent.stdout, 'data');
  const children = descendants(parent.pid).map(({ pid }) => pid);
  const hosts = hostsOf(parent.pid);
  parent.kill('SIGKILL');
  expect(hosts).not.toEqual([]);
  await eventually(() => !processes().some(({ pid }) => children.includes(pid)));
});

test("an idle pool lets its process exit, and the parent's time zone and locale stay out", async () => {
  const env = { TZ: 'Asia/Tokyo', LC_ALL: 'de_DE.UTF-8', PATH: '' };
  const { end, layers } = await runParent('auto', 'return [new Date(0).getHours(), (1.5).toLocaleString()]', env);
  expect(end.value.json).toBe('[0,"1.5"]');
  expect(layers.map(({ name, on }) => [name, on])).toEqual([
    ['isolate', true],
    ['process', true],
    ['permissions', true],
    ['bubblewrap', false],
  ]);
});

test('where bubblewrap is required and missing, nothing runs', async () => {
  const { end } = await runParent('required', 'return 1', { PATH: '' });
  expect(end.error).toEqual({ code: 'unavailable', message: expect.stringMatching(/requires bubblewrap/) });
});

const { sandbox, compile, valueOf } = useSandbox();

test('a child that dies loses its isolates, and the next program gets a new one', async () => {
  const isolate = sandbox.open(await compile('await tools.echo()'), start);
  await isolate.step([]);
  for (const host of hostsOf(process.pid)) process.kill(host.pid, 'SIGKILL');
  await expect(isolate.step([{ id: 1, now: 0, value: { json: '1' } }])).rejects.toBeInstanceOf(IsolateLost);
  expect(await valueOf('return 1')).toBe(1);
});

test('fifty programs that are given up leave no isolate, and closing leaves no process', async () => {
  const stop = new AbortController();
  let waiting = 0;
  const tools = { never: () => new Promise(() => waiting++) };
  const runs = Promise.allSettled(
    Array.from({ length: 50 }, () => valueOf('await tools.never()', { tools, signal: stop.signal })),
  );
  await eventually(() => waiting === 50);
  expect(sandbox.stats().isolates).toBe(50);
  expect(sandbox.stats().processes).toBeLessThanOrEqual(10);
  stop.abort();
  await runs;
  expect(sandbox.stats().isolates).toBe(0);
  await sandbox.close();
  expect(hostsOf(process.pid)).toEqual([]);
});
