/** Reads tables on the test's own thread. */
import type { TableOptions } from '../../../src/builtins/tables/options.ts';
import { readTable as readRows } from '../../../src/builtins/tables/read.ts';

export const readTable = async (name: string, bytes: Uint8Array, options?: TableOptions) => [
  ...(await readRows(name, bytes, options)),
];

export const read = (text: string, options: TableOptions = {}, name = 'a.csv') =>
  readTable(name, Buffer.from(text), options);

/** ` / ` is a line break. */
export const readLines = (text: string, options?: TableOptions) => read(text.replaceAll(' / ', '\n'), options);

export const column = async (cells: string[], options: TableOptions = {}) =>
  (await read(`name;n\n${cells.map((cell) => `x;${cell}`).join('\n')}`, options)).map(({ n }) => n);
