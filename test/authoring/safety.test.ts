import { expect, test } from '@jest/globals';
import { checkSafety, withImplicitVariables } from '../../src/authoring/safety.ts';

const check = (code) => checkSafety(code, { uses: ['get_order'], libraries: ['lodash-es'] });

test.each([
  'return "eval(" + `require(${input.x})`;',
  'const process = (x) => x; return process(1);',
  'module.exports = () => 1;',
  'return /a/.exec(input.text);',
  'function f(fetch, require) { return fetch(require); } return f(String, 1);',
  'return { eval: 1, process: { env: 2 } }.process.env; // eval(x)',
  'return input.x instanceof Function || Function.prototype.name;',
  'return typeof window === "undefined";',
  'return new input.list.constructor();',
  'const tools = { saw() {} }; tools.saw();',
  'const { get_order } = tools; return get_order({ id: await tools["get_order"]({}) });',
  'import chunk from "lodash-es/chunk"; export default (input: { a: number[] }): unknown => chunk(input.a);',
  'class A { static #n = 1; x = A.#n; static { A.y = 2; } } return new A(globalThis.Math.PI);',
  'function f() { return arguments.length; } outer: for (;;) break outer; setTimeout(f, 1);',
])('innocent code is accepted: %s', async (code) => {
  expect(await check(code)).toEqual([]);
});

test.each([
  ['eval(input.x)', /eval runs text/, /ordinary code/],
  ['const run = (0, eval)', /eval runs text/, /ordinary code/],
  ['new Function(input.x)', /Function runs text/, /ordinary code/],
  ['globalThis["eval"](input.x)', /eval runs text/, /ordinary code/],
  ['globalThis[input.x]()', /computed name/, /directly/],
  ['[].constructor.constructor(input.x)', /constructor/, /ordinary code/],
  ['Object.getPrototypeOf(async () => {}).constructor(input.x)', /constructor/, /ordinary code/],
  ['setTimeout("go()", 1)', /text to run/, /function/],
  ['await fetch(input.url)', /fetch does not exist/, /http_get/],
  ['const fs = require("fs")', /require does not exist/, /import/],
  ['return module.id', /module does not exist/, /export default/],
  ['return process.env.KEY', /process does not exist/, /input/],
  ['return Buffer.from("a")', /Buffer does not exist/, /Uint8Array/],
  ['import fs from "node:fs"; fs.rmSync("a")', /"node:fs" is not an allowed/, /lodash-es/],
  ['await import(input.x)', /computed/, /import statement/],
  ['await tools.send_email({})', /send_email is not in "uses"/, /only: get_order/],
  ['const { send_email: send } = tools', /send_email is not in "uses"/, /only: get_order/],
  ['await get_order({})', /get_order does not exist/, /tools\.get_order/],
  ['{ const process = 1; } process.exit()', /process does not exist/, /input/],
])('a refusal gives its line, its reason and what to do instead: %s', async (code, reason, instead) => {
  expect(await check(`type A = {\n  a: 1 };\n${code}`)).toEqual([
    { line: 3, reason: expect.stringMatching(reason), instead: expect.stringMatching(instead) },
  ]);
});

test('a syntax error is told apart from a refusal', async () => {
  expect(await check('\nreturn (;')).toMatchObject({ error: { code: 'program_error', line: 2 } });
});

test('a variable that is assigned but never declared is declared, and one that is only read is still refused', async () => {
  const code = await withImplicitVariables('for (i = 0; i < 3; i++) {}\nreturn totl;');
  expect(await check(code)).toMatchObject([{ line: 2, reason: 'totl does not exist in the sandbox' }]);
});
