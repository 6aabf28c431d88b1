/**
 * Dates as people and spreadsheets write them. The columns named in `dates` become ISO dates, and only when there is one
 * way to read them. No time zone is added, and one that is written is kept.
 */
import type { TableOptions } from './options.ts';
import { badCell, isMissing, quote, textOf, type Line, type Table } from './table.ts';

type Order = 'dmy' | 'mdy' | 'ymd';
const ORDERS: Order[] = ['dmy', 'mdy', 'ymd'];

/** The ISO date for each order of day, month and year in which a text is a real date. */
type Readings = Partial<Record<Order, string>>;

const DAY_MS = 86_400_000;
const MAX_DATE_CHARS = 80;
const LANGUAGES = ['en', 'de', 'fr', 'es', 'it', 'pt', 'nl', 'sv', 'da'];
const TIME =
  /(?:T|,? +(?:at +)?)(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)? *(?:([ap])\.?m\.?)? *(Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)?$/i;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +/i;
const DIGITS =
  /^(\d{1,4})(?:[-/.]|\. |[年년] ?)(\d{1,2})(?:[-/.]|\. |[月월] ?)(\d{1,4})[.日일]?$|^(\d{4})(\d\d)(\d\d)$/;
const DAY_MONTH = /^(\d{1,4})(?:st|nd|rd|th|er|\.)?[-/ ]?(?:de |of )?(\p{L}{3,})\.?,?[-/ ]?(?:de )?(\d{1,4})$/iu;
const MONTH_DAY = /^(\p{L}{3,})\.?[-/ ](\d{1,2})(?:st|nd|rd|th)?(?:, ?|[-/ ])(\d{4}|\d\d)$/iu;

/** From 1927 to 2173. A smaller number is more likely a year or a count, and a larger one seconds. */
const SERIAL = /^[1-9]\d{4}([.,]\d+)?$/;
/** Dates repeat, so this many are read once each. */
const MOST_REMEMBERED = 50_000;

type Read = (cell: unknown) => Readings;

export function readDates({ columns, lines }: Table, { dates = [], dateOrder }: TableOptions, from1904 = false): void {
  const read = reader(dateOrder, from1904);
  const found = [...new Set(dates)].map((name) => {
    const index = columns.indexOf(name);
    checkSerials(lines, index, name, dateOrder);
    const orders = ordersOf(lines, index, name, read, dateOrder);
    const isYearLast = orders.length > 1 && orders.includes('ymd') && endsInYears(lines, index, read, orders[0]!);
    return { name, index, orders: isYearLast ? orders.filter((order) => order !== 'ymd') : orders };
  });
  // One file has one order, so a column that settles it does so for the others.
  const shared = ORDERS.filter((order) => found.every(({ orders }) => orders.includes(order)));
  for (const { name, index, orders: own } of found) {
    const orders = shared.length > 0 ? shared : own;
    for (const { number, cells } of lines) {
      const readings = isMissing(cells[index]) ? undefined : read(cells[index]);
      const date = readings?.[orders[0]!] ?? null;
      if (readings && orders.some((order) => readings[order] !== date)) {
        const choices = orders.map((order) => `dateOrder: "${order}" for ${readings[order]}`).join(', or ');
        const problem = `can be read in more than one way, and no other date settles it. Pass ${choices}.`;
        throw badCell(name, number, cells[index], problem);
      }
      cells[index] = date;
    }
  }
}

/** The orders in which every cell of a column is a date. */
function ordersOf(lines: Line[], index: number, name: string, read: Read, given?: Order): Order[] {
  let orders = given ? [given] : ORDERS;
  let settled = `with dateOrder: "${given}". Pass another order, or leave`;
  for (const { number, cells } of lines) {
    const cell = cells[index];
    if (isMissing(cell)) continue;
    const readings = read(cell);
    const left = orders.filter((order) => readings[order]);
    if (left.length === 0) {
      const problem = Object.keys(readings).length > 0 ? ` ${settled}` : '. Leave';
      throw badCell(name, number, cell, `is not a date${problem} the column out of dates to get its text.`);
    }
    if (left.length < orders.length)
      settled = `in the order that ${quote(cell)} in row ${number} has. Correct the file, or leave`;
    orders = left;
  }
  return orders;
}

/**
 * Whether a column such as `02.01.24`, `31.01.24` lies close together, but would be strewn over decades with the year
 * first. A long series of the first or last days of months would look the same, and stays open.
 */
function endsInYears(lines: Line[], index: number, read: Read, other: Order): boolean {
  const [ifFirst, ifLast, days] = [new Set<number>(), new Set<number>(), new Set<number>()];
  for (const { cells } of lines) {
    if (isMissing(cells[index])) continue;
    const readings = read(cells[index]);
    ifFirst.add(parseInt(readings.ymd!));
    ifLast.add(parseInt(readings[other]!));
    days.add(Number(readings.ymd!.slice(8, 10)));
  }
  const span = (years: Set<number>): number => Math.max(...years) - Math.min(...years);
  return [...days].some((day) => day > 1 && day < 28) && span(ifFirst) >= Math.max(10, 3 * span(ifLast));
}

/** `10124` is a spreadsheet's day in 1927, or `010124` after a spreadsheet took its zero. */
function checkSerials(lines: Line[], index: number, name: string, given?: Order): void {
  let orders = given ? [given] : ORDERS;
  let doubted: Line | undefined;
  for (const line of lines) {
    if (isMissing(line.cells[index])) continue;
    const text = textOf(line.cells[index]).trim();
    const readings = /^\d{5}$/.test(text) ? readingsOf(text.replace(/(\d)(\d\d)(\d\d)/, '0$1/$2/$3')) : {};
    orders = orders.filter((order) => readings[order]);
    if (orders.length === 0) return;
    // With no order given, a day from 1954 to 2064 is believed.
    if (given || !/^[2-5]/.test(text)) doubted ??= line;
  }
  if (!doubted) return;
  const text = textOf(doubted.cells[index]).trim();
  const problem =
    `could be a spreadsheet's count of days, or "0${text}" without its zero. Leave the column out of dates to get its ` +
    (given && /^[2-5]/.test(text) ? 'digits, or leave out dateOrder if it counts days.' : 'digits.');
  throw badCell(name, doubted.number, text, problem);
}

function reader(given: Order | undefined, from1904: boolean): Read {
  const known = new Map<unknown, Readings>();
  return (cell) => {
    let readings = known.get(cell);
    if (readings) return readings;
    const text = textOf(cell).trim();
    const date = SERIAL.test(text) && dateOfSerial(Number(text.replace(',', '.')), from1904);
    readings = date ? { dmy: date, mdy: date, ymd: date } : readingsOf(text, given);
    if (known.size < MOST_REMEMBERED) known.set(cell, readings);
    return readings;
  };
}

export function looksLikeDate(text: string): boolean {
  return Object.keys(readingsOf(text)).length > 0;
}

/** `given` is the order that the caller stated. Without it, `31-Jan-24` starts with its day, as spreadsheets write it. */
function readingsOf(written: string, given?: Order): Readings {
  if (written.length > MAX_DATE_CHARS) return {};
  const text = written.normalize('NFKC').trim().replace(WEEKDAY, '');
  const clock = TIME.exec(text);
  const time = clock ? timeOf(clock) : '';
  const date = text.slice(0, clock?.index);
  if (time === undefined) return {};
  const only = (iso?: string): Readings => (iso ? { dmy: iso + time, mdy: iso + time, ymd: iso + time } : {});

  const digits = DIGITS.exec(date)?.slice(1).filter(Boolean);
  if (digits) {
    const [a, b, c] = digits as [string, string, string];
    if (a.length === 4) return only(isoOf(a, b, c));
    const dates = { dmy: isoOf(c, b, a), mdy: isoOf(c, a, b), ymd: isoOf(a, b, c) };
    const readings: Readings = {};
    for (const order of ORDERS) if (dates[order]) readings[order] = dates[order] + time;
    return readings;
  }
  const [, first, name, last] = DAY_MONTH.exec(date) ?? [];
  if (first && name && last) {
    const isYearFirst = first.length === 4 || (given === 'ymd' && last.length < 4);
    return only(isYearFirst ? isoOf(first, monthOf(name), last) : isoOf(last, monthOf(name), first));
  }
  const [, month, day, year] = MONTH_DAY.exec(date) ?? [];
  return only(month && isoOf(year!, monthOf(month), day!));
}

/** A spreadsheet's count of days, with the time of day as its fraction. */
export function dateOfSerial(serial: number, from1904 = false): string {
  // The count from 1900 has a 29 February that the calendar does not.
  const start = from1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, serial < 60 ? 31 : 30);
  return new Date(start + millisecondsOf(serial)).toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, '');
}

/** Days as hours, minutes and seconds, such as `37:30:00`. */
export function clockOfSerial(days: number): string {
  const ms = millisecondsOf(Math.abs(days));
  const hours = String(Math.floor(ms / 3_600_000)).padStart(2, '0');
  const rest = new Date(ms % 3_600_000).toISOString().slice(13, -1).replace('.000', '');
  return `${days < 0 && ms > 0 ? '-' : ''}${hours}${rest}`;
}

/** A fraction of a day that was cut to seven places misses its second by up to 5 ms. A longer one means what it says. */
function millisecondsOf(days: number): number {
  const ms = days * DAY_MS;
  const whole = Math.round(ms / 1000) * 1000;
  return Math.abs(ms - whole) < 5 && Number(days.toFixed(7)) === days ? whole : Math.round(ms);
}

/** A year of two digits is from 1969 to 2068, as in POSIX. */
function isoOf(year: string, month: string, day: string): string | undefined {
  if (year.length % 2 === 1 || day.length > 2 || month.length > 2) return undefined;
  const full = year.length === 4 ? year : `${Number(year) < 69 ? 20 : 19}${year}`;
  const days = new Date(Date.UTC(Number(full), Number(month), 0)).getUTCDate();
  const isReal = Number(month) >= 1 && Number(month) <= 12 && Number(day) >= 1 && Number(day) <= days;
  return isReal ? `${full}-${month.padStart(2, '0')}-${day.padStart(2, '0')}` : undefined;
}

function timeOf([, hour, minute, second = '00', fraction = '', half, zone = '']: RegExpExecArray): string | undefined {
  if (Number(hour) > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return undefined;
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hour);
  const [, offsetHours, offsetMinutes = '00'] = /([-+]\d\d):?(\d\d)?/.exec(zone) ?? [];
  const offset = offsetHours ? `${offsetHours}:${offsetMinutes}` : zone && 'Z';
  return `T${String(hours).padStart(2, '0')}:${minute}:${second}${fraction.replace(',', '.')}${offset}`;
}

let months: Map<string, string> | undefined;

/** From 1 to 12, or 0 for a word that starts no month's name, or the names of two. */
function monthOf(name: string): string {
  if (!months) {
    months = new Map([
      ['mrz', '3'],
      ['mrt', '3'],
    ]);
    for (const language of LANGUAGES) {
      const names = new Intl.DateTimeFormat(language, { month: 'long', timeZone: 'UTC' });
      for (let month = 1; month <= 12; month++) {
        const full = names.format(Date.UTC(2000, month - 1)).toLowerCase();
        for (let length = 3; length <= full.length; length++) {
          const start = full.slice(0, length);
          months.set(start, (months.get(start) ?? String(month)) === String(month) ? String(month) : '0');
        }
      }
    }
  }
  return months.get(name.toLowerCase()) ?? '0';
}
