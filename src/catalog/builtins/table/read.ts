import { ToolError } from '../../../domain/errors.ts';
import { isRecord } from '../../../domain/json.ts';
import { MB } from '../../../domain/limits.ts';
import { decodeText } from '../text.ts';
import { readCsv } from './csv.ts';
import { readJson, readJsonLines } from './json.ts';
import { layOut } from './layout.ts';
import { readNumbers } from './numbers.ts';
import type { TableOptions } from './options.ts';
import { isBlank, MAX_FILE_MB, quote, tooLarge, unreadable, type Line, type Row } from './table.ts';

/** How the files begin that get mistaken for a table. */
const OTHER_FORMATS: [start: string, advice: string][] = [
  ['\xd0\xcf\x11\xe0', 'It is an xls workbook, or one with a password. Save it as xlsx with no password, or as CSV.'],
  ['PAR1\x15', 'It is a Parquet file. Read it as bytes with read_file, and parse those in code.'],
  ['\x1f\x8b', 'It is compressed with gzip. Read it as bytes with read_file, and unpack those in code.'],
  ['%PDF-', 'It is a PDF. Export the table as CSV or xlsx.'],
];

/** Throws `invalid_input`, naming the option that settles it, rather than guess at what a file means. */
export async function readTable(path: string, bytes: Uint8Array, options: TableOptions = {}): Promise<Row[]> {
  try {
    return await read(path.toLowerCase(), bytes, options);
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    const code = error.code === 'limit_exceeded' ? error.code : 'invalid_input';
    throw new ToolError(`Cannot read "${path}" as a table. ${error.message}`, { code });
  }
}

async function read(name: string, bytes: Uint8Array, options: TableOptions): Promise<Row[]> {
  if (bytes.length > MAX_FILE_MB * MB) throw tooLarge(`${MAX_FILE_MB} MB`);
  const start = String.fromCharCode(...bytes.subarray(0, 8));
  const other = OTHER_FORMATS.find(([mark]) => start.startsWith(mark));
  if (other) throw unreadable(other[1]);
  if (options.format === 'xlsx' || start.startsWith('PK\x03\x04')) {
    const { readXlsx } = await import('./xlsx.ts');
    return fromLines(await readXlsx(bytes, options.sheet), options);
  }

  const text = unfenced(await decodeText(bytes, 'It', options.encoding));
  if (text.includes('\0'))
    throw unreadable('It has NUL bytes, so it is damaged, not text, or in another encoding, such as "utf-16le".');
  const format = options.format ?? formatOf(name, text);
  // Only JSON Lines writes no rows as nothing at all. Any other empty file is more likely an export that failed.
  if (text.trim() === '' && format !== 'jsonl') throw unreadable('It is empty.');
  if (format === 'json') return fromItems(readJson(text, options.sheet), options);
  if (format === 'jsonl') return fromItems(readJsonLines(text), options);
  const { lines, separator } = readCsv(text, options.separator, /\.(tsv|tab)$/.test(name) ? '\t' : undefined);
  return fromLines(lines, options, separator);
}

/** A table copied from a chat keeps its code fence. The first line stays, empty, so that rows keep their numbers. */
function unfenced(text: string): string {
  const opening = /^```\w*(?=[\r\n])/.exec(text);
  return opening && text.trimEnd().endsWith('\n```') ? text.trimEnd().slice(opening[0].length, -3) : text;
}

function formatOf(name: string, text: string): TableOptions['format'] {
  if (/\.(jsonl|ndjson)$/.test(name) && !/^\s*\[\s*\{/.test(text)) return 'jsonl';
  if (name.endsWith('.json') || /^\s*(\[\s*[[{\]]|\{\s*")/.test(text)) return 'json';
  if (/^\s*<(!doctype|\?xml|html|table)/i.test(text)) throw unreadable('It is HTML or XML. Read it with read_file.');
  return 'csv';
}

function fromLines(lines: Line[], options: TableOptions, separator?: string): Row[] {
  const table = layOut(lines, options, separator === undefined ? null : '');
  readNumbers(table, options, separator);
  return table.lines.map(({ cells }) => Object.fromEntries(table.columns.map((name, index) => [name, cells[index]])));
}

function fromItems(items: unknown[], options: TableOptions): Row[] {
  if (items.length > 0 && items.every(Array.isArray)) {
    const lines = items.map((cells: unknown[], index) => ({ number: index + 1, cells }));
    return fromLines(
      lines.filter(({ cells }) => !cells.every(isBlank)),
      options,
    );
  }
  const odd = items.findIndex((item) => !isRecord(item));
  if (odd >= 0) {
    throw unreadable(
      `Item ${odd + 1} (${quote(JSON.stringify(items[odd]))}) is not an object. Read it with read_file.`,
    );
  }
  const rows = items as Row[];
  if (!options.numbers) return rows;

  const columns = options.numbers.filter((name) => rows.some((row) => Object.hasOwn(row, name)));
  const absent = options.numbers.find((name) => !columns.includes(name));
  if (absent !== undefined && rows.length > 0) throw unreadable(`No row has the key ${quote(absent)}.`);
  const lines = rows.map((row, index) => ({ number: index + 1, cells: columns.map((name) => row[name]) }));
  readNumbers({ columns, lines }, { numbers: columns, decimal: options.decimal });
  return rows.map((row, at) => ({
    ...row,
    ...Object.fromEntries(columns.map((name, index) => [name, lines[at]!.cells[index]])),
  }));
}
