/** Finds the table among the lines of a sheet: below any title, above any note, and without its totals. */
import { count } from '../../domain/text.ts';
import { holdsData, isQuantity, kindOf } from './cell-kinds.ts';
import { looseName, nameColumns } from './columns.ts';
import { checkNotOneColumn, findHeader, withIndexNames } from './header.ts';
import { fillAcross, fillDown, joinHeaders, settleMergedNumbers } from './merged-cells.ts';
import type { TableOptions } from './options.ts';
import {
  checkCells,
  extentOf,
  filled,
  isBlank,
  isMissing,
  quote,
  quoteAll,
  SAMPLE_ROWS,
  showRow,
  textOf,
  unreadable,
  type Line,
  type Sheet,
  type Table,
} from './table.ts';
import { labelOf } from './total-labels.ts';
import { totalsToDrop } from './totals.ts';

export function layOut({ lines: all, separator, merges = [] }: Sheet, options: TableOptions): Table {
  const { headerRow, firstRow = 0, lastRow = Infinity } = options;
  const skipped = new Set(options.skipRows);
  fillDown(all, merges);
  const lines = all.filter(({ number }) => number >= (headerRow ?? 0) && number <= lastRow && !skipped.has(number));
  if (headerRow && lines[0]?.number !== headerRow) {
    throw unreadable(`Row ${headerRow} is empty or not there, so it cannot be the headerRow.`);
  }
  if (lines.length === 0) return { columns: [], lines };

  if (separator !== undefined && options.separator === undefined) checkNotOneColumn(lines, separator, headerRow);
  if (headerRow !== 0) joinHeaders(lines, merges, headerRow);
  const at = headerRow === undefined ? findHeader(lines) : headerRow === 0 ? -1 : 0;
  const titles = all.slice(0, Math.max(0, all.indexOf(lines[at]!)));
  const next = lines.slice(at + 1, at + SAMPLE_ROWS);
  const named = at < 0 || firstRow === next[0]?.number ? undefined : withIndexNames(titles.at(-1), lines[at]!, next);
  const header = named ?? lines[at]?.cells ?? [];
  const below = withoutRepeats(lines.slice(at + (named ? 2 : 1)), header, titles, firstRow);
  const rows = firstRow === 0 ? below : below.filter(({ number }) => number >= firstRow);
  if (options.firstRow === undefined && at >= 0) checkUnits(rows);
  if (at >= 0) checkOneTable(rows, header);
  const totals = totalsToDrop(below, options);
  if (options.lastRow === undefined) checkNotes(rows, header, totals);
  const body = totals.size === 0 ? rows : rows.filter((line) => !totals.has(line));
  if (!options.ragged) checkWidths(body, lines[at] ?? lines[0]!);
  settleMergedNumbers(body, merges, header, options);
  fillAcross(body, merges, header);

  const width = body.reduce((widest, { cells }) => Math.max(widest, cells.length), header.length);
  checkCells(width * body.length);
  const used = Array.from({ length: width }, (_, index) => index).filter(
    (index) => !isBlank(header[index]) || body.some(({ cells }) => !isBlank(cells[index])),
  );
  for (const line of body) {
    if (line.cells.length !== width || used.length !== width) {
      line.cells = used.map((index) => line.cells[index] ?? (separator === undefined ? null : ''));
    }
  }
  return { columns: nameColumns(used.map((index) => header[index])), lines: body };
}

/** Joined exports and printed reports have the header again further down, and the title again above it. */
function withoutRepeats(lines: Line[], header: unknown[], titles: Line[], firstRow: number): Line[] {
  const names = header.map(looseName);
  const named = names.filter(Boolean);
  // In a list of words, one that is also the header may be meant.
  if (named.length === 0 || (named.length === 1 && !lines.slice(0, SAMPLE_ROWS).some(holdsData))) return lines;
  const known = new Set(names);
  const isName = (cell: unknown): boolean => isBlank(cell) || known.has(looseName(cell));
  // A page's number and date differ from page to page.
  const gist = (line: Line): string => filled(line).map(textOf).join().replaceAll(/\d+/g, '0');
  const titled = new Set(titles.filter((line) => !holdsData(line)).map(gist));
  const kept: Line[] = [];
  for (const line of lines) {
    if (!line.cells.every(isName) || filled(line).length !== named.length) kept.push(line);
    else if (names.every((name, index) => name === looseName(line.cells[index]))) {
      while (kept.length > 0 && titled.has(gist(kept.at(-1)!))) kept.pop();
    } else if (line.number < firstRow || new Set(filled(line).map(looseName)).size < named.length) kept.push(line);
    else if (!named.every((name) => /\p{L}/u.test(name))) kept.push(line);
    else {
      throw unreadable(
        `Row ${showRow(line)} is the header again with its columns in another order. Read ` +
          `the parts apart, with lastRow: ${line.number - 1} and then headerRow: ${line.number}.`,
      );
    }
  }
  return kept;
}

/** A row of units is text above columns of amounts, and has little else. */
function checkUnits(body: Line[]): void {
  const [first, ...rest] = body.slice(0, SAMPLE_ROWS);
  if (!first || rest.length < 2 || holdsData(first)) return;
  const units = first.cells.filter(
    (cell, index) =>
      !isMissing(cell) && !/^[^\p{L}]*\p{N}/u.test(textOf(cell)) && rest.every(({ cells }) => isQuantity(cells[index])),
  );
  const others = first.cells.filter((cell) => !isMissing(cell)).length - units.length;
  if (units.length <= others) return;
  throw unreadable(
    `Row ${showRow(first)} looks like units or a second header, not data. ` +
      `Pass firstRow: ${rest[0]!.number} to leave it out, firstRow: ${first.number} to keep it, ` +
      `or headerRow: ${first.number} if it names the columns.`,
  );
}

/** A note is one cell below the table, set apart from it. One dropped in silence could be a real row. */
function checkNotes(rows: Line[], header: unknown[], totals: Set<Line>): void {
  if (rows.length < 2 || header.filter((cell) => !isBlank(cell)).length < 2) return;
  let first = rows.length;
  while (first > 1 && filled(rows[first - 1]!).length === 1) first--;
  const at = rows.findIndex((line, index) => {
    if (index < first || totals.has(line)) return false;
    const above = rows[index - 1]!;
    return line.number > above.number + 1 || line.cells.length === 1 || line.role === 'banner' || totals.has(above);
  });
  const note = rows[at];
  if (!note) return;
  throw unreadable(
    `Row ${note.number} (${quote(filled(note)[0])}) looks like a total or a note below the table. ` +
      `Pass lastRow: ${rows[at - 1]!.number} to leave it out, or lastRow: ${rows.at(-1)!.number} to keep it.`,
  );
}

function checkWidths(body: Line[], header: Line): void {
  const [least, most] = [extentOf(header), header.cells.length];
  const odd = body.find((line) => line.cells.length < least || (line.cells.length > most && extentOf(line) > most));
  if (!odd) return;
  const fix = most === 1 ? 'Pass separator: "none" if it is one column' : 'Correct the file';
  throw unreadable(
    `Row ${odd.number} has ${count(odd.cells.length, 'cell')} (${quoteAll(odd.cells)}), but row ${header.number} has ` +
      `${most}, so its values may be in the wrong columns. ${fix}, or pass ragged: true to read it as it is.`,
  );
}

const isValue = (cell: unknown): boolean => ['number', 'date'].includes(kindOf(cell) ?? '');

/** A second table below the first would have its header read as a row, and its values put under the wrong names. */
function checkOneTable(rows: Line[], header: unknown[]): void {
  const names = header.map(looseName);
  const isApart = (at: number): boolean => at > 0 && rows[at]!.number > rows[at - 1]!.number + 1;
  // Where most rows have an empty one above them, that sets nothing apart.
  const isSpaced = rows.filter((_, at) => isApart(at)).length * 2 > rows.length;
  // Where empty rows part groups of data, one odd word after such a row shows nothing.
  const isGrouped = rows
    .slice(0, SAMPLE_ROWS)
    .some((line, at) => isApart(at) && line.cells.some(isValue) && !labelOf(filled(line)[0]));
  const valueColumns = (lines: Line[]): boolean[] =>
    header.map((_, index) => {
      const column = lines.map(({ cells }) => cells[index]).filter((cell) => !isMissing(cell));
      return column.filter(isValue).length * 2 > column.length;
    });
  let usual: boolean[] | undefined;
  for (let at = 1; at < rows.length - 1; at++) {
    const line = rows[at]!;
    const start = isApart(at - 1) && filled(rows[at - 1]!).length === 1 ? at - 1 : at;
    const isSetOff = !isSpaced && isApart(start);
    if (!isSetOff && !line.cells.some((cell, index) => cell === header[index] && !isBlank(cell))) continue;
    if (filled(line).length < 2 || line.cells.some(isValue) || labelOf(filled(line)[0])) continue;

    const above = rows.slice(Math.max(0, start - SAMPLE_ROWS), start);
    const holdsValues = start < SAMPLE_ROWS ? valueColumns(above) : (usual ??= valueColumns(above));
    const isName = (cell: unknown, index: number): boolean => {
      if (isMissing(cell)) return false;
      const isRepeat = looseName(cell) === names[index];
      const isMisplaced = holdsValues[index] && /^(?![=#\d]).*\p{L}/u.test(textOf(cell));
      // A word that the column has had before, such as "pending", is one of its values.
      const isNew = (): boolean => above.every(({ cells }) => cells[index] !== cell);
      return (isSetOff ? isRepeat || isMisplaced : isRepeat && isMisplaced) === true && isNew();
    };
    if (line.cells.filter(isName).length < (isGrouped && isSetOff ? 2 : 1)) continue;
    throw unreadable(
      `Row ${showRow(line)} looks like the header of another table. Pass headerRow: ` +
        `${line.number} to read that table, or lastRow: ${rows[start - 1]!.number} to read the one above it. If the ` +
        `row is data, read the rest with firstRow: ${line.number}.`,
    );
  }
}
