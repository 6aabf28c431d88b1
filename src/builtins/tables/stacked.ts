/** A second table below the first would have its header read as a row, and its values put under the wrong names. */
import { looseName } from './columns.ts';
import { kindOf } from './kinds.ts';
import { filled, isBlank, isMissing, quoteAll, SAMPLE_ROWS, textOf, unreadable, type Line } from './table.ts';
import { labelOf } from './total-labels.ts';

const isValue = (cell: unknown): boolean => ['number', 'date'].includes(kindOf(cell) ?? '');

export function checkOneTable(rows: Line[], header: unknown[]): void {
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
      `Row ${line.number} (${quoteAll(filled(line))}) looks like the header of another table. Pass headerRow: ` +
        `${line.number} to read that table, or lastRow: ${rows[start - 1]!.number} to read the one above it. If the ` +
        `row is data, read the rest with firstRow: ${line.number}.`,
    );
  }
}
