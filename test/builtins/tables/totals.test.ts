import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { readLines } from './reading.ts';

const REPORT = 'item,n / a,10 / b,20 / North Total,30 / c,5 / d,6 / South Total,11';
const INVOICES = 'date,type,n / 2024-01-01,Invoice,120.50 / 2024-01-05,Invoice,80.25 / 2024-01-09,Invoice,45.10';
const amounts = async (...args: Parameters<typeof readLines>) =>
  (await readLines(args[0], { numbers: ['n'], ...args[1] })).map(({ n }) => n);

test('subtotals are named, and there is an option for each answer', async () => {
  await expect(readLines(REPORT)).rejects.toThrow(
    'Rows 4 ("North Total"), 7 ("South Total") look like totals of other rows, which a sum would count twice. Pass totals: "drop"',
  );
  expect(await amounts(REPORT, { totals: 'keep' })).toEqual([10, 20, 30, 5, 6, 11]);
  expect(await amounts(REPORT, { skipRows: [4, 7] })).toEqual([10, 20, 5, 6]);
});

test.each<[string, string, number[]]>([
  ['subtotals', REPORT, [10, 20, 5, 6]],
  ['a grand total too', `${REPORT} / Grand Total,41`, [10, 20, 5, 6]],
  [
    'three levels',
    `${REPORT} / Total Europe,41 / e,1 / f,2 / East Total,3 / Total Asia,3 / Total,44`,
    [10, 20, 5, 6, 1, 2],
  ],
  ['a group of one', 'item,n / a,10 / North Total,10 / c,5 / d,6 / South Total,11', [10, 5, 6]],
  ['German labels', 'item;n / a;1.000,50 / b;20 / Summe Nord;1.020,50 / c;5 / d;6 / Summe Süd;11', [1000.5, 20, 5, 6]],
  ['Japanese labels', 'item,n / a,10 / b,20 / 東京合計,30 / c,5', [10, 20, 5]],
  ['a Russian label', 'item,n / a,10 / b,20 / ИТОГО:,30', [10, 20]],
  ['labels in no known language', 'item,n / a,10 / b,20 / Samtals N,30 / c,5 / d,6 / Samtals S,11', [10, 20, 5, 6]],
  ['one total in no known language', 'item,n / a,12.5 / b,20 / c,7.25 / Samtals,39.75', [12.5, 20, 7.25]],
  ['no label', 'item,n / a,10 / b,20 / ,30', [10, 20]],
  ['no labels', 'item,n / a,10 / b,20 / ,30 / c,5 / d,6 / ,11 / ,41', [10, 20, 5, 6]],
  ['only the group as a label', 'region,item,n / N,a,10 / N,b,20 / N,,30 / S,c,5 / S,d,6 / S,,11', [10, 20, 5, 6]],
  ['no label below numeric ids', 'id,n / 1,10 / 2,20 / ,30', [10, 20]],
  ['the total first', 'item,n / Total,30 / a,10 / b,20', [10, 20]],
  ['each group above its rows', 'item,n / North,30 / a,10 / b,20 / South,11 / c,5 / d,6', [10, 20, 5, 6]],
  ['a total of unrounded amounts', 'item,n / a,3.33 / b,3.33 / c,3.33 / Total,10.00', [3.33, 3.33, 3.33]],
  ['a total that is out of date', 'item,n / a,10 / b,20 / Total,32', [10, 20]],
  ['currency signs', 'item,n / a,$10.00 / b,$20.50 / ** Total **,$30.50', [10, 20.5]],
  ['a column that is not summed', 'item,price,n / a,2,10 / b,4,20 / Total,3,30', [10, 20]],
  ['a number for every row', 'id,item,n / 1,a,10.25 / 2,b,20 / 3,Total,30.25', [10.25, 20]],
  ['a count in its label', 'item,city,n / a,Oslo,10 / b,Rome,20 / Total: 2 rows,,', [10, 20]],
  ['an invoice', 'item,n / a,10 / b,20 / Subtotal,30 / Tax,6 / Total due,36', [10, 20, 6]],
  ['the margins of a pivot', 'r,n,Q2,All / N,10,25,35 / S,31,47,78 / All,41,72,113', [10, 31]],
  [
    'running results',
    'line,n / Revenue,1500 / COGS,-600 / Gross profit,900 / Rent,-200 / Wages,-300 / Net income,400',
    [1500, -600, -200, -300],
  ],
  [
    'costs that have no sign',
    'line,n / Revenue,1500 / COGS,600 / Gross profit,900 / Rent,200 / Net income,700',
    [1500, 600, 200],
  ],
  [
    'a closing balance',
    'date,text,n / 2024-01-01,Opening balance,1000 / 2024-01-02,Rent,-400 / 2024-01-31,Closing balance,600',
    [1000, -400],
  ],
  ['an average', 'item,n / a,10 / b,20 / Total,30 / Average,15', [10, 20]],
  ['a total of rows that are not shown', 'item,city,n / a,Oslo,10 / b,Rome,20 / Total,,900', [10, 20]],
])('a report with %s is refused, and read without its totals when asked', async (_what, text, expected) => {
  await expect(readLines(text)).rejects.toThrow('totals: "drop"');
  expect(await amounts(text, { totals: 'drop' })).toEqual(expected);
});

test.each([
  ['a company named Total', 'company,n / Shell,10 / Total,25 / BP,20'],
  ['that company last', 'company,n / Shell,10 / BP,20 / Total,25'],
  ['that company first', 'company,n / Total,25 / Shell,10 / BP,20'],
  ['names with the word in them', 'item,n / Total Recall,7 / Dim Sum,12 / Mean Girls,3 / Totally,23'],
  ['that company often, once by chance a sum', 'company,n / a,1 / b,2 / Total,3 / Total,9 / c,1 / Total,7 / d,4'],
  ['a row that is the sum of two others', 'item,n / a,10.25 / b,20.5 / c,30.75'],
  ['such a row among others', 'item,n / a,10 / b,20 / c,30 / d,45 / e,7'],
  ['ids that count up', 'id,n / 1,1 / 2,1 / 3,2 / 4,3 / 5,5 / 6,8'],
  ['a missing name', 'item,n / a,10 / b,20 / ,7 / c,1'],
  ['a blank in the row whose id is 1 + 2', 'id,city,n / 1,Oslo,7 / 2,Rome,4 / 3,,9 / 4,Bern,1'],
  ['Total with an id of its own', 'id,company,n / 1,Shell,10 / 2,BP,20 / 3,Total,30'],
  ['a plan named All', 'plan,n / a,10 / b,5 / All,5'],
  ['figures that are not sums', 'metric,n / Revenue,1500 / Staff,12 / Net income,400'],
  ['a running balance', 'text,n,balance / Opening balance,,100 / Rent,-40,60 / Sale,15,75 / Closing balance,,75'],
  ['a payment of three invoices', `${INVOICES} / 2024-01-31,Payment,245.85`],
  ['zeros', 'item,n / a,0 / b,0 / c,0 / ,0'],
  ['a column named Total', 'item,Total / a,10 / b,20'],
])('%s is data', async (_what, text) => {
  expect(await readLines(text)).toHaveLength(text.split(' / ').length - 1);
});

test('a subtotal that does not add up is neither dropped nor kept in silence', async () => {
  const text = REPORT.replace('11', '15');
  await expect(readLines(text, { totals: 'drop' })).rejects.toThrow('Row 7 ("South Total") has such a label');
  expect(await amounts(text, { skipRows: [4, 7], totals: 'keep' })).toEqual([10, 20, 5, 6]);
});

test('lastRow settles a total at the end, but not those above it', async () => {
  const text = 'item,n / a,10 / b,20 / Total,30';
  expect(await amounts(text, { lastRow: 3 })).toEqual([10, 20]);
  expect(await amounts(text, { lastRow: 4 })).toEqual([10, 20, 30]);
  await expect(readLines(REPORT, { lastRow: 6 })).rejects.toThrow('Row 4 ("North Total")');
});

test('a part of a report loses totals whose rows are in another part', async () => {
  expect(await amounts(REPORT, { firstRow: 3, totals: 'drop' })).toEqual([20, 5, 6]);
});

test('any report of labelled groups comes back as its rows', async () => {
  const groups = fc.array(fc.array(fc.integer({ min: 1, max: 1e7 }), { minLength: 1, maxLength: 6 }), {
    minLength: 2,
    maxLength: 6,
  });
  const property = fc.asyncProperty(groups, fc.boolean(), async (cents, hasGrandTotal) => {
    const line = (label: string, values: number[]) => `${label},${(values.reduce((a, b) => a + b) / 100).toFixed(2)}`;
    const lines = cents.flatMap((group, at) => [
      ...group.map((value) => line('x', [value])),
      line(`G${at} Total`, group),
    ]);
    const text = ['item,n', ...lines, ...(hasGrandTotal ? [line('Total', cents.flat())] : [])].join(' / ');
    expect(await amounts(text, { totals: 'drop' })).toEqual(cents.flat().map((value) => value / 100));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a sum with a date of its own and an unknown label is asked about, and never dropped', async () => {
  const text = `${INVOICES} / 2024-01-31,Month end,245.85`;
  for (const options of [{}, { totals: 'drop' as const }]) {
    await expect(readLines(text, options)).rejects.toThrow('Row 5 ("Month end") could be a total or a record');
  }
  expect(await amounts(text, { skipRows: [5] })).toHaveLength(3);
  expect(await amounts(text, { totals: 'keep' })).toHaveLength(4);
});
