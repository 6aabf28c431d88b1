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
    return { name, index, orders: ordersOf(lines, index, name, read, dateOrder) };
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
