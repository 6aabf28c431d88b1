/** Which line names the columns, if any does. */
import { holdsData, isQuantity, kindOf } from './cell-kinds.ts';
import { isAmount } from './numbers.ts';
import {
  extentOf,
  filled,
  isBlank,
  isMissing,
  quote,
  SAMPLE_ROWS,
  showRow,
  textOf,
  unreadable,
  type Line,
} from './table.ts';

const MAX_TITLE_ROWS = 20;

/** The header is the first line that reaches as far right as the table does. */
export function findHeader(lines: Line[]): number {
  const sample = lines.slice(0, SAMPLE_ROWS);
  const several = sample.filter((line) => filled(line).length > 1).map(extentOf);
  if (several.length === 0) return checked(lines, 0);
  const usual = several.sort((a, b) => a - b)[Math.floor(several.length / 2)]!;
  const at = sample.findIndex((line) => extentOf(line) >= usual);
  const above = lines[at - 1];
  if (!above) return isGrouping(sample) ? ask(lines[0]!, lines[1]!) : checked(lines, at);

  const line = lines[at]!;
  const apart = line.number > above.number + 1;
  // A header whose last names are empty.
  if (holdsData(line) && !holdsData(above) && filled(above).length * 2 >= filled(line).length) {
    if (filled(above).length > 1 || above.cells.length >= usual) return at - 1;
  }
  const titled = apart || filled(above).length === 1 || textOf(above.cells[0]).startsWith('#');
  const alone = !apart && at === lines.length - 1;
  // Dates may name the columns below them, and other values do not.
  const names = !filled(line).some(isQuantity);
  if (titled && !alone && names && at <= MAX_TITLE_ROWS) return checked(lines, at);
  return ask(above, line);
}

/** The first line has gaps or repeats, as names of groups of columns do, and the second reads as names too. */
function isGrouping([upper, lower, ...rest]: Line[]): boolean {
  if (!upper || !lower || new Set(filled(upper)).size >= filled(lower).length || holdsData(lower)) return false;
  const { names, values } = compare(lower, rest);
  return names > values;
}

export function eitherHeader(upper: Line, lower: Line): string {
  return `The header could be row ${showRow(upper)} or row ${showRow(lower)}. Pass its number as headerRow.`;
}

function ask(above: Line, line: Line): never {
  throw unreadable(
    `${eitherHeader(above, line)} If the rows are split wrongly, pass separator. ` +
      'If there is no header, pass headerRow: 0, and firstRow to leave out a title.',
  );
}

function checked(lines: Line[], at: number): number {
  const line = lines[at]!;
  const { names, values } = compare(line, lines.slice(at + 1, at + SAMPLE_ROWS));
  if (values <= names && filled(line).filter(isQuantity).length * 2 < filled(line).length) return at;
  const joined = line.cells.length === 2 && line.cells.every((cell) => typeof cell === 'string' && isAmount(cell));
  throw unreadable(
    `Row ${showRow(line)} looks like data, not column names. ` +
      `Pass headerRow: 0 if there is no header, or headerRow: ${line.number} if this is it.` +
      (joined ? ' If each line is one value, also pass separator: "none".' : ''),
  );
}

/**
 * In how many columns `line` is a name above values of one kind, such as dates, and in how many it is one more of those
 * values. A column of plain words says little either way.
 */
export function compare(line: Line, below: Line[]): { names: number; values: number } {
  const others = below.filter(({ cells }) => cells.some((cell, index) => cell !== line.cells[index]));
  const verdict = { names: 0, values: 0 };
  for (const [index, cell] of line.cells.entries()) {
    const column = others.map(({ cells }) => cells[index]).filter((other) => !isMissing(other));
    if (isMissing(cell) || column.length === 0) continue;
    const kind = kindOf(cell);
    const kinds = column.map(kindOf);
    const most = (fits: (other?: string) => boolean): boolean => kinds.filter(fits).length * 2 > kinds.length;
    if (kind === undefined) {
      if (most((other) => other !== undefined)) verdict.names++;
      else if (column.filter((other) => other === cell).length >= 2) verdict.values++;
    } else if (kind === 'year' && isYearly(line)) {
      // Years in order name their columns, whatever is in those.
      verdict.names++;
    } else if (kind === 'year' && isLoneAmount(line) && most((other) => other === 'number')) verdict.values++;
    else if (most((other) => other === kind || (kind === 'number' && other === 'year'))) {
      // A column may well be named by a number, and hardly by a date above dates.
      verdict.values += kind === 'number' || kind === 'year' ? 1 : 2;
    } else if (kind !== 'year' && most((other) => other === 'number')) verdict.names++;
  }
  return verdict;
}

function yearsIn(line: Line): number[] {
  return filled(line)
    .filter((cell) => kindOf(cell) === 'year')
    .map(Number);
}

/** Alone, a round or a far year is as likely the rent. */
function isLoneAmount(line: Line): boolean {
  const years = yearsIn(line);
  return new Set(years).size === 1 && (years[0] === 2000 || Math.abs(years[0]! - 2000) >= 50);
}

function isYearly(line: Line): boolean {
  const years = yearsIn(line);
  return years.length > 1 && years.every((year, at) => at === 0 || Math.abs(year - years[at - 1]!) === 1);
}

/** One column of `Smith, John` or `1,50` splits as neatly as two columns do, and its header then passes for a title. */
export function checkNotOneColumn(lines: Line[], separator: string, headerRow?: number): void {
  const sample = lines.slice(0, SAMPLE_ROWS);
  const at = sample.findIndex(({ cells }) => cells.length > 1);
  const [split, above] = [sample[at], sample[at - 1]];
  if (!split || separator === '\t') return;
  const shown = quote(split.cells.join(separator));
  if (headerRow === 0 && separator === ',' && isSplitAmounts(sample)) {
    throw unreadable(
      `Row ${split.number} (${shown}) could be one number or several. Pass separator: "none" or separator: ",".`,
    );
  }
  if (headerRow !== undefined || !above || split.number > above.number + 1) return;
  if (textOf(above.cells[0]).startsWith('#')) return;
  const { names, values } = compare(split, sample.slice(at + 1));
  if (names > values && !holdsData(split)) return;
  throw unreadable(
    `Row ${above.number} (${quote(above.cells[0])}) is one cell, but row ${split.number} (${shown}) has ` +
      `${quote(separator)} in it. Pass separator: "none" if the file is one column, or headerRow: ${split.number} if ` +
      'that row names the columns.',
  );
}

/** Every line is digits, and what follows each comma is as long as cents or thousands are. */
function isSplitAmounts(sample: Line[]): boolean {
  const texts = sample.map(({ cells }) => cells.filter((cell) => !isBlank(cell)).join(','));
  return [/^-?[\d.]+(,\d\d)?$/, /^-?\d{1,3}(,\d{3})*(\.\d+)?$/].some((form) => texts.every((text) => form.test(text)));
}

/**
 * Below a header in tiers, pandas gives the names of the first columns a row of their own. Returns the header with them.
 * The heading of a section looks the same, but is not the only one of its kind.
 */
export function withIndexNames(tier: Line | undefined, header: Line, below: Line[]): unknown[] | undefined {
  const [names, ...rest] = below.slice(0, SAMPLE_ROWS);
  const width = header.cells.findIndex((cell) => !isBlank(cell));
  if (!tier || !names || width < 1 || names.number !== tier.number + 2 || rest.length === 0) return undefined;
  const isTier = tier.cells.slice(0, width).every(isBlank);
  const fillsGap = extentOf(names) === width && filled(names).length === width && !holdsData(names);
  if (!isTier || !fillsGap || rest.some((line) => extentOf(line) <= width)) return undefined;
  return [...names.cells.slice(0, width), ...header.cells.slice(width)];
}
