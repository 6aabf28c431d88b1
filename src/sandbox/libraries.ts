import type { Library } from './types.ts';

interface VettedLibrary extends Library {
  /** The file in `guest` that stands in for the package. */
  adapter?: string;
  /** Whether `name/function` may be imported too. */
  subpaths?: boolean;
}

const SUBPATH = /^([\w-]+)(?:\/[\w-]+){1,2}(?:\.js)?$/;

/**
 * The build bundles each of these from `devDependencies`.
 * After its first line, a `usage` is code. The tests run it, and check each `// => value`.
 */
export const VETTED_LIBRARIES: VettedLibrary[] = [
  {
    name: 'hyparquet',
    adapter: 'parquet',
    usage: `Reads Parquet, with every usual codec built in. Timestamps arrive as Date, and 64-bit integers as bigint: use Number(x) for arithmetic, but String(x) for an id. A float may be NaN: make it null before you return it.
import { parquetReadObjects, parquetMetadata } from 'hyparquet';
const file = await tools.read_file({ path, as: 'bytes' });
const rows = await parquetReadObjects({ file }); // also columns: ['a'], rowStart, rowEnd`,
  },
  { name: 'hyparquet-compressors', usage: 'The codecs that hyparquet already has here. Importing it does no harm.' },
  {
    name: 'papaparse',
    usage: String.raw`Reads and writes CSV text. Cells are read as text.
import Papa from 'papaparse';
Papa.parse('id,n\n007,2', { header: true, skipEmptyLines: true }).data; // => [{ id: '007', n: '2' }]
Papa.unparse([['=A1', '-5']], { escapeFormulae: /^(?!-[\d.]+$)[-+=@\t\r]/ }); // => "\"'=A1\",-5"`,
  },
  {
    name: 'date-fns',
    subpaths: true,
    usage: `Date arithmetic and formatting. The time zone is UTC. new Date(text) is only for ISO text.
import { addDays, differenceInDays, format, parse, parseISO } from 'date-fns';
format(parse('01/02/2026', 'dd/MM/yyyy', 0), 'yyyy-MM-dd'); // => '2026-02-01'`,
  },
  {
    name: '@date-fns/tz',
    adapter: 'time-zones',
    usage: `Other time zones for date-fns. A text with no offset is a time in that zone.
import { TZDate } from '@date-fns/tz';
new TZDate('2026-07-01 12:00', 'Europe/Berlin').toISOString(); // => '2026-07-01T12:00:00.000+02:00'
new TZDate('2026-07-01T12:00Z', 'Asia/Tokyo').getHours(); // => 21`,
  },
  {
    name: 'lodash-es',
    subpaths: true,
    usage: `Collections. To add or sort numbers that are text, convert them.
import { chunk, groupBy, orderBy, sumBy, uniqBy } from 'lodash-es';
sumBy([{ n: '10' }, { n: '9' }], (row) => Number(row.n)); // => 19`,
  },
  {
    name: 'simple-statistics',
    usage: `Statistics on arrays of numbers.
import { linearRegression, mean, median, quantile, sampleStandardDeviation } from 'simple-statistics';
median(['10', '9', '2'].map(Number)); // => 9`,
  },
  {
    name: 'decimal.js',
    adapter: 'decimal',
    usage: `Exact decimals, for money, to 100 digits. Give it strings.
import Decimal from 'decimal.js';
new Decimal('19.99').times(3).toFixed(2); // => '59.97'`,
  },
];

export function vettedLibraryOf(specifier: string): VettedLibrary | undefined {
  const parent = SUBPATH.exec(specifier)?.[1];
  return VETTED_LIBRARIES.find(({ name, subpaths }) => name === specifier || (subpaths && name === parent));
}

/** What programs may import, given the packages that the config adds. */
export function librariesOf(libraries: string[]): Library[] {
  const added = [...new Set(libraries)].filter((name) => !VETTED_LIBRARIES.some((vetted) => vetted.name === name));
  return [
    ...VETTED_LIBRARIES.map(({ name, usage }) => ({ name, usage })),
    ...added.map((name) => ({ name, usage: 'The npm package of this name.' })),
  ];
}
