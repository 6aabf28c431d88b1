/** The arithmetic that gives a total away. */
import { valueOf, type Mark } from './numbers.ts';
import { isMissing, SAMPLE_ROWS, type Line } from './table.ts';

/** A column of amounts, with NaN where a row has none. */
export interface Series {
  index: number;
  values: Float64Array;
}

/** A column whose decimal mark is open, as with `1.234`, is given once for each mark. */
export function seriesOf(lines: Line[]): Series[] {
  const sample = lines.slice(0, SAMPLE_ROWS);
  const width = Math.max(...sample.map(({ cells }) => cells.length));
  return Array.from({ length: width }).flatMap((_, index) => {
    const column = sample.map(({ cells }) => cells[index]).filter((cell) => !isMissing(cell));
    const fitting = (mark: Mark): number => column.filter((cell) => !Number.isNaN(valueOf(cell, mark))).length;
    const [points, commas] = [fitting('.'), fitting(',')];
    if (Math.max(points, commas) * 2 <= column.length) return [];
    const isOpen = points === commas && column.some((cell) => !Object.is(valueOf(cell, '.'), valueOf(cell, ',')));
    const marks: Mark[] = isOpen ? ['.', ','] : [points >= commas ? '.' : ','];
    return marks.map((mark) => {
      const values = new Float64Array(lines.length);
      for (let at = 0; at < lines.length; at++) values[at] = valueOf(lines[at]!.cells[index], mark);
      return { index, values };
    });
  });
}

/** The sum of a column so far, and what it was at each place where a group of rows may have begun. */
export class Tally {
  /** How many subtotals a total of a middle level is looked for across. */
  static readonly #MOST_STARTS = 64;
  #sum = 0;
  #count = 0;
  #first = 0;
  readonly #starts = [{ sum: 0, count: 0 }];

  add(value: number): void {
    if (Number.isNaN(value)) return;
    this.#sum += value;
    if (this.#count++ === 0) this.#first = value;
  }

  startGroup(): void {
    if (this.#starts.at(-1)!.count === this.#count) return;
    // The first stays, for the grand total.
    if (this.#starts.push({ sum: this.#sum, count: this.#count }) > Tally.#MOST_STARTS) this.#starts.splice(1, 1);
  }

  /** How many rows `value` is the sum of, to within the share `slack` of it. 0 when it is no group's sum. */
  rowsSummedBy(value: number, slack = 0, isAverage = false): number {
    if (!value) return 0;
    const allowed = Math.abs(value) * slack + Math.abs(this.#sum) * 1e-12 + 1e-9;
    const start = this.#starts.find(
      ({ sum, count }) => Math.abs((this.#sum - sum) / (isAverage ? this.#count - count : 1) - value) <= allowed,
    );
    return start ? this.#count - start.count : 0;
  }

  /** Whether `value` is the first row or the first groups less all the rest, as where costs have no sign. */
  leaves(value: number): boolean {
    return [{ sum: this.#first, count: 1 }, ...this.#starts.slice(1)].some(
      ({ sum, count }) => count < this.#count && Math.abs(2 * sum - this.#sum - value) <= Math.abs(value) * 1e-11,
    );
  }
}

/** Chance makes a sum less often the more digits it has and the more rows it covers. These must add up to this. */
const BEYOND_CHANCE = 5;

/**
 * The places of rows that only arithmetic shows to be totals, as when their label is in an unknown language: the column
 * must be nothing but groups that each end in their sum, and then perhaps the sum of all.
 */
export function closingSums(values: Float64Array): number[] {
  const found: number[] = [];
  let [sum, rows, all, weight, largest] = [0, 0, 0, 0, 0];
  const last = values.findLastIndex((value) => !Number.isNaN(value));
  const equal = (a: number, b: number): boolean => a !== 0 && Math.abs(a - b) <= Math.abs(a) * 1e-11;
  for (let at = 0; at <= last; at++) {
    const value = values[at]!;
    if (Number.isNaN(value)) continue;
    // A row that happens to be the sum of those before it does not hide a real total at the end.
    if (at === last && rows > 0 && equal(value, all + found.reduce((more, place) => more + values[place]!, 0))) {
      return rows + 3 * found.length >= 3 &&
        rows + 3 * found.length + digitsOf(value) >= BEYOND_CHANCE &&
        Math.abs(value) >= 10
        ? [at]
        : [];
    }
    if ((rows >= 2 && equal(value, sum)) || (at === last && found.length > 1 && equal(value, all))) {
      found.push(at);
      weight += 1 + digitsOf(value);
      largest = Math.max(largest, Math.abs(value));
      [sum, rows] = [0, 0];
    } else {
      sum += value;
      all += value;
      rows++;
    }
  }
  return found.length > 1 && rows === 0 && weight >= BEYOND_CHANCE && largest >= 10 ? found : [];
}

/** Significant digits. */
export function digitsOf(value: number): number {
  return String(Math.abs(Number(value.toPrecision(12))))
    .replace('.', '')
    .replace(/^0+|0+$/g, '').length;
}
