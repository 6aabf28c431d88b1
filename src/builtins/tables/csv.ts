import { CsvError, parse, type Options } from 'csv-parse/sync';
import {
  checkCells,
  isBlank,
  MAX_COLUMNS,
  quote,
  SAMPLE_ROWS,
  tooLarge,
  unreadable,
  type Line,
  type Sheet,
} from './table.ts';

const SEPARATORS = [',', ';', '\t', '|'];
const SAMPLE_CHARS = 1_000_000;
/** Excel's way of naming the separator, on the first line. */
const SEP_LINE = /^"?sep=([^\r\n])"?[,;\t]*(?=[\r\n]|$)/i;

const QUOTED_CELL = /(?<=(?:^|[,;\t|]) ?)(?:"[^"]*")+(?=[,;\t|]|$)/gm;

const DIALECT: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  // A quote inside a bare cell, as in 5" nails, is text.
  relax_quotes: true,
};

/** `preferred` is the separator that the file's name suggests. */
export function readCsv(source: string, given?: string, preferred?: string): Sheet {
  const text = source.replace(SEP_LINE, '');
  // Marks inside quotes say nothing about the separator.
  const sample = text.slice(0, SAMPLE_CHARS).replaceAll(QUOTED_CELL, '"x"');
  const separator = given ?? SEP_LINE.exec(source)?.[1] ?? findSeparator(sample, preferred);
  const lines: Line[] = [];
  let number = 0;
  let total = 0;
  try {
    parse(text, {
      ...DIALECT,
      // Text with a NUL in it has been refused, so one splits nothing.
      delimiter: separator === 'none' ? '\0' : spellingsOf(separator, sample),
      ignore_last_delimiters: MAX_COLUMNS + 1,
      on_record(cells: string[]) {
        number++;
        if (cells.length > MAX_COLUMNS) throw tooLarge(`${MAX_COLUMNS} columns`);
        checkCells((total += cells.length));
        // A copy, because the parser's array has room to spare, which for short rows is most of the memory.
        if (!cells.every(isBlank)) lines.push({ number, cells: cells.slice() });
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const problem = error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'opens a quote that is never closed' : error.message;
    throw unreadable(`Row ${number + 1} ${problem}. Correct the file, or read it with read_file.`);
  }
  return { lines, separator };
}

/** The separator that splits the most rows into the same number of cells. */
function findSeparator(sample: string, preferred?: string): string {
  const [best, next] = SEPARATORS.filter((separator) => sample.includes(separator))
    .map((separator) => ({ separator, ...fitOf(sample, separator) }))
    .filter(({ rows }) => rows > 0)
    .sort(
      (a, b) =>
        b.rows - a.rows || Number(b.separator === preferred) - Number(a.separator === preferred) || b.width - a.width,
    );
  if (!best) return preferred ?? ',';
  if (next?.rows === best.rows && next.width === best.width && best.separator !== preferred) {
    throw unreadable(
      `Both ${quote(best.separator)} and ${quote(next.separator)} could be its separator. Pass the right one as separator.`,
    );
  }
  return best.separator;
}

/** Where a space follows every separator, as people type lists, it is no part of any value. */
function spellingsOf(separator: string, sample: string): string[] {
  const [, ...rest] = sample.split(separator);
  const spaced = rest.some((text) => text.startsWith(' ')) && rest.every((text) => /^(?:[ "\r\n]|$)/.test(text));
  return spaced ? [`${separator} `, separator] : [separator];
}

function fitOf(sample: string, separator: string): { rows: number; width: number } {
  const records: string[][] = parse(sample, {
    ...DIALECT,
    delimiter: spellingsOf(separator, sample),
    to: SAMPLE_ROWS,
    skip_empty_lines: true,
    skip_records_with_error: true,
  });
  const split = records.filter(({ length }) => length > 1);
  const [usual] = [...Map.groupBy(split, ({ length }) => length).values()].sort((a, b) => b.length - a.length);
  // A mark that is in a few rows, but not the first, is part of their text.
  if (!usual || (records[0]!.length === 1 && (split.length < 2 || split.length * 4 < records.length))) {
    return { rows: 0, width: 1 };
  }
  return { rows: usual.length, width: usual[0]!.length };
}
