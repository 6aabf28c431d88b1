import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { jsonArgument, readJson } from '../../src/cli/input.ts';
import { escaped } from '../../src/cli/output.ts';
import { shellQuote } from '../../src/cli/shell.ts';
import { fault, outcomeOf, samples, texts } from '../support/samples.ts';

const root = mkdtempSync(join(tmpdir(), 'input-'));
afterAll(() => rmSync(root, { recursive: true }));

function saved(bytes) {
  writeFileSync(join(root, 'saved.json'), bytes);
  return join(root, 'saved.json');
}

const TEXT = '{\r\n  "name": "Zoë"\r\n}\r\n';

test.each([
  ['UTF-8 with a BOM', Buffer.from(`\ufeff${TEXT}`)],
  ['UTF-16, as PowerShell writes it', Buffer.from(`\ufeff${TEXT}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16()],
])('JSON saved as %s gives the same value', async (_name, bytes) => {
  expect(await readJson(saved(bytes))).toEqual({ name: 'Zoë' });
});

test('an encoding that the file does not declare is refused, with the line', async () => {
  await expect(readJson(saved(Buffer.from(TEXT, 'latin1')))).rejects.toThrow(/Line 2 .* not UTF-8/);
  await expect(readJson(saved(Buffer.from('[1]', 'utf16le')))).rejects.toThrow(/Line 1 .* not UTF-8/);
});

test.each([
  ['{a: 1}', /names need double quotes/],
  ['{“a”: 1}', /straight double quotes/],
  ['{"a": "http://b",}', /no comma after the last/],
  ['{"a": 1} // one', /no comments/],
  ['{"account": 12345678901234567891}', /^account in --input is 12345678901234567891, .* as a string/],
  ['```json\n{}\n```', /Markdown fence/],
  ['[NaN]', /no NaN/],
  ['data/in.json', /put @ before its name/],
  [' ', /is empty/],
])('the slip in %s is named', async (text, message) => {
  await expect(jsonArgument(text, '--input')).rejects.toThrow(message);
});

test('printed JSON holds no control character, and is still the same value', async () => {
  const unit = fc.constantFrom(...'a\\"\r\n\u001b\u007f\u009b\u202e\u2066\u2028é'.split(''));
  const property = fc.property(fc.string({ unit }), (text) => {
    const printed = escaped(JSON.stringify(text));
    expect(printed).toMatch(/^[ -~é]*$/);
    expect(JSON.parse(printed)).toBe(text);
  });
  await fc.assert(property, { seed: 1 });
});

test('a shell reads each quoted word back as it was', async () => {
  const words = await fc.sample(fc.string(), { seed: 1, numRuns: 200 });
  const echoed = execFileSync('sh', ['-c', `printf '%s\\n' ${words.map(shellQuote).join(' ')}`], { cwd: root });
  expect(String(echoed)).toBe(`${words.join('\n')}\n`);
});

test('JSON that is typed arrives equal, or is refused with its path', async () => {
  for (const sample of await samples(texts, 200)) {
    const outcome = await outcomeOf(async () => (await jsonArgument(`{"v":${sample.sent}}`, '--input')).v);
    expect(fault(sample, outcome, 'v')).toBeUndefined();
  }
});
