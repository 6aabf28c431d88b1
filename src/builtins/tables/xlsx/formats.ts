/** A cell's format says what its number is: a date, a duration, a code with leading zeros, or just a number. */
import { format, getFormatDateInfo, getFormatFromId, isDateFormat, isValidFormat, tokenize, type Token } from 'numfmt';
import { clockOfSerial, dateOfSerial } from '../date-text.ts';
import { elements } from './archive.ts';
import { unitOf, type Unit } from './units.ts';

/** The text that a number stands for, or nothing where it is the number itself. */
type Show = (value: number) => string | undefined;

export interface Format {
  show?: Show;
  unit?: Unit;
}

/** 31 December 9999. */
const LAST_DAY = 2_958_465;
/** A clock that holds more days than this is the time of a real date. */
const MOST_DAYS_OF_A_CLOCK = 1000;

/** By the index of a cell's style. */
export function readFormats(styles: Buffer | undefined, from1904: boolean): Format[] {
  const own = new Map(elements(styles, 'numFmt', 'numFmts').map(({ numFmtId, formatCode }) => [numFmtId, formatCode]));
  const formats = new Map<string, Format>();
  return elements(styles, 'xf', 'cellXfs').map(({ numFmtId = '0' }) => {
    if (!formats.has(numFmtId)) {
      const code = own.get(numFmtId);
      // The currency of a built-in format is that of whoever opens the workbook.
      formats.set(numFmtId, {
        show: showOf(code ?? getFormatFromId(Number(numFmtId)), from1904),
        unit: code ? unitOf(code) : undefined,
      });
    }
    return formats.get(numFmtId)!;
  });
}

function showOf(code: string, from1904: boolean): Show | undefined {
  if (!isValidFormat(code)) return undefined;
  const tokens = tokenize(code);
  if (tokens.some(({ type }) => type === 'DURATION'))
    return (days) => (Math.abs(days) <= LAST_DAY ? clockOfSerial(days) : undefined);
  if (isDateFormat(code)) {
    const { year, month, day } = getFormatDateInfo(code);
    // With no day at all, a date is a time. In a workbook that counts from 1904, day 0 is a real day.
    const clockBelow = year || month || day ? Number(!from1904) : MOST_DAYS_OF_A_CLOCK;
    return (days) => {
      if (Math.abs(days) < clockBelow) return clockOfSerial(days);
      return (days < 0 && !from1904) || Math.abs(days) > LAST_DAY ? undefined : dateOfSerial(days, from1904);
    };
  }
  const end = tokens.findIndex(({ type }) => type === 'BREAK');
  if (!isCode(end < 0 ? tokens : tokens.slice(0, end))) return undefined;
  return (value) =>
    Number.isSafeInteger(value) && value >= 0 ? format(code, value, { nbsp: false }).trim() : undefined;
}

/** Such as `00000`, `000-00-0000`, `(###) ###-####` or `"INV-"0`. Money, units and groups of thousands are numbers. */
function isCode(tokens: Token[]): boolean {
  const outline = tokens
    .map(({ type, value }) => {
      if (type === 'ZERO' || type === 'HASH') return value;
      if (['CONDITION', 'COLOR', 'SKIP', 'FILL'].includes(type)) return '';
      if (type === 'LOCALE') return value.startsWith('-') ? '' : '$';
      const isLiteral = ['STRING', 'ESCAPED', 'CHAR', 'MINUS', 'PLUS', 'PAREN', 'SPACE', 'DIGIT'].includes(type);
      return isLiteral ? value : '%';
    })
    .join('')
    .trim();
  if (/[%\p{Sc}]/u.test(outline) || !/[0#]$/.test(outline)) return false;
  return /^[^#]*0[^#]*0/.test(outline) || /[0#][-)/] ?[0#]/.test(outline) || /^\p{L}+[-_/][0#]+$/u.test(outline);
}
