import { resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { runFilePath } from '../../src/builtins/path.ts';
import { decodeText } from '../../src/builtins/decode-text.ts';

test.each([
  ['./out//a.csv', 'out/a.csv'],
  ['cafe\u0301 1.txt', 'caf\u00e9 1.txt'],
  ['a..b', 'a..b'],
])('the path %j is spelled %j', (path, spelled) => {
  expect(runFilePath(path)).toBe(spelled);
});

test.each([
  ['', 'names no file'],
  ['out/', 'names no file'],
  ['/a.csv', 'is absolute'],
  ['C:/a.csv', 'is absolute'],
  ['out\\a.csv', 'backslash'],
  ['out/../../a', '".."'],
  ['a\nb', 'control character'],
  ['é'.repeat(128), 'too long'],
])('the path %j is refused', (path, cause) => {
  expect(() => runFilePath(path)).toThrow(cause);
});

test('a path that is accepted stays inside its folder', async () => {
  const paths = fc.string({ unit: fc.constantFrom('a', '.', '..', '/', ' ', '\\') });
  const property = fc.property(paths, (path) => {
    let spelled;
    try {
      spelled = runFilePath(path);
    } catch {
      fc.pre(false);
    }
    expect(resolve('/out', spelled)).toMatch(/^\/out\/./);
    expect(runFilePath(spelled)).toBe(spelled);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a byte order mark names the encoding, and damaged text is still refused', async () => {
  const little = Buffer.from('\ufeffZoë 😀', 'utf16le');
  expect(await decodeText(little, 'It')).toBe('Zoë 😀');
  expect(await decodeText(Buffer.from(little).swap16(), 'It', 'windows-1252')).toBe('Zoë 😀');
  await expect(decodeText(little.subarray(0, -2), 'It')).rejects.toThrow('cannot be read as utf-16le');
});

test('text in another encoding is refused until the encoding is named', async () => {
  const bytes = Uint8Array.of(0x80, 0xe9);
  await expect(decodeText(bytes, 'It')).rejects.toThrow('Name its encoding');
  expect(await decodeText(bytes, 'It', 'windows-1252')).toBe('€é');
  expect(await decodeText(Buffer.from('\ufeffé', 'utf16le'), 'It', 'utf-16le')).toBe('é');
});
