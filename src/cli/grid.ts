/** Rows of foreign text that must be read exactly, in a terminal of any width. Nothing here cuts a cell. */

export interface GridColumn {
  heading: string;
  /** It is aligned right, and never wrapped. */
  isNumeric?: boolean;
}

export interface Grid {
  /** The lines above the first row. */
  head: string[];
  /** The lines of one row. */
  linesOf(row: string[]): string[];
}

const GAP = '  ';
/** Text that is wrapped more tightly than this cannot be read, so each row becomes a block. */
const MIN_WRAP = 16;
const MAX_LABEL = 24;

const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
const WIDE = /[\p{sc=Han}\p{Emoji_Presentation}\u3000-\u30ff\uac00-\ud7a3\uff01-\uff60]/u;

/** On one line, with an escape for each character that would be invisible or would steer a terminal. */
export function visible(text: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replaceAll(UNSEEN, (mark) => SHORT_ESCAPES[mark] ?? mark.split('').map(escape).join(''));
}

/** A table if `rows` can be wrapped into `width`, and otherwise a block for each row. Cells must be `visible`. */
export function gridOf(columns: GridColumn[], rows: string[][], width: number): Grid {
  const widths = fit(columns, rows, width);
  if (!widths) return blocksOf(columns, width);
  const linesOf = (row: string[]): string[] => {
    const cells = row.map((cell, at) => wrap(cell, widths[at]!));
    return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, line) =>
      cells
        .map((cell, at) => pad(cell[line] ?? '', widths[at]!, columns[at]!.isNumeric))
        .join(GAP)
        .trimEnd(),
    );
  };
  return { head: linesOf(columns.map(({ heading }) => heading)), linesOf };
}

/** Takes from the widest column until all fit. */
function fit(columns: GridColumn[], rows: string[][], width: number): number[] | undefined {
  const wanted = columns.map(({ heading }, at) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[at]!)), Math.max(1, widthOf(heading))),
  );
  for (let cap = width; cap >= MIN_WRAP; cap--) {
    const widths = wanted.map((each, at) => (columns[at]!.isNumeric ? each : Math.min(each, cap)));
    if (widths.reduce((sum, each) => sum + GAP.length + each) <= width) return widths;
  }
  return undefined;
}

function blocksOf(columns: GridColumn[], width: number): Grid {
  const labelWidth = Math.min(MAX_LABEL, Math.max(...columns.map(({ heading }) => widthOf(heading))));
  const valueWidth = Math.max(MIN_WRAP, width - labelWidth - GAP.length * 2);
  const entry = (cell: string, at: number): string[] => {
    const [label, value] = [wrap(columns[at]!.heading, labelWidth), wrap(cell, valueWidth)];
    return Array.from({ length: Math.max(label.length, value.length) }, (_, line) =>
      `${GAP}${pad(label[line] ?? '', labelWidth)}${GAP}${value[line] ?? ''}`.trimEnd(),
    );
  };
  return {
    head: [],
    linesOf: (row) => [
      `${columns[0]!.heading} ${row[0]}`,
      ...row.flatMap((cell, at) => (at === 0 || cell === '' ? [] : entry(cell, at))),
    ],
  };
}

/** Breaks after a space, or between the fields of JSON, where it can. */
function wrap(text: string, width: number): string[] {
  if (widthOf(text) <= width) return [text];
  const lines: string[] = [];
  let [line, used] = ['', 0];
  const add = (piece: string): void => {
    if (used > 0 && used + widthOf(piece.trimEnd()) > width) [line, used] = (lines.push(line.trimEnd()), ['', 0]);
    [line, used] = [line + piece, used + widthOf(piece)];
  };
  for (const word of text.split(/(?<= )(?! )|(?<=,)(?=["{[])/)) {
    if (widthOf(word.trimEnd()) <= width) add(word);
    else for (const character of word) add(character);
  }
  return [...lines, line.trimEnd()];
}

function pad(text: string, width: number, isRight = false): string {
  const room = ' '.repeat(Math.max(0, width - widthOf(text)));
  return isRight ? room + text : text + room;
}

/** Terminals differ on rare characters, which costs only alignment. */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  let width = 0;
  for (const character of text) width += /\p{M}/u.test(character) ? 0 : WIDE.test(character) ? 2 : 1;
  return width;
}
