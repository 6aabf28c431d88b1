/** The columns named in `dates` become ISO dates, and only when there is one way to read them. */
import { dateOfSerial, ORDERS, readingsOf, type Order, type Readings } from './date-text.ts';
import type { TableOptions } from './options.ts';
import { isMissing, quote, textOf, unreadable, type Line, type Table } from './table.ts';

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
        throw unreadable(
          `In column ${quote(name)}, row ${number}, ${quote(cells[index])} can be read in more than one way, and no ` +
            `other date settles it. Pass ${orders.map((order) => `dateOrder: "${order}" for ${readings[order]}`).join(', or ')}.`,
        );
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
      throw unreadable(
        `In column ${quote(name)}, row ${number}, ${quote(cell)} is not a date${problem} the column out of dates to get its text.`,
      );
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
  throw unreadable(
    `In column ${quote(name)}, row ${doubted.number}, ${quote(text)} could be a spreadsheet's count of days, or ` +
      `"0${text}" without its zero. Leave the column out of dates to get its digits` +
      (given && /^[2-5]/.test(text) ? ', or leave out dateOrder if it counts days.' : '.'),
  );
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
