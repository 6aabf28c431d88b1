/** One date as people and spreadsheets write it. No time zone is added, and one that is written is kept. */

export type Order = 'dmy' | 'mdy' | 'ymd';
export const ORDERS: Order[] = ['dmy', 'mdy', 'ymd'];

/** The ISO date for each order of day, month and year in which a text is a real date. */
export type Readings = Partial<Record<Order, string>>;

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

let months: Map<string, string> | undefined;

export function looksLikeDate(text: string): boolean {
  return Object.keys(readingsOf(text)).length > 0;
}

/** `given` is the order that the caller stated. Without it, `31-Jan-24` starts with its day, as spreadsheets write it. */
export function readingsOf(written: string, given?: Order): Readings {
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
