/**
 * Numbers as people write them. A column that holds nothing but numbers is respelled the way `Number()` reads
 * (`1.234,50` becomes `1234.50`, digit for digit), and only when there is one way to read it.
 */
import { exactNumber } from '../../domain/json-text.ts';
import { amountOf, respelled, SPELLING, type Mark } from './amounts.ts';
import type { TableOptions } from './options.ts';
import { isMissing, MISSING, quote, textOf, unreadable, type Table } from './table.ts';

interface Sighting {
  row: number;
  cell: string;
}

/** What a column of numbers shows about its marks: the first cell of each sort. */
interface Survey {
  index: number;
  /** Has this decimal mark, and can be read no other way. */
  '.'?: Sighting;
  ','?: Sighting;
  /** Has thousands marks as well as a decimal mark, so it is surely a number. */
  grouped?: Sighting;
  /** Starts like `007`, so it is a code. */
  padded?: Sighting;
  /** `1,234` or `1.234`; or `1,234,567`, which may be a list. */
  unclear?: Sighting;
}

/** `separator` is that of a CSV file. Cells of other formats that are text were meant as text, and stay so. */
export function readNumbers(table: Table, options: TableOptions, separator?: string): void {
  const { numbers = [], dates = [], text = [] } = options;
  const kept = text === true ? table.columns : [...(text || []), ...dates];
  for (const name of numbers) plainAmounts(table, table.columns.indexOf(name), options.decimal);
  const surveys = table.columns.flatMap((name, index) =>
    numbers.includes(name) || (separator !== undefined && !kept.includes(name)) ? (survey(table, index) ?? []) : [],
  );
  for (const column of surveys) {
    const name = table.columns[column.index]!;
    const wanted = numbers.includes(name);
    // Digits in groups, with no decimal mark, may be a phone number or an address.
    if (!wanted && (column.padded || !(column['.'] ?? column[','] ?? column.unclear))) continue;
    const mark = options.decimal ?? markOf(column, surveys, name, wanted, separator);
    if (mark) respell(table, column.index, mark);
  }
  for (const name of numbers) convert(table, name);
}

/** Rewrites a column that the caller says is numbers without its currency, and with plain signs. */
function plainAmounts({ columns, lines }: Table, index: number, decimal?: Mark): void {
  let first: (Sighting & { currency?: string }) | undefined;
  for (const { number: row, cells } of lines) {
    const cell = cells[index];
    if (isMissing(cell)) continue;
    const { digits, currency } = amountOf(textOf(cell));
    const isNumber = SPELLING['.'].test(digits) || SPELLING[','].test(digits);
    // Zero is the same in every currency, and is often written without one.
    const isCounted = isNumber && /[1-9]/.test(digits);
    if (isCounted) first ??= { row, cell: textOf(cell), currency };
    // Accountants write the currency in the first row, and leave it off below.
    if (isCounted && first && currency && currency !== first.currency) {
      throw unreadable(
        `In column ${quote(columns[index])}, row ${row}, ${quote(cell)} is not in the same currency as ` +
          `${quote(first.cell)} in row ${first.row}. Leave the column out of numbers to get its text.`,
      );
    }
    if (typeof cell !== 'string' || !(isNumber || (currency && isMissing(digits)))) continue;
    // Nobody writes these to three places after a comma, so "$1,250" has a thousands mark.
    const isGrouped = !decimal && /^[-+(]?[$£¥₹]/.test(cell.trim()) && /^[-+]?[1-9]\d{0,2}(,\d{3})+$/.test(digits);
    cells[index] = isGrouped ? `${digits}.0` : digits;
  }
}

function survey({ lines }: Table, index: number): Survey | undefined {
  const found: Survey = { index };
  for (const { number: row, cells } of lines) {
    const written = cells[index];
    if (typeof written !== 'string') continue;
    const cell = written.trim();
    const [point, comma] = [SPELLING['.'].test(cell), SPELLING[','].test(cell)];
    if (!point && !comma) {
      if (MISSING.test(cell)) continue;
      return undefined;
    }
    if (/^0\d/.test(cell)) found.padded ??= { row, cell };
    const mark = point ? '.' : ',';
    if (point !== comma && cell.includes(mark)) {
      found[mark] ??= { row, cell };
      if (/\d\D\d{3}[.,]/.test(cell)) found.grouped ??= { row, cell };
    } else if (cell.includes(',') || (point && cell.includes('.'))) found.unclear ??= { row, cell };
  }
  return found;
}

/** The decimal mark to respell a column by, or nothing to leave it as written. */
function markOf(column: Survey, all: Survey[], name: string, wanted: boolean, separator?: string): Mark | undefined {
  const { '.': point, ',': comma, grouped, unclear } = column;
  const ask = ({ row, cell }: Sighting, doubt: string): Error =>
    unreadable(
      `In column ${quote(name)}, row ${row}, ${quote(cell)} ${doubt}. Pass decimal: "," or decimal: "." to name the ` +
        `decimal mark, or text: [${quote(name)}] to keep the column as written.`,
    );
  if (point && comma) throw ask(comma, `has a decimal comma, but ${quote(point.cell)} in row ${point.row} has a point`);
  if (point) return grouped || unclear || wanted ? '.' : undefined;
  if (comma) {
    if (separator === ',' && !grouped && !wanted) throw ask(comma, 'could be a decimal number or a list');
    return ',';
  }
  if (!unclear) return wanted ? (all.some((other) => other[',']) ? ',' : '.') : undefined;

  const [points, commas] = [all.some((other) => other['.']), all.some((other) => other[','])];
  if (SPELLING[','].test(unclear.cell) && unclear.cell.includes(',') && commas && !points) return ',';
  if (!unclear.cell.includes(',') && !commas && (points || separator !== ';')) return '.';
  if (separator === ',' && unclear.cell.includes(',')) {
    // Some programs quote a decimal comma, so the separator settles nothing. The text is right either way.
    if (!wanted) return undefined;
    if (points && !commas) return '.';
  }
  throw ask(unclear, 'can be read in more than one way');
}

function respell({ lines }: Table, index: number, mark: Mark): void {
  const isNumber = (cell: string): boolean => SPELLING[mark].test(cell.trim());
  const fits = (cell: unknown): boolean => typeof cell !== 'string' || isNumber(cell) || MISSING.test(cell.trim());
  const odd = lines.find(({ cells }) => !fits(cells[index]));
  if (odd) {
    throw unreadable(
      `${quote(odd.cells[index])} in row ${odd.number} is not a number with the decimal mark "${mark}". ` +
        'Pass the other mark as decimal, or name its column in text to keep it as written.',
    );
  }
  for (const { cells } of lines) {
    const cell = cells[index];
    if (typeof cell === 'string' && isNumber(cell)) cells[index] = respelled(cell, mark);
  }
}

function convert({ columns, lines }: Table, name: string): void {
  const index = columns.indexOf(name);
  const refuse = (cell: unknown, row: number, problem: string): Error =>
    unreadable(
      `In column ${quote(name)}, row ${row}, ${quote(cell)} ${problem}. Leave the column out of numbers to get its text.`,
    );
  const isNumber = (cell: unknown): boolean =>
    typeof cell === 'number' ||
    (typeof cell === 'string' && Object.values(SPELLING).some((form) => form.test(cell.trim())));
  const odd = lines.find(({ cells }) => !isMissing(cells[index]) && !isNumber(cells[index]));
  if (odd && textOf(odd.cells[index]).startsWith('=')) {
    throw unreadable(
      `In column ${quote(name)}, row ${odd.number}, the formula ${quote(odd.cells[index])} was never calculated. ` +
        'Open the file in a spreadsheet and save it, or leave the column out of numbers to get the formula. If a ' +
        'workbook\'s saved results of 0 are right, pass formulas: "saved".',
    );
  }
  if (odd) throw refuse(odd.cells[index], odd.number, 'is not a number');
  for (const { number, cells } of lines) {
    const cell = cells[index];
    const value = isMissing(cell) ? null : typeof cell === 'string' ? exactNumber(cell) : cell;
    if (typeof value === 'string') throw refuse(cell, number, 'would lose digits as a number');
    cells[index] = value;
  }
}
