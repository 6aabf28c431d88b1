import { describe, expect, test } from '@jest/globals';
import { strToU8, zipSync } from 'fflate';
import type { TableOptions } from '../../../src/builtins/tables/options.ts';
import { read, readTable } from './reading.ts';

/** Text, a number, nothing, or a cell's own attributes and content. */
type Cell = string | number | null | [attributes: string, content: string];

interface Extras {
  /** Of style 1: a code, or the id of a built-in format. */
  format?: string | number;
  /** Of style 2, which is otherwise euros. */
  second?: string;
  /** Elements of the workbook. */
  settings?: string;
  strings?: string;
  hidden?: string;
  /** The attributes of a table on the first sheet. */
  table?: string;
}

const RELATIONS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const UNCALCULATED = '<calcPr fullCalcOnLoad="1"/>';
const FROM_1904 = '<workbookPr date1904="1"/>';

function sheet(rows: Cell[][], ...merges: string[]) {
  const xmlOf = (cell: Cell, at: string) => {
    if (cell === null) return '';
    if (typeof cell === 'string') return `<c r="${at}" t="inlineStr"><is><t>${cell}</t></is></c>`;
    return typeof cell === 'number' ? `<c r="${at}"><v>${cell}</v></c>` : `<c r="${at}" ${cell[0]}>${cell[1]}</c>`;
  };
  const data = rows.map(
    (cells, row) =>
      `<row r="${row + 1}">${cells.map((cell, at) => xmlOf(cell, `${'ABCDE'[at]}${row + 1}`)).join('')}</row>`,
  );
  return `<sheetData>${data.join('')}</sheetData><mergeCells>${merges.map((ref) => `<mergeCell ref="${ref}"/>`).join('')}</mergeCells>`;
}

function readBook(sheets: Record<string, string>, options: TableOptions = {}, extras: Extras = {}) {
  const { format = 0, second = '#,##0.00\\ [$€-407]', settings = '', strings = '', hidden, table = '' } = extras;
  const names = Object.keys(sheets);
  const tabs = names.map(
    (name, at) => `<sheet name="${name}" ${name === hidden ? 'state="hidden"' : ''} r:id="s${at}"/>`,
  );
  const links = names.map(
    (_name, at) => `<Relationship Id="s${at}" Type="${RELATIONS}/worksheet" Target="worksheets/sheet${at}.xml"/>`,
  );
  const parts = {
    'xl/workbook.xml': `<workbook xmlns:r="${RELATIONS}">${settings}<sheets>${tabs.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${links.join('')}</Relationships>`,
    'xl/worksheets/_rels/sheet0.xml.rels': `<Relationships><Relationship Type="${RELATIONS}/table" Target="../table.xml"/></Relationships>`,
    'xl/table.xml': `<table ${table}/>`,
    'xl/sharedStrings.xml': `<sst>${strings}</sst>`,
    'xl/styles.xml':
      `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="${String(format).replaceAll('"', '&quot;').replaceAll('<', '&lt;')}"/><numFmt numFmtId="165" formatCode="${second.replaceAll('"', '&quot;')}"/></numFmts>` +
      `<cellStyleXfs><xf numFmtId="0"/></cellStyleXfs><cellXfs><xf numFmtId="0"/><xf numFmtId="${typeof format === 'number' ? format : 164}"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
    ...Object.fromEntries(
      names.map((name, at) => [`xl/worksheets/sheet${at}.xml`, `<worksheet>${sheets[name]}</worksheet>`]),
    ),
  };
  return readTable(
    'a.xlsx',
    zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]))),
    options,
  );
}

const sheetWith = (...cells: Cell[]) => sheet([['name', 'n'], ...cells.map((cell): Cell[] => ['x', cell])]);
const valuesOf = async (cells: Cell[], extras?: Extras, options?: TableOptions) =>
  (await readBook({ Orders: sheetWith(...cells) }, options, extras)).map(({ n }) => n);

describe('cells', () => {
  test.each<[Cell, unknown]>([
    [1234.5, 1234.5],
    ['007', '007'],
    ['a &amp;amp; &#128512;_x000D_', 'a &amp; 😀\r'],
    [['', '<v>12345678901234567890</v>'], '12345678901234567890'],
    [['t="b"', '<v>1</v>'], true],
    [['t="d"', '<v>2024-03-15T00:00:00</v>'], '2024-03-15'],
    [['', '<f>1+2</f><v>3</v>'], 3],
    [['', '<f>1-1</f><v>0</v>'], 0],
    [['', '<f>1+2</f><v />'], '=1+2'],
    [['t="str"', '<f>""</f><v></v>'], null],
    [['t="e"', '<f>1/0</f><v>#DIV/0!</v>'], '#DIV/0!'],
    [['', ''], null],
  ])('%j is %j', async (cell, value) => {
    expect(await valuesOf([cell])).toEqual([value]);
  });

  test('rich text is joined, without its phonetic guide', async () => {
    const strings = '<si><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></si>';
    expect(await valuesOf([['t="s"', '<v>0</v>']], { strings })).toEqual(['東京']);
  });

  test.each<[string | number, number, unknown]>([
    [14, 45366, '2024-03-15'],
    [14, 45366.5, '2024-03-15T12:00:00'],
    [14, 45657.99999998842, '2024-12-31T23:59:59.999'],
    [14, 45657.99999996528, '2024-12-31T23:59:59.997'],
    [14, 45366.3333333, '2024-03-15T08:00:00'],
    [14, 45366.33333333329, '2024-03-15T08:00:00'],
    [14, 1, '1900-01-01'],
    [31, 45366, '2024-03-15'],
    [14, 1e15, 1e15],
    ['[h]:mm', 37.5 / 24, '37:30:00'],
    [46, -1.5 / 24, '-01:30:00'],
    ['[mm]:ss', 90 / 86_400, '00:01:30'],
    ['mm:ss.000', 1.234 / 86_400, '00:00:01.234'],
    ['h:mm AM/PM', 9.5 / 24, '09:30:00'],
    ['h:mm', 37.5 / 24, '37:30:00'],
    ['h:mm', 45366.5, '2024-03-15T12:00:00'],
    ['00000', 501, '00501'],
    ['00000;@', 501, '00501'],
    ['000\\-00\\-0000', 1234567, '001-23-4567'],
    ['00\\ 00\\ 00', 12345, '01 23 45'],
    ['[<=9999999]###\\-####;\\(###\\)\\ ###\\-####', 2125550100, '(212) 555-0100'],
    ['"INV-"0000', 7, 'INV-0007'],
    ['00000', 1.5, 1.5],
    ['0', 7, 7],
    ['00.00', 7, 7],
    ['#\\ ##0', 1234, 1234],
    ['"$"#,##0_);\\("$"#,##0\\)', 1234, 1234],
    ['0" days"', 7, 7],
    ['0%', 0.15, 0.15],
  ])('the format %j makes %j into %j', async (format, stored, value) => {
    expect(await valuesOf([['s="1"', `<v>${stored}</v>`]], { format })).toEqual([value]);
  });

  test('a workbook may count from 1904', async () => {
    const settings = FROM_1904;
    expect(await valuesOf([['s="1"', `<v>${9.5 / 24}</v>`]], { format: 'hh:mm', settings })).toEqual(['09:30:00']);
    expect(await valuesOf([['s="1"', '<v>43904</v>'], 43904], { format: 14, settings }, { dates: ['n'] })).toEqual([
      '2024-03-15',
      '2024-03-15',
    ]);
  });

  test('the 0 that a script saves for a formula is no result', async () => {
    const cells: Cell[] = [
      ['', '<f t="shared" si="0" ref="B2:B3">C2*2</f><v>0</v>'],
      ['', '<f t="shared" si="0"/><v>0</v>'],
      ['', '<f t="array" ref="B4:B5">C4:C5</f><v>0</v>'],
      0,
      0,
      ['', '<f>1+2</f><v>3</v>'],
    ];
    const extras = { settings: UNCALCULATED };
    expect(await valuesOf(cells, extras)).toEqual(['=C2*2', '=(filled from B2)', '=C4:C5', '=(filled from B4)', 0, 3]);
    await expect(valuesOf(cells, extras, { numbers: ['n'] })).rejects.toThrow('"=C2*2" was never calculated');
    expect(await valuesOf(cells, extras, { formulas: 'saved' })).toEqual([0, 0, 0, 0, 0, 3]);
  });

  test("a table's own row of totals is one, whatever it holds", async () => {
    const table = 'ref="A1:B4" totalsRowCount="1"';
    expect(await valuesOf([1, 5, 2], { table }, { totals: 'drop' })).toEqual([1, 5]);
  });

  test('a formula that sums its own column marks a total, whatever its label', async () => {
    const cells: Cell[] = [1, 2, ['', '<f>SUBTOTAL(9,B2:B3)</f><v>0</v>']];
    await expect(valuesOf(cells, { settings: UNCALCULATED })).rejects.toThrow('Row 4 ("x") looks like a total');
    expect(await valuesOf(cells, { settings: UNCALCULATED }, { totals: 'drop' })).toEqual([1, 2]);
  });
});

describe('merged cells', () => {
  const readMerged = (rows: Cell[][], merges: string[], options?: TableOptions) =>
    readBook({ A: sheet(rows, ...merges) }, options);

  test('a label is in each of its rows and columns', async () => {
    const rows = [
      ['region', 'from', 'to', 'n'],
      ['North', 'Oslo', null, 1],
      [null, 'Oslo', 'Rome', 2],
    ];
    expect(await readMerged(rows, ['A2:A3', 'B2:C2'])).toEqual([
      { region: 'North', from: 'Oslo', to: 'Oslo', n: 1 },
      { region: 'North', from: 'Oslo', to: 'Rome', n: 2 },
    ]);
  });

  test('an amount is not multiplied unasked, while a number in the first column is a label', async () => {
    const rows = [
      ['order', 'item', 'shipping'],
      [1001, 'a', 5],
      [null, 'b', null],
    ];
    const merges = ['A2:A3', 'C2:C3'];
    await expect(readMerged(rows, merges)).rejects.toThrow('5 in row 2, below "shipping", is merged');
    expect((await readMerged(rows, merges, { mergedNumbers: 'once' }))[1]).toEqual({
      order: 1001,
      item: 'b',
      shipping: null,
    });
    expect((await readMerged(rows, merges, { mergedNumbers: 'repeat' }))[1]).toMatchObject({ shipping: 5 });
  });

  test('a title is passed over, and a header in tiers is joined', async () => {
    const rows = [['Sales'], [], ['Region', 2023, null, 2024], [null, 'H1', 'H2', 'H1', 'H2'], ['North', 1, 2, 3, 4]];
    const merges = ['A1:E2', 'A3:A4', 'B3:C3', 'D3:E3'];
    expect(await readMerged(rows, merges)).toEqual([
      { Region: 'North', '2023 H1': 1, '2023 H2': 2, '2024 H1': 3, '2024 H2': 4 },
    ]);
    expect(await readMerged(rows, merges, { headerRow: 4 })).toEqual([
      { Region: 'North', H1: 1, H2: 2, H1_2: 3, H2_2: 4 },
    ]);
  });

  test('a name across two columns of words does not swallow the first row', async () => {
    const rows = [
      ['city', 'name'],
      ['Oslo', 'Ann', 'Lee'],
    ];
    expect(await readMerged(rows, ['B1:C1'])).toEqual([{ city: 'Oslo', name: 'Ann', name_2: 'Lee' }]);
  });

  test('cells that are merged only to be wider or taller are one cell', async () => {
    const rows = [['item', null, 'n'], ['a', null, 1], [], ['b', null, 2]];
    expect(await readMerged(rows, ['A1:B1', 'A2:B3', 'C2:C3', 'A4:B4', 'C4:D4'])).toEqual([
      { item: 'a', n: 1 },
      { item: 'b', n: 2 },
    ]);
  });

  test('a total and a note across the table are still seen', async () => {
    const rows = [['region', 'item', 'n'], ['North', 'a', 1], [null, 'b', 2], ['Total', null, 3], ['In euros']];
    const merges = ['A2:A3', 'A4:B4', 'A5:C5'];
    await expect(readMerged(rows, merges)).rejects.toThrow('Row 4 ("Total")');
    await expect(readMerged(rows, merges, { totals: 'drop' })).rejects.toThrow('Row 5 ("In euros")');
    expect(await readMerged(rows, merges, { totals: 'drop', lastRow: 4 })).toHaveLength(2);
  });
});

describe('sheets', () => {
  test('notes and hidden sheets are passed over, but a second table needs choosing', async () => {
    const [Orders, Refunds] = [sheetWith('a'), sheetWith('b')];
    expect(await readBook({ 'Read me': sheet([['Exported in March']]), Orders })).toEqual([{ name: 'x', n: 'a' }]);
    expect(await readBook({ Refunds, Orders }, {}, { hidden: 'Refunds' })).toEqual([{ name: 'x', n: 'a' }]);
    await expect(readBook({ Orders, Refunds })).rejects.toThrow('"Orders", "Refunds" as sheet');
    expect(await readBook({ Orders, Refunds }, { sheet: 'Refunds' })).toEqual([{ name: 'x', n: 'b' }]);
  });

  test('rows have the numbers that a spreadsheet shows', async () => {
    const Orders = sheet([[], [], ['name'], [], ['x'], ['y']]);
    expect(await readBook({ Orders }, { headerRow: 3, lastRow: 5 })).toEqual([{ name: 'x' }]);
  });

  test('far cells, and a cut-off file, are refused', async () => {
    const rows = Array.from({ length: 400 }, (_, at) => `<row><c r="XFD${at + 1}"><v>1</v></c></row>`);
    await expect(readBook({ Far: `<sheetData>${rows.join('')}</sheetData>` })).rejects.toThrow('5,000,000 cells');
    await expect(read('PK\x03\x04cut off')).rejects.toThrow('not a whole xlsx workbook');
  });
});

test('a column that is formatted in two currencies keeps them, and is not read as numbers', async () => {
  const [dollars, euros] = [1, 2].map((style) => (value) => [`s="${style}"`, `<v>${value}</v>`]);
  const Sales = sheet([
    ['item', 'price', 'fee'],
    ['a', dollars(10.555), euros(1)],
    ['b', euros(-20), euros(2.5)],
  ]);
  const extras = { format: '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)' };
  expect(await readBook({ Sales }, {}, extras)).toEqual([
    { item: 'a', price: '10.555 $', fee: 1 },
    { item: 'b', price: '-20 €', fee: 2.5 },
  ]);
  await expect(readBook({ Sales }, { numbers: ['price'] }, extras)).rejects.toThrow(/currenc/);
});

test.each<[string, string, unknown[]]>([
  ['0.00" Dr"', '0.00" Cr"', ['100 Dr', '4 Cr']],
  ['0.00', '0.00" Cr"', [100, '4 Cr']],
  ['0" kg"', '0\\ \\t', ['100 kg', '4 t']],
  ['[$$-409]0', '[$$-1009]0', ['100 USD', '4 CAD']],
  ['[$$-en-AU]0', '[$$-2C0A]0', ['100 AUD', '4 $ (2C0A)']],
  ['[$$-409]0', '"$"0.00', [100, 4]],
  ['[$$-1009]0', '[$$-C0C]0', [100, 4]],
  ['[$€-407]0', '0 [$€-40C]', [100, 4]],
  ['0" kg"', '0.00"kg"', [100, 4]],
  ['0" kg"', '0.00', [100, 4]],
  ['0.00" Dr";0.00" Cr"', '0.00', [100, 4]],
  ['0,"K"', '0.0,,"M"', [100, 4]],
  ['0.00E+00', '0" m"', [100, 4]],
])('a column in the formats %j and %j is %j', async (format, second, values) => {
  const cells: Cell[] = [
    ['s="1"', '<v>100</v>'],
    ['s="2"', '<v>4</v>'],
  ];
  expect(await valuesOf(cells, { format, second })).toEqual(values);
});
