/** The cells of one worksheet. */
import { exactNumber } from '../../../domain/json-text.ts';
import { checkCells, isBlank, MAX_COLUMNS, tooLarge, type Line, type Range, type Sheet } from '../table.ts';
import { isTrue, visit, type Attributes } from './archive.ts';
import { keepMixedUnits, type Format, type Units } from './formats.ts';

/** What the sheets of a workbook share. */
export interface Book {
  strings: string[];
  formats: Format[];
  from1904: boolean;
  /** It asks to be calculated when it is opened. A script that calculates nothing writes 0 for each result. */
  isUncalculated: boolean;
}

interface Cell {
  attributes: Attributes;
  stored: string;
  formula?: { attributes: Attributes; text: string };
}

const COLUMN_TOTAL = /^(?:SUM|SUBTOTAL|AVERAGE)\((?:\d+,)?\$?([A-Z]+)\$?(\d+):\$?\1\$?(\d+)\)$/i;

export function readSheet(part: Buffer, book: Book): Sheet {
  const lines: Line[] = [];
  const merges: Range[] = [];
  const formulas = new Formulas(book);
  const units: Units = [];
  let line: Line = { number: 0, cells: [] };
  let cell: Cell | undefined;
  let into: 'stored' | 'formula' | undefined;
  let [column, width, isPhonetic] = [-1, 0, false];

  visit(part, {
    open(name, attributes) {
      if (name === 'c') cell = { attributes: attributes(), stored: '' };
      else if (name === 'v' || (name === 't' && !isPhonetic)) into = 'stored';
      else if (name === 'row') [line, column] = [{ number: Number(attributes().r ?? line.number + 1), cells: [] }, -1];
      else if (name === 'f' && cell) [cell.formula, into] = [{ attributes: attributes(), text: '' }, 'formula'];
      else if (name === 'rPh') isPhonetic = true;
      else if (name === 'mergeCell') merges.push(rangeOf(attributes().ref ?? ''));
    },
    text(text) {
      if (cell && into === 'stored') cell.stored += text;
      else if (cell && into === 'formula') cell.formula!.text += text;
    },
    close(name) {
      into = undefined;
      if (name === 'rPh') isPhonetic = false;
      else if (name === 'c' && cell) {
        column = cell.attributes.r ? columnOf(cell.attributes.r) : column + 1;
        if (column >= MAX_COLUMNS) throw tooLarge(`${MAX_COLUMNS} columns`);
        const value = formulas.unsaved(cell, line.number, column) ?? valueOf(cell, book);
        if (formulas.totalsItsColumn(cell, line.number, column)) line.role = 'total';
        if (value !== null) line.cells[column] = value;
        const unit = typeof value === 'number' && book.formats[Number(cell.attributes.s)]?.unit;
        if (unit) {
          const byUnit = (units[column] ??= new Map<typeof unit, Line[]>());
          if (!byUnit.get(unit)?.push(line)) byUnit.set(unit, [line]);
        }
        cell = undefined;
      } else if (name === 'row' && !line.cells.every(isBlank)) {
        width = Math.max(width, line.cells.length);
        checkCells(lines.push(line) * width);
      }
    },
  });
  keepMixedUnits(units, lines);
  for (const each of lines) {
    const cells = Array<unknown>(width);
    for (let index = 0; index < width; index++) cells[index] = each.cells[index] ?? null;
    each.cells = cells;
  }
  return { lines: lines.sort((a, b) => a.number - b.number), merges, from1904: book.from1904 };
}

export function readStrings(part: Buffer | undefined): string[] {
  const strings: string[] = [];
  let [string, isText, isPhonetic] = ['', false, false];
  if (!part) return strings;
  visit(part, {
    open(name) {
      if (name === 'si') string = '';
      if (name === 'rPh') isPhonetic = true;
      isText = name === 't' && !isPhonetic;
    },
    text(text) {
      if (isText) string += text;
    },
    close(name) {
      isText = false;
      if (name === 'rPh') isPhonetic = false;
      if (name === 'si') strings.push(unescaped(string));
    },
  });
  return strings;
}

function valueOf({ attributes: { t: type = 'n', s: style = '0' }, stored }: Cell, book: Book): unknown {
  if (stored === '') return null;
  if (type === 's') {
    const string = book.strings[Number(stored)];
    if (string === undefined) throw new Error('the text of a cell is missing');
    return string === '' ? null : string;
  }
  if (type === 'b') return isTrue(stored);
  if (type === 'd') return stored.replace(/(T00:00:00)?(\.0+)?Z?$/, '');
  if (type !== 'n') return unescaped(stored);
  const value = exactNumber(stored);
  return typeof value === 'number' ? (book.formats[Number(style)]?.show?.(value) ?? value) : value;
}

/** XML cannot hold control characters, so a workbook spells them as in `_x000D_`. */
function unescaped(text: string): string {
  return text.replaceAll(/_x([\da-f]{4})_/gi, (_all, code: string) => String.fromCharCode(parseInt(code, 16)));
}

/** A formula that fills several cells is written only in the first of them. */
class Formulas {
  readonly #book: Book;
  readonly #shared = new Map<string, { at: string; isTotal: boolean }>();
  #arrays: (Range & { at: string })[] = [];

  constructor(book: Book) {
    this.#book = book;
  }

  /** The text to give for a cell whose formula has no result to trust. */
  unsaved({ attributes, stored, formula }: Cell, row: number, column: number): string | undefined {
    const { isUncalculated } = this.#book;
    // Empty text is a result, in a workbook that has been calculated.
    const hasNone =
      stored === ''
        ? isUncalculated || attributes.t !== 'str'
        : isUncalculated && stored === '0' && attributes.t !== 's';
    if (!hasNone) return undefined;
    if (!formula) {
      if (this.#arrays.length === 0) return undefined;
      this.#arrays = this.#arrays.filter(({ bottom }) => bottom >= row);
      const array = this.#arrays.find(({ left, right }) => left <= column && column <= right);
      return array && `=(filled from ${array.at})`;
    }
    const { t: type, ref, si = '' } = formula.attributes;
    if (type === 'array' && ref) this.#arrays.push({ ...rangeOf(ref), at: attributes.r ?? ref });
    return formula.text === '' ? `=(filled from ${this.#shared.get(si)?.at ?? 'another cell'})` : `=${formula.text}`;
  }

  /** Must see every cell, in order. */
  totalsItsColumn({ attributes, formula }: Cell, row: number, column: number): boolean {
    if (!formula) return false;
    const { si } = formula.attributes;
    if (formula.text === '') return this.#shared.get(si ?? '')?.isTotal ?? false;
    const [, letters, top, bottom] = COLUMN_TOTAL.exec(formula.text) ?? [];
    const isTotal =
      letters !== undefined &&
      columnOf(letters.toUpperCase()) === column &&
      (row < Number(top) || row > Number(bottom));
    if (si !== undefined) this.#shared.set(si, { at: attributes.r ?? 'another cell', isTotal });
    return isTotal;
  }
}

/** `C7` is in column 2. */
function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) column = column * 26 + reference.charCodeAt(at) - 64;
  return column - 1;
}

export function rangeOf(reference: string): Range {
  const [from = '', to = from] = reference.split(':');
  const rowOf = (cell: string): number => Number(cell.replace(/^\D+/, ''));
  return { top: rowOf(from), bottom: rowOf(to), left: columnOf(from), right: columnOf(to) };
}
