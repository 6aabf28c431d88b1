/**
 * Rows that total other rows. One that is read as data doubles a sum, and one that is dropped unasked may have been data.
 *
 * A row is suspected for its label, for having none, or for its formula. It counts as a total when its numbers or its
 * shape agree. So a company named Total is data, and so is a row that happens to be the sum of two others.
 */
import { kindOf } from './cell-kinds.ts';
import type { TableOptions } from './options.ts';
import { filled, isBlank, quote, SAMPLE_ROWS, textOf, unreadable, type Line } from './table.ts';
import { bare, labelOf, namesPayment, resultOf, type Label, type Result } from './total-labels.ts';
import { closingSums, digitsOf, seriesOf, Tally, type Series } from './total-sums.ts';

interface Suspect {
  /** Suspects of one form stand or fall together. */
  form: string;
  label?: Label;
  /** What its shape shows, whatever its numbers are. */
  shape?: Evidence;
  /** It has an id, a date or the like of its own. */
  isRecord?: boolean;
  /** It is suspected only for a name that plain rows have too. */
  result?: Result;
}

/** A hint could be chance, so it counts only when half of the suspects of its form have evidence too. */
type Evidence = 'proof' | 'hint';

interface Found {
  totals: Line[];
  /** Labelled like the totals, but with nothing else to show that they are. */
  doubts: Line[];
  /** They hold a sum, but have a date or an id of their own and no total's label. */
  records: Line[];
}

/** Totals are often summed before rounding, or left as they were when a row changed. */
const ROUNDING = 0.01;
const STALE = 0.1;
const ROWS_NAMED = 10;

/** `lines` are all that follow the header, as a total may sum rows above `firstRow`. Throws when it takes an option. */
export function totalsToDrop(lines: Line[], { totals: wanted, firstRow = 0, lastRow }: TableOptions): Set<Line> {
  if (wanted === 'keep') return new Set();
  const isWanted = ({ number }: Line): boolean => number >= firstRow;
  const whole = findTotals(lines);
  // What is above `firstRow` may as well be no part of the table.
  const part =
    [...whole.totals, ...whole.records].some(isWanted) || lines.every(isWanted)
      ? whole
      : findTotals(lines.filter(isWanted));
  const [totals, doubts] = [part.totals.filter(isWanted), part.doubts.filter(isWanted)];
  const records = part.records.filter(isWanted);
  const isKeptByLastRow = lastRow !== undefined && wanted === undefined && records[0] === lines.at(-1);
  if (records.length > 0 && !isKeptByLastRow) {
    throw unreadable(
      `${named(records)} could be a total or a record: it holds the sum of other rows, but has details of its own. ` +
        'List it in skipRows to leave it out, or pass totals: "keep" to read it as data.',
    );
  }
  if (totals.length === 0) return new Set();
  if (wanted === 'drop' && doubts.length === 0) return new Set(totals);

  // A `lastRow` that takes in the totals at the end says to keep them.
  const tail = lines.slice(lines.indexOf(totals[0]!));
  const found = new Set(totals);
  const isFooter = tail.every((line) => found.has(line) || filled(line).length === 1);
  if (lastRow !== undefined && wanted === undefined && isFooter) return new Set();

  const [look, them] = totals.length === 1 ? ['looks like a total', 'it'] : ['look like totals', 'them'];
  const problem = `${named(totals)} ${look} of other rows, which a sum would count twice.`;
  throw unreadable(
    doubts.length === 0
      ? `${problem} Pass totals: "drop" to leave ${them} out, or totals: "keep" to read ${them} as data.`
      : `${problem} ${named(doubts)} ${doubts.length === 1 ? 'has such a label but does' : 'have such labels but do'} ` +
          'not add up. List the rows to leave out in skipRows, and pass totals: "keep" for the rest.',
  );
}

function named(lines: Line[]): string {
  const rows = lines.slice(0, ROWS_NAMED).map((line) => {
    const cells = filled(line);
    const label =
      cells.find((cell) => labelOf(cell)) ?? cells.find(resultOf) ?? cells.find((cell) => !kindOf(cell)) ?? cells[0];
    return `${line.number} (${quote(label)})`;
  });
  const more = lines.length > ROWS_NAMED ? ` and ${lines.length - ROWS_NAMED} more` : '';
  return `${lines.length === 1 ? 'Row' : 'Rows'} ${rows.join(', ')}${more}`;
}

function findTotals(lines: Line[]): Found {
  if (lines.length < 2) return { totals: [], doubts: [], records: [] };
  const series = seriesOf(lines);
  const keys = keyColumns(lines, series);
  const suspects = suspectsAmong(lines, series, keys);
  const evidence = new Map<number, Evidence>();
  if (suspects.size > 0) {
    weigh(lines, series, suspects, evidence, 'down');
    // Some reports put each total above its rows.
    weigh(lines, series, suspects, evidence, 'up');
  }

  const totals = new Set<number>();
  const doubts: number[] = [];
  for (const places of Map.groupBy(suspects.keys(), (at) => suspects.get(at)!.form).values()) {
    const isUsual = places.filter((at) => evidence.has(at)).length * 2 >= places.length;
    for (const at of places) {
      if (evidence.get(at) === 'proof' || (isUsual && evidence.has(at))) totals.add(at);
      else if (isUsual && suspects.get(at)!.label) doubts.push(at);
    }
  }
  const records: number[] = [];
  for (const at of bySumsAlone(lines, series, totals, keys)) {
    if (!isRecord(lines, at, keys)) totals.add(at);
    else if (!lines[at]!.cells.some(namesPayment)) records.push(at);
  }
  const linesAt = (places: number[]): Line[] => places.sort((a, b) => a - b).map((at) => lines[at]!);
  return {
    totals: linesAt([...totals]),
    doubts: linesAt(doubts.filter((at) => !totals.has(at))),
    records: linesAt(records),
  };
}

function suspectsAmong(lines: Line[], series: Series[], keys: number[]): Map<number, Suspect> {
  const suspects = new Map<number, Suspect>();
  for (const [at, { cells, role }] of lines.entries()) {
    const column = cells.findIndex((cell) => labelOf(cell));
    if (role === 'total') suspects.set(at, { form: 'formula', shape: 'proof' });
    else if (column >= 0) suspects.set(at, labelled(lines, at, column, keys));
    else if (keys.some((index) => isBlank(cells[index])) && series.some(({ values }) => values[at])) {
      // It may name its group, in the columns before those that it leaves blank.
      const gap = keys.findIndex((index) => isBlank(cells[index]));
      const isBare = keys.slice(gap).every((index) => isBlank(cells[index]));
      if (isBare && !hasOwnKey(lines, at, keys)) suspects.set(at, { form: `blank ${gap}` });
    }
    const name = suspects.has(at) ? undefined : cells.find(resultOf);
    if (name) suspects.set(at, { form: `result ${bare(textOf(name))}`, result: resultOf(name) });
  }
  return suspects;
}

function labelled(lines: Line[], at: number, column: number, keys: number[]): Suspect {
  const [{ cells, number }, above] = [lines[at]!, lines[at - 1]];
  const label = labelOf(cells[column])!;
  const others = keys.filter((index) => index !== column);
  const isFirst = cells.slice(0, column).every(isBlank);
  const isSparse = others.length > 0 && others.every((index) => isBlank(cells[index]));
  const endsApart = at === lines.length - 1 && above && number > above.number + 1 && isUnbroken(lines, at);
  // "North Total" below the rows of North.
  const closesGroup = label.rest !== '' && isSparse && above?.cells.some((cell) => bare(textOf(cell)) === label.rest);
  const isProven =
    (label.isPlain && (isFirst || isSparse)) || closesGroup || (endsApart && isFirst && label.rest === '');
  const isHinted = isSparse && (others.length > 1 || (at === lines.length - 1 && !/^[\p{L} ]+$/u.test(label.rest)));
  const shape = isProven ? 'proof' : isHinted ? 'hint' : undefined;
  return { form: `${column} ${label.form}`, label, shape, isRecord: hasOwnKey(lines, at, others) };
}

/** A total shares what it says of its group with a row beside it. An id or a date of its own marks a record. */
function hasOwnKey(lines: Line[], at: number, keys: number[]): boolean {
  const { cells } = lines[at]!;
  const isShared = (other?: Line): boolean =>
    keys.every((index) => isBlank(cells[index]) || cells[index] === other?.cells[index]);
  return !isShared(lines[at - 1]) && !isShared(lines[at + 1]);
}

function isUnbroken(lines: Line[], end: number): boolean {
  return lines[end - 1]!.number - lines[0]!.number === end - 1;
}

/** The columns that say what a row is about: the first, and those of text, where most rows fill them. */
function keyColumns(lines: Line[], series: Series[]): number[] {
  const sample = lines.slice(0, SAMPLE_ROWS).filter(({ cells }) => !cells.some((cell) => labelOf(cell)));
  const first = sample[0]?.cells.findIndex((cell) => !isBlank(cell));
  return [...(sample[0]?.cells.keys() ?? [])].filter(
    (index) =>
      (index === first || !series.some((each) => each.index === index)) &&
      sample.filter(({ cells }) => !isBlank(cells[index])).length * 2 >= sample.length,
  );
}

/** Adds up each column in one direction, and notes the suspects that hold the sum of the rows before them. */
function weigh(
  lines: Line[],
  series: Series[],
  suspects: Map<number, Suspect>,
  evidence: Map<number, Evidence>,
  direction: 'down' | 'up',
): void {
  const tallies = series.map(() => new Tally());
  for (let step = 0; step < lines.length; step++) {
    const at = direction === 'down' ? step : lines.length - 1 - step;
    const suspect = suspects.get(at);
    if (suspect && evidence.get(at) !== 'proof') {
      const amounts = series.map(({ values }) => values[at]!);
      const sums = bySums(suspect, amounts, tallies, direction, step === lines.length - 1);
      const both = sums && suspect.shape ? 'proof' : (sums ?? suspect.shape);
      if (both) evidence.set(at, both);
    }
    for (let index = 0; index < series.length; index++) {
      if (!suspect || !evidence.has(at)) tallies[index]!.add(series[index]!.values[at]!);
      if (suspect && (suspect.label || evidence.has(at))) tallies[index]!.startGroup();
    }
  }
}

function bySums(
  { label, isRecord, result }: Suspect,
  amounts: number[],
  tallies: Tally[],
  direction: 'down' | 'up',
  isEnd: boolean,
): Evidence | undefined {
  /** How many rows it sums. A small sum is often there by chance, so it needs the other columns to agree. */
  const rowsWithin = (slack: number): number => {
    const rows = tallies.map((tally, index) => tally.rowsSummedBy(amounts[index]!, slack, label?.isAverage));
    const [agreeing, given] = [rows.filter(Boolean).length, amounts.filter(Boolean).length];
    const isLong =
      slack === 0 && rows.some((count, index) => count >= 2 && digitsOf(amounts[index]!) >= (isRecord ? 4 : 3));
    const most = Math.max(0, ...rows);
    const isAgreed = most > 1 && slack === 0 ? agreeing * 2 >= given : agreeing === given;
    return isLong || (isAgreed && !isRecord) ? most : 0;
  };
  const rows = rowsWithin(0);
  if (result === 'all') return rows >= 2 ? 'hint' : undefined;
  if (result === 'running') {
    if (direction === 'up') return undefined;
    const left = amounts.filter((amount, index) => amount && tallies[index]!.leaves(amount));
    return rows >= 2 || left.length * 2 > amounts.filter(Boolean).length ? 'hint' : undefined;
  }
  if (rows >= 2) return isEnd && (label || rows >= 3) ? 'proof' : 'hint';
  if (!label) return undefined;
  // A group of one row has a total that repeats it.
  if (rows === 1 && direction === 'down') return 'hint';
  const slack = isEnd && direction === 'down' && label.rest === '' ? STALE : ROUNDING;
  return rowsWithin(slack) >= 2 && (direction === 'down' || isEnd) ? 'hint' : undefined;
}

/** Totals with no label that we know, below their rows or above them. `known` are left out of the sums. */
function bySumsAlone(lines: Line[], series: Series[], known: Set<number>, keys: number[]): number[] {
  for (const { values } of series) {
    for (const at of known) values[at] = NaN;
    const below = closingSums(values);
    const found = below.length > 0 ? below : closingSums(values.toReversed()).map((at) => lines.length - 1 - at);
    if (found.length > 0 && found.every((at) => !isRecord(lines, at, keys) || digitsOf(values[at]!) >= 4)) return found;
  }
  return [];
}

/** A total's label is one key of its own. A record has more. */
function isRecord(lines: Line[], at: number, keys: number[]): boolean {
  return keys.filter((index) => hasOwnKey(lines, at, [index])).length > 1;
}
