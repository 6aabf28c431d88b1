import { expect, test } from '@jest/globals';
import { readLines } from './reading.ts';

test.each([
  '08/01/2016;A;-21.419,06 / 09/01/2016;B;1.000,00',
  '2024-01-31,Ann,Oslo / 2024-02-01,Bo,Rome',
  '2024-01-31,Ann,pending / 2024-02-01,Bo,7',
  'Ann,Oslo,12 / Bo,Rome,7',
  'Ann,Oslo,$12.50 / Bo,Rome,$7.00',
  'Ann,2020 / Bo,1999',
  'Ann,ann@example.com / Bo,bo@example.com',
  'INV-1,paid / INV-2,open',
  'Ann,North / Bo,South / Cy,North / Di,North',
  '31 Jan 2024 / 1 Feb 2024',
  'Acme,DE89370400440532013000 / Beta,GB29NWBK60161331926819 / Gamma,FR1420041010050500013M02606',
  'DE89 3704 0044 0532 0130 00 / GB29 NWBK 6016 1331 9268 19',
  'US0378331005 / DE000BAY0017 / GB00B03MLX29',
  'DE123456789 / ATU12345678 / NL123456789B01',
  'ch_3AbcDeFghIjk7lm0noP1 / ch_1ZyxW82vUtSrq2PonMl / pi_QrStUvWxYzAbCd',
  'Rent,2000 / Power,150.25 / Water,60.10',
  'Rent,1950,1950 / Power,150,140',
])('%j has no header, which is asked about', async (text) => {
  await expect(readLines(text)).rejects.toThrow('headerRow: 0');
  expect(await readLines(text, { headerRow: 0 })).toHaveLength(text.split(' / ').length);
});

test.each([
  'country,2022,2023 / FR,1.5,2.5 / DE,3.5,4.5',
  'country,2022,2023 / FR,1999,2001 / DE,2050,1987',
  'country,1990,2000 / FR,15,25 / DE,35,45',
  'country,2023 / FR,15 / DE,35',
  'item,2024-01-31,2024-02-29 / a,1,2 / b,3,5',
  'item,Q1,Q2 / a,1,2 / b,3,5',
  'name,city / Ann,Oslo / Bo,Rome',
  'key,value / kind,value',
  'account,2024 / Sales,150.25 / Costs,60.10',
  'country,1990 / FR,15 / DE,35',
  'id,country,2000 / 1,FR,15 / 2,DE,35',
  'IBAN / DE89370400440532013000 / GB29NWBK60161331926819',
  'stripe_PaymentIntentId / pi_3AbcDeFghIjk7lm0noP1 / pi_1ZyxW82vUtSrq2PonMl',
  'item,FY2023ACT,FY2024BUD / a,1,2 / b,3,5',
  'id,address1,address2 / 1,Main St 1,Flat 2',
])('%j has a header', async (text) => {
  expect(Object.keys((await readLines(text))[0]!).sort()).toEqual(text.split(' / ')[0]!.split(',').sort());
});

test.each([
  ['name / Smith, John / Doe, Jane / Roe, Ann', ['Smith, John', 'Doe, Jane', 'Roe, Ann']],
  ['name / Ann / Smith, John / Doe, Jane', ['Ann', 'Smith, John', 'Doe, Jane']],
  ['name / Ann / Bo / Cy / Di / Ed / Acme, Inc.', ['Ann', 'Bo', 'Cy', 'Di', 'Ed', 'Acme, Inc.']],
  ['name / 1,5 / 22,75', ['1.5', '22.75']],
  ['name / 1,250.50 / 300 / 2,000.00', ['1250.50', '300', '2000.00']],
  ['name / a;b / c;d / e;f', ['a;b', 'c;d', 'e;f']],
])('%j may be one column, which is asked about', async (text, names) => {
  await expect(readLines(text)).rejects.toThrow('separator: "none"');
  expect(await readLines(text, { separator: 'none' })).toEqual(names.map((name) => ({ name })));
});

test('one column is suspected whatever is said of its header', async () => {
  await expect(readLines('1,50 / 22,75')).rejects.toThrow('separator: "none"');
  await expect(readLines('1,50 / 22,75', { headerRow: 0 })).rejects.toThrow('separator: "none"');
  await expect(readLines('name / Smith, John', { headerRow: 1 })).rejects.toThrow('separator: "none"');
  expect(await readLines('1,50', { headerRow: 0, separator: ',' })).toEqual([{ column_1: '1', column_2: '50' }]);
});

test('a title right above a header is passed over when the values show it to be one', async () => {
  expect(await readLines('Orders / item,n / a,1')).toEqual([{ item: 'a', n: '1' }]);
  expect(await readLines('Sales / item,2023,2024 / a,1,2')).toEqual([{ item: 'a', 2023: '1', 2024: '2' }]);
  expect(await readLines('People / name,city / Ann,Oslo', { headerRow: 2 })).toEqual([{ name: 'Ann', city: 'Oslo' }]);
});

test.each([
  'item,n / a,1 / ITEM , N / b,2',
  'item,n / a,1 / \ufeffitem,n / b,2',
  'Sales page 1, /  / item,n / a,1 / Sales page 2, /  / item,n / b,2',
])('%j has its header again, which is no row', async (text) => {
  expect((await readLines(text)).map(({ n }) => n)).toEqual(['1', '2']);
});

test('the header of one column comes again among numbers, but may be a word among words', async () => {
  expect(await readLines('n / 1 / n / 2')).toEqual([{ n: '1' }, { n: '2' }]);
  expect(await readLines('word / a / word / b')).toHaveLength(3);
});

test.each(['Who,,,Sum', 'Who,Who,Who,Sum'])('%j above another header is asked about', async (groups) => {
  const text = `${groups} / first,last,city,n / Ann,Lee,Oslo,1`;
  await expect(readLines(text)).rejects.toThrow('The header could be row 1');
  expect(await readLines(text, { headerRow: 2 })).toEqual([{ first: 'Ann', last: 'Lee', city: 'Oslo', n: '1' }]);
});

test('a header that comes again in another order is refused', async () => {
  const text = 'debit,credit / 1,2 / credit,debit / 3,4';
  await expect(readLines(text)).rejects.toThrow('lastRow: 2 and then headerRow: 3');
  expect(await readLines(text, { headerRow: 3 })).toEqual([{ credit: '3', debit: '4' }]);
});

test.each([
  ['Date,Vendor,Amount / 2024-01-01,Shell,50.10 /  / Date,Customer,Refund / 2024-01-05,Ann,7.50', 4, 2],
  ['Date,Vendor,Amount / 2024-01-01,Shell,50.10 / Date,Customer,Refund / 2024-01-05,Ann,7.50', 3, 2],
  ['id,amount / 1,5 /  / Fees, / vendor,fee / x,7', 5, 2],
  ['name,city / Ann,Oslo /  / name,team / Bo,Sales', 4, 2],
  ['Text,,Sum / Credits,,5.00 / Debits,,2.00 /  / Date,Text,Amount,Balance / 01/15/2024,Pay,5.00,15.00', 5, 3],
])('%j is two tables, and the error says how to read each', async (text, headerRow, lastRow) => {
  await expect(readLines(text)).rejects.toThrow(`headerRow: ${headerRow} to read that table, or lastRow: ${lastRow}`);
  expect(await readLines(text, { headerRow })).toHaveLength(1);
  expect(await readLines(text, { lastRow })).toHaveLength(lastRow - 1);
});

test.each([
  'name,n / Ann,1 / Bo,pending / Cy,3',
  'name,n / Ann,1 / Al,2 /  / Bo,2 / Cy,5 /  / Di,pending / Ed,3',
  'name,n / Ann,1 / Bo,2 /  / Cy,n/a / Di,3',
  'name,n / Ann,1 / Bo,2 / Cy,pending /  / Di,pending / Ed,3',
  'name,n / Ann,1 /  / Bo,pending /  / Cy,3',
  'name,n / Ann,1 /  / South, / Bo,2 / Cy,4',
  'name,city / Ann,Oslo /  / Bo,Rome / Cy,Bern',
])('%j is one table', async (text) => {
  expect(await readLines(text)).toHaveLength(text.split(' / ').filter(Boolean).length - 1);
});

test('the row in which pandas names its index is part of the header, and the heading of a section is not', async () => {
  expect(await readLines(',v,v / ,sum,max / r,, / N,3,2', { headerRow: 2 })).toEqual([{ r: 'N', sum: '3', max: '2' }]);
  const sections = ',Year,Year / ,now,before / Assets,, / Cash,3,2 / Debts,, / Loan,1,1';
  expect(await readLines(sections, { headerRow: 2 })).toHaveLength(4);
});
