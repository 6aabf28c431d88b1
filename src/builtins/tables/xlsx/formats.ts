/** A cell's format says what its number is: a date, a duration, a code with leading zeros, or an amount of a unit. */
import { format, getFormatDateInfo, getFormatFromId, isDateFormat, isValidFormat, tokenize, type Token } from 'numfmt';
import { clockOfSerial, dateOfSerial } from '../dates.ts';
import { amountOf } from '../numbers.ts';
import type { Line } from '../table.ts';
import { elements } from './archive.ts';

/** The text that a number stands for, or nothing where it is the number itself. */
type Show = (value: number) => string | undefined;

/** What a cell's format says that its number counts: a currency, a measure, or a side of an account. */
interface Unit {
  /** As the cell shows it: `$`. */
  sign: string;
  /** Tells apart the currencies that share a sign: `CAD`. */
  name: string;
}

/** For each column, the lines whose number is formatted in each unit. */
export type Units = Map<Unit, Line[]>[];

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

/** The currencies written `$`, `kr` or `¥`, and the locales that a format names them by. */
const LOCALES = Object.entries({
  USD: /^(409|540A|.*-US)$/,
  CAD: /^(1009|C0C|.*-CA)$/,
  AUD: /^(C09|.*-AU)$/,
  NZD: /^(1409|481|.*-NZ)$/,
  SGD: /^(1004|4809|.*-SG)$/,
  MXN: /^(80A|.*-MX)$/,
  DKK: /^(406|.*-DK)$/,
  NOK: /^(414|814|.*-NO)$/,
  SEK: /^(41D|.*-SE)$/,
  JPY: /^(411|.*-JP)$/,
  CNY: /^(804|.*-CN)$/,
});

function unitOf(code: string): Unit | undefined {
  if (!isValidFormat(code)) return undefined;
  const shown = (value: number): string => format(code, value, { nbsp: false });
  const sign = amountOf(shown(1)).currency?.replace(/\.$/, '');
  if (sign) {
    const locale = /\[\$(?:\$|kr\.?|[¥￥])-0*([\w-]+)\]/.exec(code)?.[1]?.toUpperCase();
    const known = locale && LOCALES.find(([, form]) => form.test(locale))?.[0];
    return { sign, name: known ?? (locale ? `${sign} (${locale})` : sign) };
  }
  // The "K" of a number that is shown in thousands says nothing of what is stored.
  if (tokenize(code).some(({ type }) => type === 'SCALE' || type === 'EXP')) return undefined;
  const wordsOf = (value: number): string => (shown(value).match(/[\p{L}\p{Sc}°²³]+/gu) ?? []).join(' ');
  const [words, negative] = [wordsOf(1), wordsOf(-1)];
  // Where a negative number has other words, as with Dr and Cr in one format, its sign already says which.
  return words && (words === negative || !negative) ? { sign: words, name: words } : undefined;
}

/** As plain numbers, dollars and euros, kilos and tonnes, or debits and credits would be added up. */
export function keepMixedUnits(units: Units, lines: Line[]): void {
  units.forEach((byUnit, column) => {
    const all = [...byUnit.keys()];
    // A bare `$` is whichever dollar the column names.
    const names = new Set(
      all.map((unit) => all.find(({ sign, name }) => sign === unit.name && name !== sign)?.name ?? unit.name),
    );
    // Some ledgers mark only one side.
    const isOneSide =
      /^[cd]r$/i.test(all[0]!.name) &&
      lines.filter(({ cells }) => typeof cells[column] === 'number' && cells[column] !== 0).length >
        [...byUnit.values()].flat().filter(({ cells }) => cells[column] !== 0).length;
    if (names.size < 2 && !isOneSide) return;
    for (const [{ name }, marked] of byUnit) {
      for (const { cells } of marked) cells[column] = `${cells[column] as number} ${name}`;
    }
  });
}
