/** A workbook keeps the value of merged cells in the first of them, and shows it across them all. */
import { holdsData, kindOf } from './cell-kinds.ts';
import { looseName } from './columns.ts';
import { compare, eitherHeader } from './header.ts';
import type { TableOptions } from './options.ts';
import {
  checkCells,
  extentOf,
  filled,
  isBlank,
  quote,
  SAMPLE_ROWS,
  textOf,
  unreadable,
  type Line,
  type Range,
} from './table.ts';

/** Done first, so that a label is in each of its rows when those are judged. A row that was blank stays so. */
export function fillDown(lines: Line[], merges: Range[]): void {
  if (merges.length === 0) return;
  const width = lines.slice(0, SAMPLE_ROWS).reduce((widest, line) => Math.max(widest, extentOf(line)), 0);
  let work = 0;
  for (const merge of merges) {
    const [first, ...rest] = linesIn(lines, merge);
    if (first?.number !== merge.top || merge.left >= first.cells.length) continue;
    const span = Math.min(merge.right + 1, first.cells.length) - merge.left;
    checkCells((work += span * (rest.length + 1)));
    for (const { cells } of [first, ...rest]) {
      // Some programs keep what the covered cells held before, which nobody sees.
      cells.fill(null, merge.left + 1, merge.right + 1);
      cells[merge.left] = first.cells[merge.left];
    }
    if (span > 1 && merge.right + 1 >= width && filled(first).length === 1) first.role ??= 'banner';
  }
}

/** A heading across the whole table belongs to no column, and stays in the first. */
export function fillAcross(lines: Line[], merges: Range[], header: unknown[]): void {
  for (const merge of merges) {
    for (const { cells, role } of linesIn(lines, merge)) {
      if (role !== 'banner' && typeof cells[merge.left] !== 'number') spread(cells, merge, header);
    }
  }
}

/** A label applies to each of its cells. An amount may as well be the sum for them all, which repeating would multiply. */
export function settleMergedNumbers(body: Line[], merges: Range[], header: unknown[], options: TableOptions): void {
  if (merges.length === 0) return;
  const firstColumn = body[0]?.cells.findIndex((cell, index) => !isBlank(cell) || !isBlank(header[index]));
  const amounts = new Set(options.numbers?.map(looseName));
  for (const merge of merges) {
    const lines = linesIn(body, merge);
    const value = lines[0]?.cells[merge.left];
    // Columns with no name are often merged only for their width.
    const spansNames = header.slice(merge.left + 1, merge.right + 1).some((name) => !isBlank(name));
    if (typeof value !== 'number' || (lines.length === 1 && !spansNames)) continue;
    const isLabel = merge.left === firstColumn && !amounts.has(looseName(header[merge.left]));
    if (isLabel || options.mergedNumbers === 'repeat') for (const { cells } of lines) spread(cells, merge, header);
    else if (options.mergedNumbers === 'once') {
      for (const { cells, number } of lines) if (number > merge.top) cells[merge.left] = null;
    } else {
      throw unreadable(
        `The number ${value} in row ${merge.top}, below ${quote(header[merge.left])}, is merged over several cells. Pass ` +
          'mergedNumbers: "once" to count it once, or mergedNumbers: "repeat" if it applies to each.',
      );
    }
  }
}

/** Makes one line of a header in tiers: "2024" merged above "Q1" and "Q2" names the columns "2024 Q1" and "2024 Q2". */
export function joinHeaders(lines: Line[], merges: Range[], headerRow?: number): void {
  const at = headerRow ? 0 : lines.findIndex((line) => filled(line).length > 1);
  if (at < 0 || merges.length === 0) return;
  for (;;) {
    const [upper, lower] = [lines[at]!, lines[at + 1]];
    const across = merges.filter(
      ({ top, bottom, left, right }) => right > left && top <= upper.number && upper.number <= bottom,
    );
    if (!headerRow && (lower?.number !== upper.number + 1 || holdsData(upper))) return;
    const isTier = !headerRow && isUpperTier(upper, lower!, across, lines.slice(at + 2, at + SAMPLE_ROWS));
    // A name that is merged only for its width would add an empty column.
    const isUsed = (index: number): boolean =>
      lines.slice(at + 1, at + SAMPLE_ROWS).some(({ cells }) => !isBlank(cells[index]));
    for (const { left, right } of across) {
      for (let index = left + 1; index <= right && index < upper.cells.length; index++) {
        if (isUsed(index)) upper.cells[index] = upper.cells[left];
      }
    }
    if (!isTier) return;
    const below = merges.filter(({ top, left, right }) => right > left && top === lower!.number);
    for (const merge of below) spread(lower!.cells, merge);
    lower!.cells = lower!.cells.map((cell, index) => {
      const [above, own] = [textOf(upper.cells[index]).trim(), textOf(cell).trim()];
      return above === own || above.endsWith(` ${own}`) ? above : `${above} ${own}`.trim();
    });
    lines.splice(at, 1);
  }
}

function isUpperTier(upper: Line, lower: Line, across: Range[], rest: Line[]): boolean {
  const groups = across.filter(({ bottom }) => bottom === upper.number);
  const isDivided = ({ left, right }: Range): boolean =>
    lower.cells.slice(left, right + 1).filter((cell) => !isBlank(cell)).length > 1;
  if (!groups.some(isDivided) || holdsData(lower)) return false;
  const beside = [...upper.cells.keys()].filter(
    (index) =>
      !groups.some(({ left, right }) => left <= index && index <= right) &&
      !(isBlank(upper.cells[index]) && isBlank(lower.cells[index])),
  );
  // Beside the groups, a column has one name for both tiers.
  const hasOneName = (index: number): boolean =>
    isBlank(upper.cells[index]) || isBlank(lower.cells[index]) || upper.cells[index] === lower.cells[index];
  const { names, values } = compare(lower, rest);
  if (names > values && beside.every(hasOneName)) return true;
  if (values > names || (!beside.every(hasOneName) && (names === 0 || filled(lower).some((cell) => kindOf(cell)))))
    return false;
  if (beside.some((index) => !isBlank(upper.cells[index]) && upper.cells[index] === lower.cells[index])) return true;
  throw unreadable(eitherHeader(upper, lower));
}

/** Not into a column that `header` leaves unnamed, which is there only for width. */
function spread(cells: unknown[], { left, right }: Range, header: unknown[] = []): void {
  for (let index = left + 1; index <= right && index < cells.length; index++) {
    if (header.length === 0 || !isBlank(header[index])) cells[index] = cells[left];
  }
}

function linesIn(lines: Line[], { top, bottom }: Range): Line[] {
  return lines.slice(placeOf(lines, top), placeOf(lines, bottom + 1));
}

/** The index of the first line with at least this number. */
function placeOf(lines: Line[], number: number): number {
  let [low, high] = [0, lines.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (lines[middle]!.number < number) low = middle + 1;
    else high = middle;
  }
  return low;
}
