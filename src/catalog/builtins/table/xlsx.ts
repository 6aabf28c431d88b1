import { Unzip, UnzipInflate, zipSync } from 'fflate';
import readWorkbook from 'read-excel-file/universal';
import { messageOf, ToolError } from '../../../domain/errors.ts';
import { MB } from '../../../domain/limits.ts';
import { exactNumber } from '../../../domain/json-text.ts';
import { checkCells, isBlank, MAX_UNPACKED_MB, quote, quoteAll, tooLarge, unreadable, type Line } from './table.ts';
import { keepValues, paddedStyles } from './xlsx-cells.ts';

/** Deflate expands at most about 1,000 times, which bounds what one step can unpack. */
const STEP_BYTES = 8192;
const NOTES = /^(read ?me|notes?|about|info|instructions|cover|help)$/i;

export async function readXlsx(bytes: Uint8Array, name?: string): Promise<Line[]> {
  const sheets = await readSheets(bytes);
  const filled = sheets.filter(({ lines }) => lines.length > 0);
  if (name === undefined && filled.length <= 1) return filled[0]?.lines ?? [];
  const tables = filled.filter((each) => !isNotes(each));
  if (name === undefined && tables.length === 1) return tables[0]!.lines;
  const sheet = sheets.find((each) => each.name === name);
  if (sheet) return sheet.lines;
  const problem = name === undefined ? 'It has several sheets' : `It has no sheet ${quote(name)}`;
  throw unreadable(`${problem}. Pass one of ${quoteAll(filled.map((each) => each.name))} as sheet.`);
}

function isNotes({ name, lines }: { name: string; lines: Line[] }): boolean {
  return NOTES.test(name) && lines.every(({ cells }) => cells.filter((cell) => !isBlank(cell)).length === 1);
}

async function readSheets(bytes: Uint8Array): Promise<{ name: string; lines: Line[] }[]> {
  try {
    // The reader sees only what was unpacked within the limits, whatever sizes the archive claims.
    const archive = zipSync(prepare(unpack(bytes)), { level: 0 });
    const sheets = await readWorkbook(archive.buffer, { trim: false, parseNumber: exactNumber });
    return sheets.map(({ sheet, data }) => ({
      name: sheet,
      lines: data
        .map((cells, index) => ({ number: index + 1, cells: cells.map(valueOf) }))
        .filter(({ cells }) => !cells.every(isBlank)),
    }));
  } catch (error) {
    if (error instanceof ToolError) throw error;
    throw unreadable(`It is not a whole xlsx workbook (${messageOf(error)}). Save it again as xlsx or CSV.`);
  }
}

function unpack(bytes: Uint8Array): Map<string, Buffer> {
  const parts = new Map<string, Buffer>();
  let total = 0;
  const archive = new Unzip((file) => {
    if (!/\.(xml|rels)$/i.test(file.name)) return;
    const chunks: Uint8Array[] = [];
    file.ondata = (error, chunk, final) => {
      if (error) throw error;
      total += chunk.length;
      chunks.push(chunk);
      if (final) parts.set(file.name, Buffer.concat(chunks));
    };
    file.start();
  });
  archive.register(UnzipInflate);
  for (let at = 0; at < bytes.length; at += STEP_BYTES) {
    archive.push(bytes.subarray(at, at + STEP_BYTES), at + STEP_BYTES >= bytes.length);
    if (total > MAX_UNPACKED_MB * MB) throw tooLarge(`${MAX_UNPACKED_MB} MB when unpacked`);
  }
  return parts;
}

function prepare(parts: Map<string, Buffer>): Record<string, Uint8Array> {
  let cells = 0;
  const widths = paddedStyles(parts.get('xl/styles.xml')?.toString() ?? '');
  return Object.fromEntries(
    [...parts].map(([name, part]) => {
      if (!part.includes('sheetData')) return [name, part];
      const xml = part.toString();
      checkCells((cells += areaOf(xml)));
      return [name, Buffer.from(keepValues(xml, widths))];
    }),
  );
}

/** The reader fills the whole rectangle, so one far cell in a tiny file could take all memory. */
function areaOf(xml: string): number {
  let [rows, columns] = [1, 1];
  for (const [, letters = '', digits] of xml.matchAll(/\sr\s*=\s*["']([A-Z]*)(\d+)["']/g)) {
    let column = 0;
    for (const letter of letters) column = column * 26 + letter.charCodeAt(0) - 64;
    rows = Math.max(rows, Number(digits));
    columns = Math.max(columns, column);
  }
  return rows * columns;
}

/** A workbook's dates have no time zone, so none is added. */
function valueOf(cell: unknown): unknown {
  if (!(cell instanceof Date)) return cell;
  // Days are stored as fractions, which can fall a millisecond short.
  const iso = new Date(Math.round(cell.getTime() / 10) * 10).toISOString().replace(/(\.000)?Z$/, '');
  return iso.startsWith('1899-12-30') ? iso.slice(11) : iso.replace('T00:00:00', '');
}
