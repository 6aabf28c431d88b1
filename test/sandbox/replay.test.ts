import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { DEFAULT_LIMITS } from '../../src/domain/limits.ts';
import { decodeValue, encodeValue } from '../../src/domain/wire.ts';
import { IsolateLost } from '../../src/sandbox/types.ts';
import { useSandbox } from './support.ts';

const { sandbox, compile } = useSandbox();

const NOW = Date.UTC(2030, 0, 2, 3, 4, 5);
const start = { scope: 'default', input: encodeValue(null), now: NOW, seed: 'seed', limits: DEFAULT_LIMITS };

async function open(source, changed = {}) {
  return sandbox.open(await compile(source), { ...start, ...changed });
}

async function resultOf(source, changed?) {
  const { end } = await (await open(source, changed)).step([]);
  return decodeValue(end.value);
}

test('every clock tells the given time, in UTC', async () => {
  const source = `const format = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
    return [Date.now(), +new Date(), +new (new Date().constructor)(), +new (class extends Date {})(), Date.parse(Date()),
      performance.now(), new Date().getHours(), format.format(), format.formatToParts()[0].value,
      format.resolvedOptions().timeZone, (1234.5).toLocaleString()]`;
  expect(await resultOf(source)).toEqual([NOW, NOW, NOW, NOW, NOW, 0, 3, '03:04:05', '03', 'UTC', '1,234.5']);
});

test('the seed decides the random numbers, in libraries too', async () => {
  const source = "import { random } from 'lodash-es'; return [Math.random(), Math.random(), random(1e9)]";
  const first = await resultOf(source);
  expect(first[0]).not.toBe(first[1]);
  expect(await resultOf(source, { alone: true })).toEqual(first);
  expect(await resultOf(source, { seed: 'other' })).not.toEqual(first);
});

test('the delivery of a cleared timer changes nothing, not even the clock', async () => {
  const isolate = await open(`let fired = false;
    const timer = setTimeout(() => (fired = true), 50);
    await tools.first(); clearTimeout(timer); await tools.second();
    return [fired, Date.now()]`);
  expect((await isolate.step([])).requests[0]).toEqual({ kind: 'timer', id: 1, at: NOW + 50 });
  const value = encodeValue(null);
  const { requests } = await isolate.step([
    { id: 2, now: NOW + 40, value },
    { id: 1, now: NOW + 50 },
  ]);
  expect(requests[0]).toEqual({ kind: 'clear-timer', id: 1 });
  const { end } = await isolate.step([
    { id: 1, now: NOW + 55 },
    { id: 3, now: NOW + 60, value },
  ]);
  expect(decodeValue(end.value)).toEqual([false, NOW + 60]);
});

test('a step that is cut off by dispose is lost', async () => {
  const isolate = await open('for (;;);');
  const step = isolate.step([]);
  isolate.dispose();
  isolate.dispose();
  await expect(step).rejects.toBeInstanceOf(IsolateLost);
});

const { expression } = fc.letrec<{ expression: string }>((tie) => ({
  expression: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('tools.a(Math.random())', 'tools.b(Date.now())', 'sleep(5)', 'timeout(tools.c())', 'fails()'),
    fc
      .tuple(
        fc.constantFrom('all', 'allSettled', 'race', 'any'),
        fc.array(tie('expression'), { minLength: 2, maxLength: 3 }),
      )
      .map(([combinator, items]) => `Promise.${combinator}([${items.join(', ')}])`),
    fc
      .tuple(tie('expression'), tie('expression'))
      .map(([a, b]) => `(async () => { try { console.log(await ${a}) } catch {} return ${b} })()`),
  ),
}));

const HELPERS = `const fails = async () => { throw new Error('no') };
  const timeout = (work) => new Promise((resolve, reject) => {
    const timer = setTimeout(reject, 9, 'late');
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });`;

function joined(steps) {
  return { requests: steps.flatMap((s) => s.requests), logs: steps.flatMap((s) => s.logs), end: steps.at(-1).end };
}

test('the same deliveries give the same requests, logs and end, however they are grouped', async () => {
  const choices = fc.array(fc.nat(1000), { minLength: 50, maxLength: 50 });
  const property = fc.asyncProperty(
    fc.array(expression, { minLength: 1, maxLength: 3 }),
    choices,
    async (parts, numbers) => {
      let picks = 0;
      const pick = (below) => numbers[picks++ % numbers.length] % below;
      const source = `${HELPERS} return [${parts.map((part) => `await ${part}`).join(', ')}]`;
      const live = await open(source);
      const steps = [await live.step([])];
      const waiting = [];
      const journal = [];
      while (!steps.at(-1).end) {
        waiting.push(...steps.at(-1).requests.filter(({ kind }) => kind !== 'clear-timer'));
        const [{ id, kind }] = waiting.splice(pick(waiting.length), 1);
        const answer = pick(4) ? { value: encodeValue(id) } : { error: { code: 'tool_failed', message: `no ${id}` } };
        journal.push({ id, now: NOW + journal.length, ...(kind === 'call' && answer) });
        steps.push(await live.step(journal.slice(-1)));
      }

      const again = await open(source);
      const replayed = [];
      do replayed.push(await again.step(journal.splice(0, 1 + pick(8)), { replay: true }));
      while (journal.length > 0);
      expect(joined(replayed)).toEqual(joined(steps));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
