import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { column, readLines } from './reading.ts';

describe('numbers', () => {
  const numbers = { numbers: ['n'] };

  test('a column is found in any case, and takes the spelling that was asked for', async () => {
    const text = 'AMOUNT,Unit Price,Due Date / 1,2,2024-01-31';
    expect(await readLines(text, { numbers: ['amount', 'unit_price'], dates: ['dueDate'] })).toEqual([
      { amount: 1, unit_price: 2, dueDate: '2024-01-31' },
    ]);
    expect(await readLines('n,N / 1,2', numbers)).toEqual([{ n: 1, N: '2' }]);
    await expect(readLines('AB,Ab / 1,2', { numbers: ['ab'] })).rejects.toThrow('any of the columns "AB", "Ab"');
  });

  test.each<[string[], (number | null)[]]>([
    [
      ['3504.', '12.5', '.5'],
      [3504, 12.5, 0.5],
    ],
    [
      ['12,-', '1.200,50'],
      [12, 1200.5],
    ],
    [
      ['$1,250.50', '-$5', '$-5', '($5.00)', '$ (5.00)', '$ -', '0', ''],
      [1250.5, -5, -5, -5, -5, null, 0, null],
    ],
    [
      ['$1,250', '$300'],
      [1250, 300],
    ],
    [
      ['1.250,50 €', '-3\u00a0€', '€4'],
      [1250.5, -3, 4],
    ],
    [
      ['USD 1.50', '2 USD'],
      [1.5, 2],
    ],
    [['R$ 1.250,50'], [1250.5]],
    [
      ['$5.00', '7.25', '$6.00'],
      [5, 7.25, 6],
    ],
    [
      ["CHF 1'250.50", 'CHF 12.-'],
      [1250.5, 12],
    ],
    [['1 250,50 kr'], [1250.5]],
  ])('%j are %j', async (cells, values) => {
    expect(await column(cells, numbers)).toEqual(values);
  });

  test.each([
    [['$1', '€2'], 'row 3, "€2" is not in the same currency as "$1" in row 2'],
    [['US$1', 'CA$2'], 'same currency'],
    [['1', '$2'], 'same currency'],
    [['$1', '2', '€3'], 'same currency'],
    [['$1', '$2 million'], '"$2 million" is not a number'],
    [['1.250 €'], 'more than one way'],
    [['ABC 1'], 'not a number'],
    [['1.2.'], '"1.2." is not a number'],
  ])('%j are refused', async (cells, cause) => {
    await expect(column(cells, numbers)).rejects.toThrow(cause);
  });

  test('a quoted "52,000" stays as written, and is a number only when its mark is known', async () => {
    expect(await readLines('name,n / Ann,"52,000"')).toEqual([{ name: 'Ann', n: '52,000' }]);
    await expect(readLines('name,n / Ann,"52,000"', numbers)).rejects.toThrow('decimal: "."');
    expect(await readLines('rate,n / 1.5,"52,000"', numbers)).toEqual([{ rate: '1.5', n: 52_000 }]);
  });

  test('a column that is not named keeps its currency', async () => {
    expect(await column(['$1,250.50', '3504.'])).toEqual(['$1,250.50', '3504.']);
  });
});

describe('dates', () => {
  const dates = { dates: ['n'] };

  test.each([
    '31/01/2024',
    '31.01.2024',
    '31. 1. 2024',
    '1/31/2024',
    '1/31/24',
    '2024-01-31',
    '2024/1/31',
    '20240131',
    '45322',
    '31 Jan 2024',
    '31-JAN-24',
    '31JAN2024',
    'January 31st, 2024',
    'Wed, 31 Jan 2024',
    '31. Januar 2024',
    '31 janv. 2024',
    '31 de enero de 2024',
    '2024年1月31日',
  ])('%j is 31 January 2024', async (cell) => {
    expect(await column([cell, '', 'n/a'], dates)).toEqual(['2024-01-31', null, null]);
  });

  test.each([
    ['31/01/2024 9:05', '2024-01-31T09:05:00'],
    ['1/31/2024 12:05:09 AM', '2024-01-31T00:05:09'],
    ['2024-01-31T23:00:00.123Z', '2024-01-31T23:00:00.123Z'],
    ['2024-01-31 23:00:00+05', '2024-01-31T23:00:00+05:00'],
    ['45322,75', '2024-01-31T18:00:00'],
    ['05/05/2024', '2024-05-05'],
  ])('%j is %j', async (cell, iso) => {
    expect(await column([cell], dates)).toEqual([iso]);
  });

  test('one date settles the order for its column, and for the others', async () => {
    expect(await column(['01/02/2024', '13/02/2024'], dates)).toEqual(['2024-02-01', '2024-02-13']);
    expect(await readLines('a,b / 01/02/2024,02/13/2024', { dates: ['a', 'b'] })).toEqual([
      { a: '2024-01-02', b: '2024-02-13' },
    ]);
  });

  test('years of two digits come last when that keeps the dates together', async () => {
    expect(await column(['02.01.24', '15.01.24', '31.01.24'], dates)).toEqual([
      '2024-01-02',
      '2024-01-15',
      '2024-01-31',
    ]);
    for (const open of [
      ['24.01.02', '24.01.15'],
      ['10.12.31', '24.12.31'],
      ['13/01/01', '24/02/01'],
    ]) {
      await expect(column(open, dates)).rejects.toThrow('dateOrder: "ymd"');
    }
  });

  test('a date that may have lost its zero is not taken for a count of days', async () => {
    await expect(column(['10124'], dates)).rejects.toThrow('"010124" without its zero');
    await expect(column(['40124'], { ...dates, dateOrder: 'dmy' })).rejects.toThrow('leave out dateOrder');
    expect(await column(['40124'], dates)).toEqual(['2009-11-07']);
    expect(await column(['40124', '45322'], { ...dates, dateOrder: 'dmy' })).toEqual(['2009-11-07', '2024-01-31']);
  });

  test('the order is asked for when no date settles it', async () => {
    await expect(column(['01/02/2024'], dates)).rejects.toThrow(
      'dateOrder: "dmy" for 2024-02-01, or dateOrder: "mdy" for 2024-01-02',
    );
    await expect(column(['24/01/31'], dates)).rejects.toThrow('dateOrder: "ymd" for 2024-01-31');
    expect(await column(['01/02/2024'], { ...dates, dateOrder: 'mdy' })).toEqual(['2024-01-02']);
  });

  test.each([
    [['13/01/2024', '01/13/2024'], 'in the order that "13/01/2024" in row 2 has'],
    [['30/02/2024'], 'is not a date'],
    [['2024'], 'is not a date'],
    [['1706659200'], 'is not a date'],
    [['2024-01-31 25:00'], 'is not a date'],
    [['1 jui 2024'], 'is not a date'],
  ])('%j are refused', async (cells, cause) => {
    await expect(column(cells, dates)).rejects.toThrow(cause);
  });

  test('dates in either order come back right, or the order is asked for', async () => {
    const days = fc.array(fc.integer({ min: 0, max: 30_000 }), { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(days, fc.boolean(), async (counts, isDayFirst) => {
      const isos = counts.map((count) => new Date(count * 86_400_000).toISOString().slice(0, 10));
      const cells = isos.map((iso) => iso.replace(/(\d+)-(\d+)-(\d+)/, isDayFirst ? '$3/$2/$1' : '$2/$3/$1'));
      const isOpen = isos.every((iso) => iso.slice(8) <= '12') && isos.some((iso) => iso.slice(8) !== iso.slice(5, 7));
      const got = await column(cells, dates).catch((error: Error) => error.message.includes('dateOrder') && 'asked');
      expect(got).toEqual(isOpen ? 'asked' : isos);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
