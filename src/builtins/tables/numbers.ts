/**
 * Numbers as people write them. A column that holds nothing but numbers is respelled the way `Number()` reads
 * (`1.234,50` becomes `1234.50`, digit for digit), and only when there is one way to read it.
 */
import { exactNumber } from '../../domain/json-text.ts';
import type { TableOptions } from './options.ts';
import { badCell, isMissing, MISSING, quote, textOf, unreadable, type Table } from './table.ts';

export type Mark = '.' | ',';

const SPELLING: Record<Mark, RegExp> = {
  '.': /^[-+−]?(?:(?:\d+|[1-9]\d{0,2}(?:[,'’ \u00a0\u202f]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?$/i,
  ',': /^[-+−]?(?:\d+|[1-9]\d{0,2}(?:[.'’ \u00a0\u202f]\d{3})+)(?:,\d+)?(?:e[-+]?\d+)?$/i,
};

const CODES = Intl.supportedValuesOf('currency').join('|');
const CURRENCY = String.raw`[A-Z]{0,3}\p{Sc}|${CODES}|[Kk]r\.?|zł|Kč|Ft|S?Fr\.?|lei|Rs\.?|Rp|RM|R|TL|руб\.?|грн|円|元|원`;
const BEFORE = new RegExp(String.raw`^([-+−(]?)\s?(${CURRENCY})\s*(?=[-+−–—(.\d])`, 'u');
const AFTER = new RegExp(String.raw`(?<=[-–—\d.,)])\s*(${CURRENCY})(\)?)$`, 'u');

const LEAVE_OUT = 'Leave the column out of numbers to get its text.';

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
      const problem = `is not in the same currency as ${quote(first.cell)} in row ${first.row}. ${LEAVE_OUT}`;
      throw badCell(columns[index], row, cell, problem);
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
  const advice =
    'Pass decimal: "," or decimal: "." to name the decimal mark, ' +
    `or text: [${quote(name)}] to keep the column as written.`;
  const ask = ({ row, cell }: Sighting, doubt: string): Error => badCell(name, row, cell, `${doubt}. ${advice}`);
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
  if (odd) throw badCell(name, odd.number, odd.cells[index], `is not a number. ${LEAVE_OUT}`);
  for (const { number, cells } of lines) {
    const cell = cells[index];
    const value = isMissing(cell) ? null : typeof cell === 'string' ? exactNumber(cell) : cell;
    if (typeof value === 'string') throw badCell(name, number, cell, `would lose digits as a number. ${LEAVE_OUT}`);
    cells[index] = value;
  }
}

/**
 * Takes off a currency, and respells accountants' `(7.25)` and `7.25-`, a bare `3504.` or `12,-`, and full-width
 * digits. Whether `digits` is then a number is for `SPELLING` to say.
 */
export function amountOf(cell: string): { digits: string; currency?: string } {
  if (/^-?\d+(?:[.,]\d+)?$/.test(cell)) return { digits: cell };
  const text = cell.trim().replaceAll(/[＄＋-．０-９￥]/g, (wide) => wide.normalize('NFKC'));
  const before = BEFORE.exec(text);
  const after = before ? null : AFTER.exec(text);
  const bare = before ? before[1] + text.slice(before[0].length) : after ? text.slice(0, after.index) + after[2] : text;
  const digits = bare
    .replace(/(?<=\d)([.,])[-–]{0,2}(?=\)?$)/, (_all, mark: string) => `${mark}0`)
    .replace(/^\((\d[\d.,'’\s]*)\)$|^(\d[\d.,'’\s]*)-$/, '-$1$2');
  return { digits, currency: before?.[2] ?? after?.[1] };
}

/** `digits` as `Number()` reads them. They must fit `SPELLING[mark]`. */
function respelled(digits: string, mark: Mark): string {
  return digits
    .replace(mark === '.' ? /[,'’\s]/g : /[.'’\s]/g, '')
    .replace(',', '.')
    .replace('−', '-');
}

/** The value of a cell that is an amount with this decimal mark, or else NaN. */
export function valueOf(cell: unknown, mark: Mark): number {
  if (typeof cell !== 'string') return typeof cell === 'number' ? cell : NaN;
  if (/^-?\d+$/.test(cell)) return Number(cell);
  if (!/[\d０-９]/.test(cell)) return NaN;
  const { digits } = amountOf(cell);
  return SPELLING[mark].test(digits) ? Number(respelled(digits, mark)) : NaN;
}

export function isAmount(cell: unknown): boolean {
  return !Number.isNaN(valueOf(cell, '.')) || !Number.isNaN(valueOf(cell, ','));
}
