/** What the readers of every format share. */
import { ToolError } from '../../domain/errors.ts';
import { clip } from '../../domain/text.ts';

export type Row = Record<string, unknown>;

/** A row of cells, before any is known to be the header. Rows are numbered from 1, as a spreadsheet shows them. */
export interface Line {
  number: number;
  cells: unknown[];
  /** In a workbook: its formula or its table says that it is a total, or it is one cell merged across the table. */
  role?: 'total' | 'banner';
}

/** Cells from `top` to `bottom`, by row number, and from `left` to `right`, by index. */
export interface Range {
  top: number;
  bottom: number;
  left: number;
  right: number;
}

/** What a file holds, before the table is found in it. */
export interface Sheet {
  /** None is blank. */
  lines: Line[];
  /** Only of a CSV file. */
  separator?: string;
  merges?: Range[];
  /** A workbook that counts its days from 1904. */
  from1904?: boolean;
}

export interface Table {
  columns: string[];
  lines: Line[];
}

/** A table is held whole in a thread and again in the program, at many times its size on disk. */
export const MAX_FILE_MB = 64;
export const MAX_UNPACKED_MB = 128;
const MAX_CELLS = 5_000_000;
export const MAX_COLUMNS = 16_384;
/** How many rows are looked at to learn what a table is like. */
export const SAMPLE_ROWS = 200;

/** What people write where there is no value. */
export const MISSING = /^(|-+|–|—|\?|#?n\/?a|nan|null|none)$/i;

export function unreadable(message: string): ToolError {
  return new ToolError(message, { code: 'invalid_input' });
}

export function tooLarge(limit: string): ToolError {
  return new ToolError(`It is over the limit of ${limit}. Split it into smaller files.`, { code: 'limit_exceeded' });
}

export function cannotRead(path: string, { code, message, limit }: ToolError): ToolError {
  return new ToolError(`Cannot read "${path}" as a table. ${message}`, {
    code: code === 'limit_exceeded' ? code : 'invalid_input',
    limit,
  });
}

export function checkCells(cells: number): void {
  if (cells > MAX_CELLS) throw tooLarge(`${MAX_CELLS.toLocaleString('en-US')} cells`);
}

export function isBlank(cell: unknown): boolean {
  return cell === null || cell === undefined || (typeof cell === 'string' && cell.trim() === '');
}

export function isMissing(cell: unknown): boolean {
  return typeof cell === 'string' ? MISSING.test(cell.trim()) : isBlank(cell);
}

export function filled({ cells }: Line): unknown[] {
  return cells.filter((cell) => !isBlank(cell));
}

export function extentOf({ cells }: Line): number {
  return cells.findLastIndex((cell) => !isBlank(cell)) + 1;
}

export function textOf(cell: unknown): string {
  return typeof cell === 'string' ? cell : isBlank(cell) ? '' : JSON.stringify(cell);
}

export function quote(cell: unknown): string {
  return JSON.stringify(clip(textOf(cell), 60));
}

export function quoteAll(cells: unknown[]): string {
  return cells.slice(0, 20).map(quote).join(', ') + (cells.length > 20 ? ', …' : '');
}

/** `problem` goes on from the cell, as in "is not a number." */
export function badCell(column: unknown, row: number, cell: unknown, problem: string): ToolError {
  return unreadable(`In column ${quote(column)}, row ${row}, ${quote(cell)} ${problem}`);
}

/** Its number and its cells, as in `3 ("Total", "12")`. */
export function showRow(line: Line): string {
  return `${line.number} (${quoteAll(filled(line))})`;
}
