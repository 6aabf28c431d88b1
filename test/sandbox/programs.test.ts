import { describe, expect, test } from '@jest/globals';
import { GUEST_GLOBALS } from '../../src/sandbox/globals.ts';
import { toModule } from '../../src/sandbox/source.ts';
import { useSandbox } from './support.ts';

const { run, valueOf, errorOf } = useSandbox();

describe('forms of source', () => {
  test.each([
    ['a script', 'const { n } = await tools.echo(input);\nreturn n * 2;'],
    ['TypeScript', 'interface In { n: number }\nenum By { Two = 2 }\nreturn (input as In).n * By.Two;'],
    ['a default export', 'export default async function ({ n }: { n: number }) { return n * 2 }'],
    ['a default arrow', 'const two = 2\nexport default (input) => input.n * two'],
    ['a default export by name', 'export function double({ n }) { return n * 2 }\nexport { double as default }'],
    ['CommonJS', "const { sum } = require('lodash-es');\nmodule.exports = async ({ n }) => sum([n, n]);"],
    [
      'declarations',
      'declare const tools: any;\ndeclare function sleep(ms: number): any;\ndeclare global { var a: 1 }\nexport type T = 1;\nawait sleep(0); return tools.echo(42)',
    ],
    ['a bare function', 'async ({ n }) => n * 2'],
    ['a call of its own main', 'async function main() { return input.n * 2 }\nmain();'],
    ['a fence amid prose', 'Here it is:\n```ts\nreturn input.n * 2;\n```\nThat doubles it.'],
    ['a fence that is never closed', '```js\nreturn input.n * 2;'],
    ['a fence inside a template', 'const doc = `\n\\`\\`\\`js\nx\n\\`\\`\\`\n`;\nreturn input.n * 2;'],
    ['a file saved on Windows', '\uFEFF#!/usr/bin/env node\r\nconst two = 2;\r\nreturn input.n * two;\r\n'],
    ['an import below code', "const { n } = input\nimport { sum } from 'lodash-es'\nreturn sum([n, n])"],
    [
      'an import between statements',
      "const a = [input.n]\nimport 'lodash-es';\n[1].map(() => a.push(21))\nreturn a[0] + a[1]",
    ],
    ['a script that declares input', 'const input = { n: 42 }; return input.n'],
  ])('%s runs', async (_, source) => {
    expect(await valueOf(source, { input: { n: 21 } })).toBe(42);
  });

  test('an empty program returns null', async () => {
    expect(await valueOf('')).toBeNull();
  });

  test('two fenced programs are refused', async () => {
    expect((await errorOf('```js\nreturn 1\n```\nor\n```js\nreturn 2\n```')).message).toMatch(/2 fenced blocks/);
  });

  test('toModule gives plain JavaScript whose positions lead back to the source', async () => {
    const { code, locate } = await toModule('```ts\ntype A = 1;\nconst a: A =   forbidden;\n```');
    const lines = code.split('\n');
    const index = lines.findIndex((line) => line.includes('forbidden'));
    expect(code).not.toContain('type A');
    expect(locate({ line: index + 1, column: lines[index].indexOf('forbidden') })).toEqual({ line: 3, column: 16 });
  });
});

describe('errors', () => {
  test.each([
    ['a throw', 'const a: number = 1;\n  throw new RangeError("no")', /^RangeError: no$/, 2, 9],
    ['a throw in a fence', 'Try:\n```ts\nawait tools.echo();\nmissing();\n```', /missing is not defined/, 4, 1],
    ['a throw after wide characters', 'const s = "é😀"; missing();', /missing is not defined/, 1, 18],
    ['a throw in a timer', 'setTimeout(() => {\n  missing();\n});\nawait sleep(1000);', /missing/, 2, 3],
    ['a throw in a library', "import { mean } from 'simple-statistics';\nreturn mean([]);", /one data point/, 2, 8],
    ['a use of fetch', 'await fetch(input)', /only through tools/, 1, 1],
    ['a syntax error', 'const a = 1;\nconst b = ;', /^SyntaxError/, 2, 11],
    ['an unknown import', "\nimport fs from 'node:fs';", /Cannot import "node:fs".*hyparquet/, 2, 16],
    ['a failed call', 'await tools.echo();\nawait tools.nope();', /No tool named nope/, 2, 13],
  ])('%s has its own line and column', async (_, source, message, line, column) => {
    expect(await errorOf(source)).toMatchObject({ message: expect.stringMatching(message), line, column });
  });

  test('a failure keeps the logs so far', async () => {
    const { logs } = await run('console.log("a", { b: 1n }); await tools.echo(); console.error("%d%", 5); throw 1');
    expect(logs).toEqual(['a {"b":"1"}', '5%']);
  });

  test("a tool's error keeps its code, caught or not, and a program's own code means nothing", async () => {
    expect(await valueOf('try { await tools.nope() } catch (e) { return [e.code, e.details] }')).toEqual([
      'not_found',
      { name: 'nope' },
    ]);
    expect((await errorOf('await tools.nope()')).code).toBe('not_found');
    expect((await errorOf('throw Object.assign(new Error("x"), { code: "denied" })')).code).toBe('program_error');
  });

  test('a promise in the result is named, with the missing await', async () => {
    const { message } = await errorOf('return { x: [1, 2].map((id) => tools.echo({ id })) }');
    expect(message).toMatch(/x\[0\] in the result is a promise.*await/);
  });

  test('a cycle in the arguments is invalid input', async () => {
    expect(await errorOf('const a = {}; a.self = a; await tools.echo({ a })')).toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(/a\.self .*cycle/),
    });
  });

  test('a program that waits for nothing fails at once', async () => {
    expect((await errorOf('await new Promise(() => {})')).message).toMatch(/nothing will ever settle/);
  });

  test('a rejection that nothing handles is logged, and one handled late is not', async () => {
    const { value, logs } = await run(`const late = tools.late();
      (async () => { throw new Error('lost') })();
      await tools.echo(); await tools.echo();
      return late.catch(() => 'caught');`);
    expect(value).toBe('caught');
    expect(logs).toEqual([expect.stringMatching(/^Unhandled rejection at line 2.*lost$/)]);
  });

  test('a missed rejection that leaves the program stuck is its error', async () => {
    const error = await errorOf('await new Promise((resolve) => tools.nope().then(resolve))');
    expect(error.code).toBe('not_found');
  });

  test('endless recursion is an ordinary error', async () => {
    expect((await errorOf('const f = () => f() + 1; return f()')).message).toMatch(/call stack/);
  });
});

describe('what a program sees', () => {
  test('bytes, dates, bigints and odd text cross both ways', async () => {
    const source = `const back = await tools.echo({ b: input.bytes.subarray(1), d: new Date(0), n: [1n, 2n ** 60n], s: input.s });
      return { ...back, isBytes: back.b instanceof Uint8Array }`;
    const s = '\ud800\0é😀'.repeat(2000);
    expect(await valueOf(source, { input: { bytes: Uint8Array.of(1, 2, 3), s } })).toEqual({
      b: Uint8Array.of(2, 3),
      d: '1970-01-01T00:00:00.000Z',
      n: [1, '1152921504606846976'],
      s,
      isBytes: true,
    });
  });

  test('the web globals work', async () => {
    const source = `return [
      new URL('../b?q=é', 'https://bücher.example/a/').href, String(new URLSearchParams({ a: 'b c' })),
      atob(btoa('hi')), structuredClone(new Map([[1, new Date(5)]])).get(1).getTime(),
      new TextDecoder().decode(new TextEncoder().encode('é😀')), new TextDecoder('latin1').decode(Uint8Array.of(233)),
    ]`;
    expect(await valueOf(source)).toEqual(['https://xn--bcher-kva.example/b?q=%C3%A9', 'a=b+c', 'hi', 5, 'é😀', 'é']);
  });

  test('its globals are exactly the published list', async () => {
    const source = 'return [Object.getOwnPropertyNames(globalThis), "URL atob structuredClone TextDecoder"][0]';
    expect(new Set(await valueOf(source))).toEqual(GUEST_GLOBALS);
  });

  test('timers fire in order, and days can be skipped', async () => {
    const source = `const start = Date.now(), seen = [];
      setTimeout(() => seen.push('b'), 20_000); setTimeout(() => seen.push('a'), 10_000);
      clearTimeout(setTimeout(() => seen.push('never'), 1));
      const tick = setInterval(() => seen.push('tick') === 4 && clearInterval(tick), 30_000);
      await sleep(3 * 86_400_000);
      return [seen, Math.floor((Date.now() - start) / 86_400_000)];`;
    expect(await valueOf(source, { sleeps: 'skip' })).toEqual([['a', 'b', 'tick', 'tick'], 3]);
  });

  test('async iteration and Array.fromAsync work with tools', async () => {
    const source = `async function* pages() { for (const n of [1, 2]) yield (await tools.echo({ n })).n }
      let sum = 0; for await (const n of pages()) sum += n;
      return [sum, await Array.fromAsync(pages()), tools.echo() instanceof Promise]`;
    expect(await valueOf(source)).toEqual([3, [1, 2], true]);
  });
});
