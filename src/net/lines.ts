import { MB } from '../domain/limits.ts';

/** Splits a stdio stream into its messages. Unlike `readline`, it has a limit, and ends a line at a newline alone. */
export class Lines {
  readonly #maxBytes: number;
  #pending: Buffer[] = [];
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** The lines that `chunk` ends. Throws at one that is too long. */
  add(chunk: Buffer): string[] {
    const end = chunk.lastIndexOf('\n');
    this.#bytes += end === -1 ? chunk.length : chunk.indexOf('\n');
    if (this.#bytes > this.#maxBytes) throw new Error(`A message is over the limit of ${this.#maxBytes / MB} MB.`);
    if (end === -1) {
      this.#pending.push(chunk);
      return [];
    }
    const ended = Buffer.concat([...this.#pending, chunk.subarray(0, end)]);
    this.#pending = [chunk.subarray(end + 1)];
    this.#bytes = chunk.length - end - 1;
    return ended.toString().split('\n');
  }
}
