import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { strToU8, zipSync } from 'fflate';
import type { TableOptions } from '../../src/catalog/builtins/table/options.ts';
import { readTable } from '../../src/catalog/builtins/table/read.ts';

const read = (text: string, options: TableOptions = {}, name = 'a.csv') => readTable(name, Buffer.from(text), options);
const column = async (cells: string[], options: TableOptions = {}) =>
  (await read(`name;n\n${cells.map((cell) => `x;${cell}`).join('\n')}`, options)).map(({ n }) => n);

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
    ['a total', `${CLEAN}Total,,1227.25`, 'lastRow: 3', { lastRow: 3 }],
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
    await expect(column(['1', '$5'], numbers)).rejects.toThrow('row 3, "$5" is not a number');
    await expect(column(['12345678901234567.89'], numbers)).rejects.toThrow('would lose digits');
    await expect(column(['1'], { numbers: ['m'] })).rejects.toThrow('no column "m"');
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
    await expect(readTable('a.csv', new Uint8Array(65 * 2 ** 20))).rejects.toThrow('limit of 64 MB');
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

  test('a broken line, and a choice of lists, are named', async () => {
    await expect(read('{"a":1}\n{"a":', {}, 'a.jsonl')).rejects.toThrow('Line 2');
    const both = '{"a":[{"n":1}],"b":[{"n":2}]}';
    await expect(read(both)).rejects.toThrow('"a", "b". Pass one as sheet');
    expect(await read(both, { sheet: 'b' })).toEqual([{ n: 2 }]);
  });
});

describe('xlsx', () => {
  const RELATIONS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
  const text = (at: string, value: string) => `<c r="${at}" t="inlineStr"><is><t>${value}</t></is></c>`;
  const row = (number: number, ...cells: string[]) => `<row r="${number}">${cells.join('')}</row>`;
  const sheetWith = (cell: string) => row(1, text('A1', 'name'), text('B1', 'n')) + row(2, text('A2', 'x'), cell);

  /** Style 1 is a date, and style 2 pads to three digits. */
  function readBook(sheets: Record<string, string>, options: TableOptions = {}) {
    const names = Object.keys(sheets);
    const parts = {
      'xl/workbook.xml': `<workbook xmlns:r="${RELATIONS}"><sheets>${names.map((name, at) => `<sheet name="${name}" sheetId="${at + 1}" r:id="s${at}"/>`).join('')}</sheets></workbook>`,
      'xl/_rels/workbook.xml.rels': `<Relationships><Relationship Id="st" Type="${RELATIONS}/styles" Target="styles.xml"/>${names.map((_name, at) => `<Relationship Id="s${at}" Type="${RELATIONS}/worksheet" Target="worksheets/sheet${at}.xml"/>`).join('')}</Relationships>`,
      'xl/styles.xml':
        '<styleSheet><numFmts><numFmt numFmtId="164" formatCode="000"/></numFmts><cellStyleXfs><xf numFmtId="0"/></cellStyleXfs>' +
        '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></styleSheet>',
      ...Object.fromEntries(
        names.map((name, at) => [
          `xl/worksheets/sheet${at}.xml`,
          `<worksheet><sheetData>${sheets[name]}</sheetData></worksheet>`,
        ]),
      ),
    };
    const files = Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]));
    return readTable('a.xlsx', zipSync(files), options);
  }

  test.each([
    ['<c r="B2"><v>1234.5</v></c>', 1234.5],
    [text('B2', '007'), '007'],
    ['<c r="B2" s="2"><v>7</v></c>', '007'],
    ['<c r="B2"><v>12345678901234567890</v></c>', '12345678901234567890'],
    ['<c r="B2" s="1"><v>45366</v></c>', '2024-03-15'],
    ['<c r="B2" s="1"><v>45366.5</v></c>', '2024-03-15T12:00:00'],
    ['<c r="B2" t="b"><v>1</v></c>', true],
    ['<c r="B2"><f>1+2</f><v>3</v></c>', 3],
    ['<c r="B2"><f>1+2</f><v /></c>', '=1+2'],
    ['<c r="B2" t="e"><f>1/0</f><v>#DIV/0!</v></c>', '#DIV/0!'],
    ['<c r="B2"/>', null],
  ])('the cell %s is %j', async (cell, n) => {
    expect(await readBook({ Orders: sheetWith(cell) })).toEqual([{ name: 'x', n }]);
  });

  test('a sheet of notes is passed over, but a second table needs choosing', async () => {
    const [Orders, Refunds] = [sheetWith(text('B2', 'a')), sheetWith(text('B2', 'b'))];
    expect(await readBook({ 'Read me': row(1, text('A1', 'Exported in March')), Orders })).toEqual([
      { name: 'x', n: 'a' },
    ]);
    await expect(readBook({ Orders, Refunds })).rejects.toThrow('"Orders", "Refunds" as sheet');
    expect(await readBook({ Orders, Refunds }, { sheet: 'Refunds' })).toEqual([{ name: 'x', n: 'b' }]);
  });

  test('rows have the numbers that a spreadsheet shows', async () => {
    const Orders = row(3, text('A3', 'name')) + row(5, text('A5', 'x')) + row(6, text('A6', 'y'));
    expect(await readBook({ Orders }, { headerRow: 3, lastRow: 5 })).toEqual([{ name: 'x' }]);
  });

  test('one far cell, and a cut-off file, are refused', async () => {
    await expect(readBook({ Far: row(1_000_000, text('XFD1000000', 'x')) })).rejects.toThrow('5,000,000 cells');
    await expect(read('PK\x03\x04cut off')).rejects.toThrow('not a whole xlsx workbook');
  });
});
