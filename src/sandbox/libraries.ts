import type { Library } from './types.ts';

export interface VettedLibrary extends Library {
  /** The file in `guest` that stands in for the package. */
  adapter?: string;
  /** Whether `name/function` may be imported too. */
  subpaths?: boolean;
}

export const VETTED_LIBRARIES: VettedLibrary[] = [
  {
    name: 'hyparquet',
    adapter: 'parquet',
    usage: `Reads Parquet. Every usual codec is built in, so pass no compressors.
import { parquetReadObjects, parquetMetadata } from 'hyparquet';
const file = await tools.read_file({ path, as: 'bytes' });
const rows = await parquetReadObjects({ file }); // also columns: ['a'], rowStart, rowEnd
64-bit integers arrive as bigint (use Number(x) for arithmetic), timestamps as Date.`,
  },
  { name: 'hyparquet-compressors', usage: 'The codecs that hyparquet already has here. Importing it does no harm.' },
  {
    name: 'papaparse',
    usage: `Reads and writes CSV text.
import Papa from 'papaparse';
const { data, errors } = Papa.parse(text, { header: true, skipEmptyLines: true });
const csv = Papa.unparse(rows, { escapeFormulae: true });`,
  },
  {
    name: 'date-fns',
    subpaths: true,
    usage: `Date arithmetic and formatting. The time zone is UTC.
import { addDays, differenceInDays, format, parseISO } from 'date-fns';`,
  },
  {
    name: '@date-fns/tz',
    usage: `Other time zones for date-fns.
import { TZDate } from '@date-fns/tz'; format(new TZDate(date, 'Asia/Tokyo'), 'yyyy-MM-dd HH:mm');`,
  },
  {
    name: 'lodash-es',
    subpaths: true,
    usage: `Collections.
import { chunk, groupBy, orderBy, sumBy, uniqBy } from 'lodash-es';`,
  },
  {
    name: 'simple-statistics',
    usage: `Statistics on arrays of numbers.
import { linearRegression, mean, median, quantile, sampleStandardDeviation } from 'simple-statistics';`,
  },
  {
    name: 'decimal.js',
    usage: `Exact decimals, for money.
import Decimal from 'decimal.js'; new Decimal('19.99').times(3).toFixed(2);`,
  },
];

/** What programs may import, given the packages that the config adds. */
export function librariesOf(libraries: string[]): Library[] {
  const added = [...new Set(libraries)].filter((name) => !VETTED_LIBRARIES.some((vetted) => vetted.name === name));
  return [
    ...VETTED_LIBRARIES.map(({ name, usage }) => ({ name, usage })),
    ...added.map((name) => ({ name, usage: 'The npm package of this name.' })),
  ];
}
