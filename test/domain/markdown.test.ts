import { expect, test } from '@jest/globals';
import { asMarkdownText } from '../../src/domain/text.ts';

/** The marks before which the renderer of Temporal's Web UI drops a backslash. */
const ESCAPABLE = /\\([\\`*_{}[\]()#+\-.!:|&<>~^$])/g;

test("Temporal's Web UI shows every mark as it was written, with no backslash added", () => {
  const marks = String.fromCharCode(...Array.from({ length: 94 }, (_, at) => 33 + at)).replaceAll(/[a-z\d]/gi, '');
  for (const text of [marks, ...marks.split('').map((mark) => `${mark}${mark} a${mark}b`)])
    expect(asMarkdownText(text).replaceAll(ESCAPABLE, '$1')).toBe(text);
});

test('plain sentences are left alone, and markup and links are not', () => {
  const plain = `Pay 1,200.50 (net) to O'Brien: "motor-2kw", 50%?`;
  expect(asMarkdownText(plain)).toBe(plain);
  expect(asMarkdownText('- ![a](b)\n<i> *c* https://example.com')).toBe(
    String.raw`\- !\[a\](b) \<i\> \*c\* https\://example.com`,
  );
});
