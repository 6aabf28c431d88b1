import { describe, expect, test } from '@jest/globals';
import { useSandbox } from './support.ts';

const { run, valueOf, errorOf } = useSandbox();

describe('with no static check in front', () => {
  test.each([
    'globalThis',
    'tools.echo.constructor("return this")()',
    'input.constructor.constructor("return this")()',
    '(await tools.echo({})).constructor.constructor("return this")()',
    '(await tools.nope().catch((e) => e)).constructor.constructor("return this")()',
    '(0, eval)("this")',
  ])('%s leads only to the guest', async (path) => {
    const names = ['process', 'require', 'fetch', 'Buffer', 'guest', 'define'];
    const source = `const found = ${path}; return [found === globalThis, input.filter((name) => name in found)]`;
    expect(await valueOf(source, { input: names })).toEqual([true, []]);
  });

  test.each([
    'await import("node:fs")',
    'await import("node:" + "fs")',
    'require("node:fs")',
    'await eval("import(\'node:fs\')")',
    'export * from "node:fs"',
  ])('%s loads nothing', async (source) => {
    expect((await errorOf(source)).code).toBe('program_error');
  });

  test('what escapes the memory limit or tells the real time is absent', async () => {
    const names = ['WebAssembly', 'SharedArrayBuffer', 'Atomics', 'WeakRef', 'FinalizationRegistry', 'Temporal'];
    expect(await valueOf('return input.filter((name) => name in globalThis)', { input: names })).toEqual([]);
  });

  test.each(['ArrayBuffer', 'new Uint8Array(1).buffer.constructor', '(class extends ArrayBuffer {})'])(
    '%s makes no resizable buffer',
    async (constructor) => {
      const { message } = await errorOf(`const B = ${constructor}; new B(8, { maxByteLength: 2 ** 30 })`);
      expect(message).toMatch(/resizable/);
    },
  );

  test('nothing that one program leaves reaches the next', async () => {
    const source = `import _ from 'lodash-es';
      const seen = [globalThis.left, {}.left, _.left];
      globalThis.left = _.left = Object.prototype.left = 1;
      return seen;`;
    for (let round = 0; round < 3; round++) expect(await valueOf(source)).toEqual([null, null, null]);
  });

  test('a stack trace shows nothing of the host', async () => {
    const source = 'const first = new Error().stack; await tools.echo(); return first + new Error().stack';
    const files = (await valueOf(source)).match(/[^\s(]+(?=:\d+:\d+)/g);
    expect(new Set(files)).toEqual(new Set(['program.js', 'runtime.js']));
  });

  test('a key named __proto__ stays data', async () => {
    const source = `const value = JSON.parse('{"__proto__":{"polluted":1}}');
      value.__proto__.bytes = new Uint8Array(1);
      return Object.keys((await tools.echo(value)).__proto__)`;
    expect(await valueOf(source)).toEqual(['polluted', 'bytes']);
    expect({}.bytes).toBeUndefined();
  });
});

describe('a program that rewrites what its runtime reports', () => {
  const forging = (report) =>
    `Object.prototype.toJSON = function () { return 'requests' in this ? Object.setPrototypeOf(forged, null) : this };
     const forged = ${JSON.stringify({ requests: [], logs: [], ...report })};`;
  const call = (id, args = { json: '{}' }) => ({ kind: 'call', id, tool: 'count', args });

  test.each([
    ['cannot claim a denial', { end: { error: { code: 'denied', message: 'no' } } }],
    ['cannot use an id twice', { requests: [call(1), call(1)] }],
    ['cannot pass its limit of calls', { requests: [call(1), call(2), call(3)] }],
    ['cannot send arguments that are not JSON', { requests: [call(1, { json: '{' })] }],
    ['cannot pass its limit of logs', { logs: ['x'.repeat(2000)] }],
  ])('%s', async (_, report) => {
    let calls = 0;
    const { error } = await run(forging(report), { limits: { calls: 2, logKb: 1 }, tools: { count: () => ++calls } });
    expect(error).toMatchObject({ code: 'program_error', message: expect.stringMatching(/broke the runtime/) });
    expect(calls).toBe(0);
  });

  test('cannot wait for ever on nothing', async () => {
    expect((await errorOf(forging({}))).message).toMatch(/broke the runtime/);
  });
});
