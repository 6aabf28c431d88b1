import { messageOf } from '../../domain/errors.ts';
import { parseJson } from '../../domain/json-text.ts';
import { isRecord } from '../../domain/json.ts';
import { quoteAll, tooLarge, unreadable } from './table.ts';

/** As many as the largest CSV file of two columns has rows and cells. */
const MAX_VALUES = 7_500_000;

/** The items of a JSON list: the file itself, or the list that an object wraps, as in `{"data": […]}`. */
export function readJson(text: string, key?: string): unknown[] {
  checkValues(text);
  let value: unknown;
  try {
    value = parseJson(text);
  } catch (error) {
    if (isJsonLines(text)) return readJsonLines(text);
    throw unreadable(`It is not valid JSON: ${faultOf(error)}. Correct the file, or pass its format.`);
  }
  if (Array.isArray(value)) return value;
  if (!isRecord(value)) throw unreadable('It holds a single value, not rows. Read it with read_file.');

  const lists = listsIn(value, '', 3);
  if (key === undefined && lists.size === 0) return [value];
  const filled = [...lists.values()].filter((list) => list.length > 0);
  const only = lists.size === 1 ? [...lists.values()][0] : filled.length === 1 ? filled[0] : undefined;
  const list = key === undefined ? only : lists.get(key);
  if (list) return list;
  throw unreadable(`Its lists of rows are: ${quoteAll([...lists.keys()]) || 'none'}. Pass one as sheet.`);
}

export function readJsonLines(text: string): unknown[] {
  checkValues(text);
  return text.split(/\r\n?|\n/).flatMap((line, index) => {
    try {
      return line.trim() === '' ? [] : [parseJson(line)];
    } catch (error) {
      throw unreadable(`Line ${index + 1} is not valid JSON: ${faultOf(error)}. Correct the file.`);
    }
  });
}

/** Counted beforehand, because a thread that runs out of memory inside `JSON.parse` takes its whole process down. */
function checkValues(text: string): void {
  let values = 0;
  for (let at = 0, isString = false; at < text.length; at++) {
    const character = text[at];
    if (character === '"') isString = !isString;
    else if (isString) at += Number(character === '\\');
    else if ((character === ',' || character === '{' || character === '[') && ++values > MAX_VALUES) {
      throw tooLarge(`${MAX_VALUES.toLocaleString('en-US')} values`);
    }
  }
}

/** The parser quotes the text around the fault, with its line breaks. */
function faultOf(error: unknown): string {
  return messageOf(error)
    .replace(/ is not valid JSON$/, '')
    .replaceAll(/[\s\p{Cc}]+/gu, ' ');
}

function isJsonLines(text: string): boolean {
  return /^\s*\{.*\}\s*[\r\n]\s*\{/.test(text.slice(0, 100_000));
}

function listsIn(holder: Record<string, unknown>, prefix: string, depth: number): Map<string, unknown[]> {
  return new Map(
    Object.entries(holder).flatMap(([key, value]): [string, unknown[]][] => {
      if (Array.isArray(value)) return value.every(isRecord) ? [[prefix + key, value]] : [];
      return isRecord(value) && depth > 1 ? [...listsIn(value, `${prefix}${key}.`, depth - 1)] : [];
    }),
  );
}
