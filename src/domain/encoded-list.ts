import type { Wire } from './wire.ts';

/** Two 32-bit numbers: how many items there are, and where in the JSON the sample ends. */
const HEADER_BYTES = 8;
const SAMPLE_BYTES = 64_000;

/**
 * A list that another thread has encoded. A tool may return one, and it then reaches the sandbox and the store as bytes:
 * turning a hundred megabytes into a string or back would stall the worker. `json` is there for whoever else asks.
 * `data` is a stored format.
 */
export class EncodedList implements Wire {
  declare readonly json: string;
  readonly #data: Uint8Array;

  constructor(data: Uint8Array) {
    this.#data = data;
    let json: string | undefined;
    // An own property, so that a copy made by spreading is still a whole `Wire`.
    Object.defineProperty(this, 'json', {
      enumerable: true,
      get: () => (json ??= new TextDecoder().decode(this.utf8)),
    });
  }

  /** `batches` are lists in JSON, none of them empty, with `length` items in all. */
  static join(batches: Uint8Array[], length: number): EncodedList {
    const size = batches.reduce((sum, batch) => sum + batch.length - 1, 1);
    const data = new Uint8Array(HEADER_BYTES + Math.max(size, 2));
    const [open, comma, close] = new TextEncoder().encode('[,]');
    let [end, sampleEnd] = [0, 1];
    for (const batch of batches) {
      data.set(batch, HEADER_BYTES + end);
      data[HEADER_BYTES + end] = comma!;
      end += batch.length - 1;
      if (sampleEnd < SAMPLE_BYTES) sampleEnd = end;
    }
    data[HEADER_BYTES] = open!;
    data[data.length - 1] = close!;
    const header = new DataView(data.buffer);
    header.setUint32(0, length);
    header.setUint32(4, sampleEnd);
    return new EncodedList(data);
  }

  get data(): Uint8Array {
    return this.#data;
  }

  get utf8(): Uint8Array {
    return this.#data.subarray(HEADER_BYTES);
  }

  get length(): number {
    return this.#header.getUint32(0);
  }

  /** The first items, as a list in JSON. It is the whole of a short list. */
  get sample(): string {
    return `${new TextDecoder().decode(this.utf8.subarray(0, this.#header.getUint32(4)))}]`;
  }

  get #header(): DataView {
    return new DataView(this.#data.buffer, this.#data.byteOffset, HEADER_BYTES);
  }
}
