import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import type { TableOptions } from '../../../src/builtins/tables/options.ts';
import { column, read, readTable } from './reading.ts';

const CLEAN = 'id,name,amount\n007,"Müller, Zoë",1234.50\n012,Bo,-7.25\n';
const ROWS = [
  { id: '007', name: 'Müller, Zoë', amount: '1234.50' },
  { id: '012', name: 'Bo', amount: '-7.25' },
];

describe('CSV', () => {
  test.each([
    ['nothing odd', CLEAN],
    ['a byte order mark and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
    ['tabs', 'id\tname\tamount\n007\tMüller, Zoë\t1234.50\n012\tBo\t-7.25'],
    ['semicolons and decimal commas', 'id;name;amount\n007;Müller, Zoë;1.234,50\n012;Bo;-7,25'],
    ['a sep line', 'sep=|\nid|name|amount\n007|Müller, Zoë|1234.50\n012|Bo|-7.25'],
    ['thousands commas', CLEAN.replace('1234.50', '"1,234.50"')],
    ['a title', `Orders, March\n\n${CLEAN}`],
    ['a padded title', `Orders,,\n,,\n${CLEAN}`],
    ['empty rows', CLEAN.replaceAll('\n', '\n\n,,\n')],
    ['an empty last column', CLEAN.replaceAll('\n', ',\n')],
    ['spaces after commas', 'id, name, amount\n007, "Müller, Zoë", 1234.50\n012, Bo, -7.25'],
    ['spaces after commas, except before quotes', 'id, name, amount\n007,"Müller, Zoë", 1234.50\n012, Bo, -7.25'],
    ['the header again', CLEAN.replace('012', 'id,name,amount\n012')],
    ['a code fence', `\`\`\`csv\n${CLEAN}\`\`\`\n`],
  ])('with %s gives the same rows', async (_what, text) => {
    expect(await read(text)).toEqual(ROWS);
  });

  test.each<[string, string, string, TableOptions]>([
    ['a total', `${CLEAN}Total,,1227.25`, 'totals: "drop"', { totals: 'drop' }],
    ['a note', `${CLEAN}\nAll prices in euros`, 'lastRow: 3', { lastRow: 3 }],
    ['a row of units', CLEAN.replace('\n', '\n,,EUR\n'), 'firstRow: 3', { firstRow: 3 }],
    ['two headers', `Who,,How much\n${CLEAN}`, 'headerRow', { headerRow: 2 }],
  ])('with %s names the option that settles it', async (_what, text, advice, options) => {
    await expect(read(text)).rejects.toThrow(advice);
    expect(await read(text, options)).toEqual(ROWS);
  });

  test.each([
    ['a,b\nx,"open\ny,z', 'Row 2 opens a quote'],
    ['a,b\nx,y\nx,y,z\nx,y', 'Row 3 has 3 cells'],
    ['1,2\n3,4', 'headerRow: 0'],
    ['a,b;c\nx,y;z', 'could be its separator'],
    ['a;b\nx;1.234', '"1.234" can be read in more than one way'],
    ['a;b\nx;1,5\ny;2.5', 'has a decimal comma'],
    ['a,b\nx,"1,2"', 'a decimal number or a list'],
    ['%PDF-1.7', 'It is a PDF'],
    ['', 'It is empty'],
  ])('%j is refused with its cause', async (text, cause) => {
    await expect(read(text)).rejects.toMatchObject({ code: 'invalid_input', message: expect.stringContaining(cause) });
  });

  test.each([
    ['007'],
    ['1.10'],
    ['1e5'],
    ['TRUE'],
    ['01/02/2024'],
    ['555 123 456'],
    ['192.168.100.200'],
    ['01,02'],
    [' x '],
    ['=A1'],
  ])('%j stays as written', async (cell) => {
    expect(await column([cell, cell])).toEqual([cell, cell]);
  });

  test('naming the decimal mark leaves phone numbers and addresses alone', async () => {
    expect(await column(['555 123 456', '192.168.100.200'], { decimal: ',' })).toEqual([
      '555 123 456',
      '192.168.100.200',
    ]);
    expect(await column(['1.234'], { decimal: ',' })).toEqual(['1234']);
    expect(await column(['1,5'], { text: true })).toEqual(['1,5']);
  });

  test('a column named in numbers becomes numbers, or says which cell cannot', async () => {
    const numbers = { numbers: ['n'] };
    const cells = ['1 234,5', '(7,25)', '7,25-', '−1', '１２', '', 'n/a'];
    expect(await column(cells, numbers)).toEqual([1234.5, -7.25, -7.25, -1, 12, null, null]);
    await expect(column(['1', '5%'], numbers)).rejects.toThrow('row 3, "5%" is not a number');
    await expect(column(['12345678901234567.89'], numbers)).rejects.toThrow('would lose digits');
    await expect(column(['1'], { numbers: ['m'] })).rejects.toThrow('no column "m"');
  });

  test('"Unicode Text" from Excel is read with no option', async () => {
    const text = '\ufeffid\tname\tamount\r\n007\tMüller, Zoë\t1234.50\r\n012\tBo\t-7.25\r\n';
    expect(await readTable('a.txt', Buffer.from(text, 'utf16le'))).toEqual(ROWS);
  });

  test('no column hides another', async () => {
    const [row] = await read('a,a,,__proto__\nw,x,y,z');
    expect(JSON.stringify(row)).toBe('{"a":"w","a_2":"x","column_3":"y","__proto__":"z"}');
  });

  test('any quoted text comes back as it was written', async () => {
    const cell = fc.string({ unit: fc.constantFrom('a', 'é', ',', ';', '\t', '|', '"', '\n', '\r\n', ' ') });
    const rows = fc.array(fc.record({ a: cell.map((text) => `x${text}`), b: cell.map((text) => `${text}y`) }));
    const property = fc.asyncProperty(rows, fc.constantFrom(',', ';', '\t', '|'), async (given, separator) => {
      const lines = given.map(({ a, b }) => [a, b].map((text) => `"${text.replaceAll('"', '""')}"`).join(separator));
      expect(await read([`a${separator}b`, ...lines].join('\n'))).toEqual(given);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test('input past a limit is refused', async () => {
    await expect(read('a,'.repeat(20_000))).rejects.toThrow('16384 columns');
  });
});

describe('JSON', () => {
  const lines = ROWS.map((row) => JSON.stringify(row)).join('\r\n\r\n');

  test.each([
    ['a.json', JSON.stringify(ROWS)],
    ['a.json', JSON.stringify({ page: 1, data: { orders: ROWS } })],
    ['a.json', JSON.stringify([Object.keys(ROWS[0]!), ...ROWS.map((row) => Object.values(row))])],
    ['a.json', lines],
    ['a.jsonl', lines],
    ['a.jsonl', JSON.stringify(ROWS, null, 2)],
  ])('%s holding %j gives the same rows', async (name, text) => {
    expect(await read(text, {}, name)).toEqual(ROWS);
  });

  test('a long id keeps its digits', async () => {
    expect(await read('[{"id":9007199254740993,"n":1.5}]')).toEqual([{ id: '9007199254740993', n: 1.5 }]);
  });

  test('more values than memory may hold are refused before they are parsed', async () => {
    await expect(read(`[${'{},'.repeat(4e6)}{}]`)).rejects.toThrow('7,500,000 values');
    expect(await read(`[{"a":"\\"${','.repeat(8e6)}"}]`)).toHaveLength(1);
  });

  test('records take the options for rows and columns', async () => {
    const text = '[{"Due":"31.01.2024","N":"$1"},{"Due":null,"N":"$2"},{"Due":"Total","N":"$3"}]';
    const options = { numbers: ['n'], dates: ['due'] };
    const rows = [
      { due: '2024-01-31', n: 1 },
      { due: null, n: 2 },
    ];
    expect(await read(text, { ...options, totals: 'drop' })).toEqual(rows);
    expect(await read(text, { ...options, firstRow: 2, lastRow: 2 })).toEqual([rows[1]]);
    expect(await read(text, { ...options, skipRows: [2, 3] })).toEqual([rows[0]]);
  });

  test('a broken line, and a choice of lists, are named', async () => {
    await expect(read('{"a":1}\n{"a":', {}, 'a.jsonl')).rejects.toThrow('Line 2');
    const both = '{"a":[{"n":1}],"b":[{"n":2}]}';
    await expect(read(both)).rejects.toThrow('"a", "b". Pass one as sheet');
    expect(await read(both, { sheet: 'b' })).toEqual([{ n: 2 }]);
  });
});
