import { describe, expect, test } from '@jest/globals';
import { useSandbox } from './support.ts';

const { sandbox, run, valueOf, errorOf } = useSandbox();

const exceeding = (key) => ({ code: 'limit_exceeded', message: expect.stringContaining(`limits.${key}`) });

describe('CPU time', () => {
  const limits = { cpu: 100 };

  test.each([
    ['a loop after an await', 'await tools.echo({}); while (true) {}'],
    ['a loop of microtasks', 'for (;;) await null'],
    ['a loop that catches', 'for (;;) try { for (;;); } catch {}'],
    ['a loop in what the runtime reports', 'Object.prototype.toJSON = () => { for (;;); }'],
    ['a regular expression', 'return /(a+)+\\1$/.test("a".repeat(60) + "b")'],
    ['a loop in the result', 'return { get a() { for (;;); } }'],
    ['many short steps', 'for (;;) { await tools.echo(); for (let i = 0; i < 3e6; i++); }'],
    ['one long operation of the engine', 'return String(7n ** 100_000_000n).length'],
  ])('%s is stopped', async (_, source) => {
    expect(await errorOf(source, { limits })).toMatchObject(exceeding('cpu'));
  });

  test('the error says where the program was, and keeps its logs', async () => {
    const { error, logs } = await run('console.log("before");\nwhile (true) {}', { limits });
    expect(error.line).toBe(2);
    expect(logs).toEqual(['before']);
  });

  test('waiting costs none', async () => {
    expect(await valueOf('await sleep(300); return 1', { limits })).toBe(1);
  });

  test('other programs go on while some spin', async () => {
    const stop = new AbortController();
    const spinners = [];
    for (let count = 0; count < 3; count++) {
      const started = Promise.withResolvers();
      const options = {
        signal: stop.signal,
        tools: { started: () => started.resolve(null) },
        limits: { cpu: 600_000 },
      };
      spinners.push(run('await tools.started(); for (;;);', options).catch((reason) => reason));
      await started.promise;
    }
    expect(await valueOf('return tools.echo(7)')).toBe(7);
    stop.abort('enough');
    expect(await Promise.all(spinners)).toEqual(['enough', 'enough', 'enough']);
    expect(sandbox.stats().isolates).toBe(0);
  });
});

describe('memory', () => {
  const ABORTS_THE_ENGINE = '"x".repeat(2 ** 27).split("")';
  const limits = { memoryMb: 32 };

  test.each([
    ['a growing heap', 'const kept = []; for (;;) kept.push(new Array(1e5).fill(1))'],
    ['one huge array', 'new Array(1e9).fill(1)'],
    ['an array that the engine cannot make', ABORTS_THE_ENGINE],
    ['one huge buffer', 'return new Uint8Array(2 ** 30).fill(1).length'],
    ['a buffer that grows by transfer', 'return new Uint8Array(new ArrayBuffer(8).transfer(2 ** 30)).fill(1).length'],
    ['one huge string', 'const kept = []; for (;;) kept.push("x".repeat(2 ** 28).toUpperCase())'],
    [
      'memory outside the heap',
      'const s = "x".repeat(4e6), kept = []; for (;;) kept.push(new Intl.Segmenter().segment(s))',
    ],
  ])('%s is stopped', async (_, source) => {
    expect(await errorOf(source, { limits })).toMatchObject(exceeding('memoryMb'));
  });

  test('programs beside one that brings down its process are unharmed', async () => {
    const over = Promise.withResolvers();
    const healthy = [];
    // More than there are processes, so that the greedy one has a neighbour.
    for (let n = 0; n < Math.min(8, navigator.hardwareConcurrency) + 2; n++) {
      const waiting = Promise.withResolvers();
      const wait = () => (waiting.resolve(null), over.promise);
      healthy.push(valueOf('await tools.wait(); return input', { input: n, limits, tools: { wait } }));
      await waiting.promise;
    }
    expect(await errorOf(ABORTS_THE_ENGINE, { limits })).toMatchObject(exceeding('memoryMb'));
    over.resolve(null);
    expect(await Promise.all(healthy)).toEqual(healthy.map((_, n) => n));
  });

  test('a tool result of 100 MB is aggregated once the limit is raised', async () => {
    const row = { amount: 3, note: 'x'.repeat(1000) };
    const tools = { rows: () => Array.from({ length: 103_000 }, () => row) };
    const source = 'return (await tools.rows()).reduce((sum, row) => sum + row.amount, 0)';
    expect(await valueOf(source, { tools, limits: { memoryMb: 1024 } })).toBe(309_000);
  });

  test('a tool result that does not fit names the memory limit', async () => {
    const tools = { text: () => 'x'.repeat(40e6) };
    expect(await errorOf('return (await tools.text()).length', { tools, limits })).toMatchObject(exceeding('memoryMb'));
  });
});

describe('counts and sizes', () => {
  const big = 'x'.repeat(2 ** 20 + 1);

  test.each([
    ['calls', 'for (;;) await tools.echo()', { calls: 5 }],
    ['calls', 'for (;;) tools.echo()', { calls: 5 }],
    ['calls', 'for (;;) try { setTimeout(() => {}) } catch {}', { calls: 5 }],
    ['logKb', 'for (;;) console.log("x")', { logKb: 1 }],
    ['logKb', 'try { console.log("x".repeat(2000)) } catch {} return 1', { logKb: 1 }],
    ['sourceKb', `return "${'é'.repeat(600)}"`, { sourceKb: 1 }],
    ['resultMb', 'return "x".repeat(2 ** 21)', { resultMb: 1 }],
    ['resultMb', 'await tools.echo(new Uint8Array(2 ** 21))', { resultMb: 1 }],
    ['resultMb', 'await tools.big()', { resultMb: 1 }],
  ])('limits.%s stops %.50s', async (key, source, limits) => {
    const error = await errorOf(source, { limits: { cpu: 200, ...limits }, tools: { big: () => big } });
    expect(error).toMatchObject(exceeding(key));
  });

  test('too large an input is refused', async () => {
    expect(await errorOf('return 1', { input: big, limits: { resultMb: 1 } })).toMatchObject(exceeding('resultMb'));
  });

  test('a program may use exactly its calls', async () => {
    expect(await valueOf('await tools.echo(); return tools.echo(2)', { limits: { calls: 2 } })).toBe(2);
  });

  test('source that is nested too deeply is an error, not a crash', async () => {
    expect((await errorOf(`return ${'['.repeat(50_000)}${']'.repeat(50_000)}`)).message).toMatch(/nested too deeply/);
  });
});
