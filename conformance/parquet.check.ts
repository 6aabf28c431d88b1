// apache/parquet-testing, read by a program in the sandbox.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { useSandbox } from '../test/sandbox/support.ts';

const folder = join(process.env.CONFORMANCE_DATA, 'parquet-testing');
const names = readdirSync(folder);
const { run } = useSandbox();

const READ_PARQUET = `
import { parquetMetadata, parquetReadObjects } from 'hyparquet';
export default async function ({ path }: { path: string }) {
  const file = await tools.read_file({ path, as: 'bytes' });
  const declared = parquetMetadata(file).row_groups.reduce((sum, group) => sum + group.num_rows, 0n);
  const rows = await parquetReadObjects({ file });
  for (const row of rows) for (const name in row) if (Number.isNaN(row[name])) row[name] = null;
  return { declared, rows };
}`;

function readParquet(path: string) {
  return run(READ_PARQUET, { input: { path }, tools: { read_file: ({ path }) => readFileSync(join(folder, path)) } });
}

test.each(names.filter((name) => name.endsWith('_expect.csv')))('the rows match %s', async (name) => {
  const { value, error } = await readParquet(name.replace('_expect.csv', '.parquet'));
  expect(error).toBeUndefined();
  // By position: the headers of two of the CSV files are not the columns' names.
  const cells = value.rows.map((row) => Object.values<string | number | null>(row).map((cell) => String(cell ?? '')));
  expect(cells).toEqual(parse(readFileSync(join(folder, name)), { from_line: 2 }));
});

test('every file gives as many rows as it declares, or a clear error', async () => {
  const files = names.filter((name) => name.endsWith('.parquet'));
  const unread = [];
  for (const name of files) {
    const { value, error } = await readParquet(name);
    if (error) unread.push({ name, message: error.message });
    else expect({ name, rows: value.rows.length }).toEqual({ name, rows: value.declared });
  }
  const lines = unread.map(({ name, message }) => `  ${name}: ${message}\n`);
  process.stdout.write(`Read ${files.length - unread.length} of ${files.length} Parquet files.\n${lines.join('')}`);
  for (const { message } of unread) expect(message).toMatch(/Cannot read this Parquet file: \w/);
  expect(unread.map(({ name }) => name)).toEqual([]);
});
