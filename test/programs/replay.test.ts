/** `advance` on a real store and real isolates, with a short loop in the workflow's place. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { resolveConfig } from '../../src/config/config.ts';
import { defineTool, ToolError, z } from '../../src/index.ts';
import { createServices } from '../../src/worker/services.ts';
import { openStore } from '../../src/store/store.ts';

const home = mkdtempSync(join(tmpdir(), 'replay-'));
const tool = (name, effect, run, options = {}) =>
  defineTool({ name, description: name, input: z.looseObject({}), effect, expose: 'both', run, ...options });
let reads = 0;
const tools = [
  tool('read', 'read', async ({ n }) => {
    await sleep(n % 3);
    if (n % 5 === 0) throw new ToolError(`no ${n}`);
    return { n: n * 2, serial: ++reads };
  }),
  tool('write', 'write', () => Promise.reject(new Error('A write ran inside advance.'))),
  tool('hang', 'read', () => new Promise(() => {}), { timeout: '20ms', retry: { maxAttempts: 1 } }),
];

let store, parking, forgetting;
beforeAll(async () => {
  store = await openStore({ home });
  [parking, forgetting] = [32, 0].map((parkedPrograms) => {
    const config = resolveConfig({ models: [], tools, worker: { parkedPrograms } });
    return createServices({ config, settings: {}, store, ownQueue: 'own', indexed: false, log: console.warn });
  });
});
afterAll(async () => {
  await Promise.all([parking.close(), forgetting.close()]);
  await store.close();
  rmSync(home, { recursive: true });
});

async function open() {
  const execution = crypto.randomUUID();
  const ref = { runId: execution, execution, confidence: 'high', made: {} };
  await store.runs.open({
    ...ref,
    scope: 'default',
    kind: 'program',
    title: '',
    context: {},
    settings: {},
    startedAt: Date.now(),
  });
  let activity = 0;
  return async ({ programs, runs }, from, results = []) => {
    const delivery = { workflowRun: execution, activity: ++activity, attempt: 1, signal: new AbortController().signal };
    return programs.advance(await runs.get(ref, delivery), { path: '0', from, results, room: 3 });
  };
}

const starting = (code) => ({ program: { source: { value: code }, input: { value: {} }, caller: { via: 'code' } } });

/** `drops` says at which pauses the isolate is lost, and `picks` which open write finishes next. */
async function drive(code, drops, picks) {
  const step = await open();
  const writes = [];
  const pending: { id: number; n: number }[] = [];
  for (let from = starting(code), results = [], pause = 0; ; pause++) {
    const { ended, paused } = await step(drops[pause % drops.length] ? forgetting : parking, from, results);
    if (ended?.outcome.error) throw new Error(ended.outcome.error.message);
    if (ended) return { ...(await store.blobs.unpackValue(ended.outcome.value)), writes };
    for (const { id, args } of paused.calls) {
      writes.push(args.value);
      pending.push({ id, n: args.value.n });
    }
    if (pending.length === 0) await sleep(Math.max(0, paused.wakeAt - Date.now()));
    results = pending.splice(picks[pause % picks.length] % (pending.length || 1), 1).map(({ id, n }) => ({
      id,
      at: Date.now(),
      outcome:
        n % 4 === 0
          ? { status: 'failed', error: { code: 'denied', message: `no ${n}` } }
          : { status: 'done', value: { value: -n } },
    }));
    from = { head: paused.head };
  }
}

/** Each write carries all that the program has seen, so a replay that saw anything else would send something else. */
function programs(combinators) {
  const n = fc.integer({ min: 1, max: 40 });
  const list = (tie: (name: 'node') => fc.Arbitrary<string>) => fc.array(tie('node'), { minLength: 2, maxLength: 4 });
  const { tree } = fc.letrec<Record<'node' | 'leaf' | 'tree', string>>((tie) => ({
    node: fc.oneof({ maxDepth: 2 }, tie('leaf'), tie('tree')),
    leaf: fc.oneof(
      n.map((at) => `read(${at})`),
      n.map((at) => `write(${at})`),
      n.map((ms) => `sleep(${ms % 8}).then(() => see(${ms}))`),
    ),
    tree: fc.oneof(
      fc.tuple(fc.constantFrom(...combinators), list(tie)).map(([how, parts]) => `Promise.${how}([${parts.join()}])`),
      list(tie).map((parts) => `(async () => [${parts.map((part) => `await ${part}.catch((e) => e.code)`).join()}])()`),
      tie('node').map(
        (body) =>
          `(async () => { const all = []; for (let i = 0; i < 2; i++) { try { all.push(await ${body}) } catch (e) { all.push(see(e.message)) } } return all })()`,
      ),
    ),
  }));
  return tree.map(
    (body) => `
    let seen = 0;
    const issued = [];
    const see = (value) => {
      for (const character of JSON.stringify([value, Date.now(), Math.random()])) seen = (seen * 31 + character.charCodeAt(0)) % 1000000007;
      return value;
    };
    const read = async (n) => see(await tools.read({ n })).n;
    const write = async (n) => {
      issued.push({ n, seen, number: issued.length });
      return see(await tools.write(issued.at(-1)));
    };
    const value = await ${body}.catch((error) => error.message);
    await write(1);
    return { value, issued: [...issued] };`,
  );
}

const chances = [
  fc.array(fc.boolean(), { minLength: 1, maxLength: 8 }),
  fc.array(fc.nat(5), { minLength: 1, maxLength: 8 }),
];
const numbers = ({ writes }) => writes.map(({ n }) => n).sort((a, b) => a - b);

test('wherever its isolate is dropped, a program makes the same calls and gives the same result', async () => {
  const property = fc.asyncProperty(programs(['allSettled']), ...chances, async (code, drops, picks) => {
    const [kept, dropped] = [await drive(code, [false], [0]), await drive(code, drops, picks)];
    expect([dropped.value, numbers(dropped)]).toEqual([kept.value, numbers(kept)]);
    expect(dropped.writes).toEqual(dropped.issued);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('through races, time and randomness, each write goes out once, as the finished program remembers it', async () => {
  const property = fc.asyncProperty(
    programs(['all', 'allSettled', 'race', 'any']),
    ...chances,
    async (code, drops, picks) => {
      const { writes, issued } = await drive(code, drops, picks);
      // A race's losers may still be queued when the program ends.
      expect(writes).toEqual(issued.slice(0, writes.length));
      expect(writes.length).toBeGreaterThan(0);
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 60 });
});

test('a replay that diverges stops before any new call', async () => {
  const step = await open();
  const { paused } = await step(
    forgetting,
    starting('await tools.write({ n: Date.now() }); await tools.write({ n: 2 })'),
  );
  const segment = await store.blobs.getRecord(paused.head);
  const head = await store.blobs.putRecord({ ...segment, origin: { ...segment.origin, now: 1 } }, 'test');
  const results = [{ id: paused.calls[0].id, at: Date.now(), outcome: { status: 'done', value: { value: 1 } } }];
  expect((await step(forgetting, { head }, results)).ended.outcome.error.message).toContain('did not repeat itself');
  expect((await step(forgetting, { head: paused.head }, results)).paused.calls).toMatchObject([
    { args: { value: { n: 2 } } },
  ]);
});

test('a program that starts over is told the times that it was told before, and sleeps in real time', async () => {
  const step = await open();
  const code = `const start = Date.now(); await tools.read({ n: 1 });
    await Promise.all([tools.write({ start, read: Date.now() }), sleep(60_000)])`;
  const first = await step(forgetting, starting(code));
  await sleep(5);
  const restarted = Date.now();
  const again = await step(forgetting, starting(code));
  expect(again.paused.calls).toEqual(first.paused.calls);
  expect(again.paused.wakeAt).toBeGreaterThanOrEqual(restarted + 60_000);
  expect((await step(forgetting, { head: again.paused.head })).paused.wakeAt).toBe(again.paused.wakeAt);
});

test('no isolate is left by tools that never settle, or by a long sleep', async () => {
  const start = async (code) => (await open())(forgetting, starting(code));
  const ends = await Promise.all(Array.from({ length: 50 }, () => start('await tools.hang({})')));
  expect(ends.map(({ ended }) => ended.outcome.error.code)).toEqual(Array(50).fill('timeout'));
  expect(forgetting.sandbox.stats().isolates).toBe(0);
  const { paused } = await (await open())(parking, starting('await sleep(86_400_000)'));
  expect(paused.parked).toBeUndefined();
});
