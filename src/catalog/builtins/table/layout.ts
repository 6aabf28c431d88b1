/** Finds the table among the lines of a sheet: below any title, above any total. */
import { count } from '../../../domain/text.ts';
import type { TableOptions } from './options.ts';
import { checkCells, isBlank, MISSING, quote, quoteAll, textOf, unreadable, type Line, type Table } from './table.ts';

const SAMPLE_ROWS = 200;
const MAX_TITLE_ROWS = 20;
const TOTAL = /^((grand |sub)?totals?|totale|totaal|sum|summe|gesamt|gesamtsumme):?$/i;

/** `lines` has no blank line. `empty` stands in for a cell that is missing. */
export function layOut(all: Line[], options: TableOptions, empty: '' | null): Table {
  const { headerRow, firstRow = 0, lastRow = Infinity } = options;
  const lines = all.filter(({ number }) => number >= (headerRow ?? 0) && number <= lastRow);
  if (headerRow && lines[0]?.number !== headerRow) {
    throw unreadable(`Row ${headerRow} is empty or not there, so it cannot be the headerRow.`);
  }
  if (lines.length === 0) return { columns: [], lines };

  const at = headerRow === undefined ? findHeader(lines) : headerRow === 0 ? -1 : 0;
  const header = lines[at]?.cells ?? [];
  const body = lines.slice(at + 1).filter((line) => line.number >= firstRow && !repeats(line, header));
  if (options.firstRow === undefined && at >= 0) checkUnits(body);
  if (options.lastRow === undefined) checkFooter(body, header);
  if (!options.ragged) checkWidths(body, lines[at] ?? lines[0]!);

  const width = body.reduce((widest, { cells }) => Math.max(widest, cells.length), header.length);
  checkCells(width * body.length);
  const used = Array.from({ length: width }, (_, index) => index).filter(
    (index) => !isBlank(header[index]) || body.some(({ cells }) => !isBlank(cells[index])),
  );
  for (const line of body) {
    if (line.cells.length !== width || used.length !== width) {
      line.cells = used.map((index) => line.cells[index] ?? empty);
    }
  }
  return { columns: nameColumns(used.map((index) => header[index])), lines: body };
}

/** The header is the first line that reaches as far right as the table does. */
function findHeader(lines: Line[]): number {
  const sample = lines.slice(0, SAMPLE_ROWS);
  const several = sample.filter((line) => filled(line).length > 1).map(extentOf);
  if (several.length === 0) return checked(lines, 0);
  const usual = several.sort((a, b) => a - b)[Math.floor(several.length / 2)]!;
  const at = sample.findIndex((line) => extentOf(line) >= usual);
  const above = lines[at - 1];
  if (!above) return checked(lines, at);

  const line = lines[at]!;
  const apart = line.number > above.number + 1;
  // A header whose last names are empty.
  if (holdsData(line) && !holdsData(above) && filled(above).length * 2 >= filled(line).length) {
    if (filled(above).length > 1 || above.cells.length >= usual) return at - 1;
  }
  const titled = apart || filled(above).length === 1 || textOf(above.cells[0]).startsWith('#');
  const alone = !apart && at === lines.length - 1;
  if (titled && !alone && !holdsData(line) && at <= MAX_TITLE_ROWS) return at;
  throw unreadable(
    `The header could be row ${above.number} (${quoteAll(filled(above))}) or row ${line.number} ` +
      `(${quoteAll(filled(line))}). Pass its number as headerRow. If the rows are split wrongly, pass separator.`,
  );
}

function checked(lines: Line[], at: number): number {
  const line = lines[at]!;
  if (filled(line).filter(isAmount).length * 2 < filled(line).length) return at;
  throw unreadable(
    `Row ${line.number} (${quoteAll(filled(line))}) looks like data, not column names. ` +
      `Pass headerRow: 0 if there is no header, or headerRow: ${line.number} if this is it.`,
  );
}

/** A row of units is text above columns of amounts, and has little else. */
function checkUnits(body: Line[]): void {
  const [first, ...rest] = body.slice(0, SAMPLE_ROWS);
  if (!first || rest.length < 2 || holdsData(first)) return;
  const units = first.cells.filter(
    (cell, index) =>
      !MISSING.test(textOf(cell).trim()) &&
      !/^[^\p{L}]*\p{N}/u.test(textOf(cell)) &&
      rest.every(({ cells }) => isAmount(cells[index])),
  );
  const others = first.cells.filter((cell) => !MISSING.test(textOf(cell).trim())).length - units.length;
  if (units.length <= others) return;
  throw unreadable(
    `Row ${first.number} (${quoteAll(filled(first))}) looks like units or a second header, not data. ` +
      `Pass firstRow: ${rest[0]!.number} to leave it out, firstRow: ${first.number} to keep it, ` +
      `or headerRow: ${first.number} if it names the columns.`,
  );
}

/** A total read as a row would double every sum, and one dropped in silence could be a real row. */
function checkFooter(body: Line[], header: unknown[]): void {
  const last = body.at(-1);
  if (!last || body.length < 2 || header.filter((cell) => !isBlank(cell)).length < 2) return;
  let first = body.length;
  while (first > 1 && filled(body[first - 1]!).length === 1) first--;
  if (TOTAL.test(textOf(filled(body[first - 1]!)[0]).trim()) && first > 1) first--;
  else {
    const apart = (line: Line, index: number): boolean =>
      index >= first && (line.number > body[index - 1]!.number + 1 || line.cells.length === 1);
    first = body.findIndex(apart);
  }
  const footer = body[first];
  if (!footer) return;
  throw unreadable(
    `Row ${footer.number} (${quote(filled(footer)[0])}) looks like a total or a note below the table. ` +
      `Pass lastRow: ${body[first - 1]!.number} to leave it out, or lastRow: ${last.number} to keep it.`,
  );
}

function checkWidths(body: Line[], header: Line): void {
  const [least, most] = [extentOf(header), header.cells.length];
  const odd = body.find((line) => line.cells.length < least || (line.cells.length > most && extentOf(line) > most));
  if (!odd) return;
  throw unreadable(
    `Row ${odd.number} has ${count(odd.cells.length, 'cell')} (${quoteAll(odd.cells)}), but row ${header.number} has ` +
      `${most}, so its values may be in the wrong columns. Correct the file, or pass ragged: true to read it as it is.`,
  );
}

/** An empty name becomes `column_3`, and a second `amount` becomes `amount_2`, so that no column hides another. */
function nameColumns(header: unknown[]): string[] {
  const written = header.map((cell) => textOf(cell).trim());
  const taken = new Set(written);
  const copies = new Map<string, number>();
  return written.map((name, index) => {
    const base = name || `column_${index + 1}`;
    let copy = (copies.get(base) ?? 0) + 1;
    const numbered = (): string => (copy === 1 ? base : `${base}_${copy}`);
    while (numbered() !== name && taken.has(numbered())) copy++;
    copies.set(base, copy);
    taken.add(numbered());
    return numbered();
  });
}

/** Joined exports and printed reports have the header again further down. */
function repeats({ cells }: Line, header: unknown[]): boolean {
  return header.length > 1 && cells.length === header.length && cells.every((cell, index) => cell === header[index]);
}

function filled({ cells }: Line): unknown[] {
  return cells.filter((cell) => !isBlank(cell));
}

function extentOf({ cells }: Line): number {
  return cells.findLastIndex((cell) => !isBlank(cell)) + 1;
}

function holdsData(line: Line): boolean {
  return filled(line).some(isAmount);
}

/** Years are left out, as they often name columns. */
function isAmount(cell: unknown): boolean {
  return /^(?!(19|20)\d\d$)[-+]?\d[\d.,]*$/.test(textOf(cell).trim());
}
