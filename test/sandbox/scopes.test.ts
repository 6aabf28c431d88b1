import { afterEach, expect, test } from '@jest/globals';
import { DEFAULT_LIMITS } from '../../src/domain/limits.ts';
import { Launcher } from '../../src/sandbox/launcher.ts';
import { builtPart } from '../../src/sandbox/parts.ts';
import { MAX_PROCESSES, Pool } from '../../src/sandbox/pool.ts';
import { eventually } from '../support/processes.ts';
import { useSandbox } from './support.ts';

const { sandbox, compile, valueOf } = useSandbox();
const start = { input: { json: 'null' }, now: 0, seed: '', limits: DEFAULT_LIMITS };
const answer = [{ id: 1, now: 0, value: { json: '7' } }];

const opened = [];
afterEach(() => opened.splice(0).forEach((isolate) => isolate.dispose()));

/** A program that will wait for one call, and return its result. */
async function open(options, source = 'return tools.wait()') {
  const isolate = sandbox.open(await compile(source), { ...start, ...options });
  opened.push(isolate);
  return isolate;
}

/** Takes every process, each for a scope named by its number. */
function fill(options = {}) {
  return Promise.all(
    Array.from({ length: MAX_PROCESSES }, async (_, n) => {
      const isolate = await open({ scope: String(n), ...options });
      await isolate.step([]);
      return isolate;
    }),
  );
}

test('a process that has held one scope is never given to another, and their number is bounded', async () => {
  const pool = new Pool(new Launcher('auto', () => builtPart('host')));
  const scopesOf = new Map();
  let most = 0;
  async function visit(n) {
    const tenant = { scope: String(n % (MAX_PROCESSES + 4)), depth: 0, alone: false, memoryMb: 8 };
    const { child } = await pool.place(tenant);
    scopesOf.set(child, new Set(scopesOf.get(child)).add(tenant.scope));
    most = Math.max(most, pool.stats().processes);
    await child.started;
    pool.release(tenant);
  }
  try {
    for (const n of [0, 1, 0, 1]) await visit(n);
    expect(scopesOf.size).toBe(2);
    await Promise.all(Array.from({ length: 60 }, (_, n) => visit(n)));
  } finally {
    await pool.close();
  }
  expect(new Set([...scopesOf.values()].map((scopes) => scopes.size))).toEqual(new Set([1]));
  expect(most).toBe(MAX_PROCESSES);
});

test('a spare process is started for the next scope', async () => {
  await valueOf('return 1', { scope: 'first' });
  await eventually(() => sandbox.stats().processes === 2);
  const starting = (await open({ scope: 'second' })).step([]);
  // Counted at once, as the spare is soon replaced.
  expect(sandbox.stats()).toEqual({ processes: 2, isolates: 1 });
  await starting;
});

test('a program waits for a process with its clock stopped, and may be given up meanwhile', async () => {
  const [first] = await fill();
  let now = 1;
  const [quitter, patient] = [
    await open({ scope: 'a' }),
    await open({ scope: 'b', now: () => now }, 'return Date.now()'),
  ];
  const [quitting, waiting] = [quitter.step([]), patient.step([])];
  quitter.dispose();
  await expect(quitting).rejects.toThrow('disposed');
  now = 2;
  await first.step(answer);
  expect((await waiting).end.value.json).toBe('2');
  expect(sandbox.stats()).toEqual({ processes: MAX_PROCESSES, isolates: MAX_PROCESSES - 1 });
});

test('a parked program gives up its process, and one that was taken up again does not', async () => {
  const [resumed, parked] = await fill();
  const dropped = [];
  resumed.park(() => dropped.push('resumed'));
  parked.park(() => dropped.push('parked'));
  resumed.unpark();
  expect(await valueOf('return 1', { scope: 'new' })).toBe(1);
  expect(dropped).toEqual(['parked']);
  expect((await resumed.step(answer)).end.value.json).toBe('7');
});

test('nested programs finish while their callers hold every process alone', async () => {
  const callers = await fill({ alone: true });
  let most = 0;
  async function nest(scope, depth) {
    const isolate = await open({ scope, depth, alone: true });
    await isolate.step([]);
    most = Math.max(most, sandbox.stats().processes);
    if (depth < 2) await nest(scope, depth + 1);
    return (await isolate.step(answer)).end.status;
  }
  expect(await Promise.all(['0', '1', '2'].map((scope) => nest(scope, 1)))).toEqual(Array(3).fill('returned'));
  expect(most).toBe(MAX_PROCESSES + 2);
  expect((await callers[0].step(answer)).end.status).toBe('returned');
});

test('a scope that always has a program running still gives way to one that waits', async () => {
  let [running] = await fill();
  let served = false;
  const waiting = valueOf('return 1', { scope: 'new' }).then(() => (served = true));
  await eventually(async () => {
    // Each starts before the last ends, unless it is kept out.
    const next = await open({ scope: '0' });
    const starting = next.step([]);
    expect((await running.step(answer)).end.status).toBe('returned');
    await Promise.race([starting, waiting]);
    running = next;
    return served;
  });
});
