/** RFC 4180, for spreadsheets: no cell becomes a formula. */

/** It starts with a byte order mark, without which Excel does not read the file as UTF-8. */
export function csvHeader(headings: readonly string[]): string {
  return `\uFEFF${csvRow(headings)}`;
}

export function csvRow(cells: readonly string[]): string {
  return `${cells.map(csvField).join(',')}\r\n`;
}

const SIGN = '[-=+@－＝＋＠﹣﹦﹢﹫−]';
const FORMULA = new RegExp(`^[\\s\\p{Cc}\\p{Cf}]*${SIGN}`, 'u');
/** A spreadsheet that splits at semicolons or tabs, as many do outside English, overlooks our quotes and starts a cell here. */
const INNER_FORMULA = new RegExp(`[;\\t\\r\\n](?=[ "]*${SIGN})`, 'gu');
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?(e[-+]?\d+)?$/;

/** An apostrophe makes a spreadsheet take what follows for text. */
function csvField(text: string): string {
  const isFormula = FORMULA.test(text) && !NEGATIVE_NUMBER.test(text);
  const safe = `${isFormula ? "'" : ''}${text.replaceAll(INNER_FORMULA, "$&'")}`;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
