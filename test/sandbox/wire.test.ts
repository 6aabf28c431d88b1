import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { decodeValue, encodeValue, sizeOf } from '../../src/domain/wire.ts';
import { encodeFrame, frameReader } from '../../src/sandbox/frames.ts';

const crossed = (value) => decodeValue(encodeValue(value));

test('JSON with bytes anywhere in it comes back the same', async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(fc.constant(null), fc.boolean(), fc.integer(), fc.string(), fc.uint8Array()),
      fc.array(tie('value')),
      fc.dictionary(fc.oneof(fc.string(), fc.constantFrom('__proto__', 'then', 'toJSON', '0')), tie('value')),
    ),
  }));
  await fc.assert(
    fc.property(value, (given) => {
      expect(encodeValue(crossed(given))).toEqual(encodeValue(given));
      expect(crossed(given)).toEqual(given);
    }),
    { seed: 1 },
  );
});

test('collections and errors keep their contents', () => {
  expect(crossed([new Set([1]), new Map([['a', 2n]]), Int16Array.of(3), new RangeError('no')])).toEqual([
    [1],
    { a: 2 },
    [3],
    { name: 'RangeError', message: 'no' },
  ]);
});

test('what is not data is named by its path', () => {
  expect(() => encodeValue({ 'a b': [0, { f() {} }] }, 'the result')).toThrow(
    '["a b"][1].f in the result is a function',
  );
});

test('bytes cannot be placed on a prototype', () => {
  const binaries = [{ path: ['__proto__', 'toString'], data: new Uint8Array(1) }];
  expect(() => decodeValue({ json: '{}', binaries })).toThrow(/no __proto__/);
});

test('a view carries only its own bytes', () => {
  expect(sizeOf(encodeValue(new Uint8Array(1000).subarray(0, 2)))).toBe('null'.length + 2);
});

test('frames arrive whole however the pipe cuts them', async () => {
  const attachments = fc.array(fc.oneof(fc.string({ unit: 'grapheme' }), fc.uint8Array()));
  await fc.assert(
    fc.property(fc.array(attachments), fc.integer({ min: 1, max: 300 }), (sent, size) => {
      const bytes = Buffer.concat(sent.map((items, index) => encodeFrame({ index }, items)));
      const received = [];
      const read = frameReader(({ index }, items) => (received[index] = items));
      for (let offset = 0; offset < bytes.length; offset += size) read(bytes.subarray(offset, offset + size));
      expect(received).toEqual(sent);
    }),
    { seed: 1 },
  );
});
