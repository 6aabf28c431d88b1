// Stands in for `hysnappy`, which needs WebAssembly, with hyparquet's decoder in plain JavaScript.
import { snappyUncompress as uncompressInto } from 'hyparquet/src/snappy.js';

export function snappyUncompress(input: Uint8Array, length: number): Uint8Array {
  const output = new Uint8Array(length);
  uncompressInto(input, output);
  return output;
}

export function snappyUncompressor(): typeof snappyUncompress {
  return snappyUncompress;
}
