import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readTable } from '../test/builtins/tables/reading.ts';

const data = process.env.CONFORMANCE_DATA!;
const bytesOf = (path: string) => readFileSync(join(data, path));
const jsonOf = (path: string): unknown => JSON.parse(bytesOf(path).toString());

test.each(readdirSync(join(data, 'csv-spectrum/csvs')))('csv-spectrum: %s', async (name) => {
  const expected = jsonOf(`csv-spectrum/json/${name.replace(/csv$/, 'json')}`);
  const saved = bytesOf(`csv-spectrum/csvs/${name}`).toString();
  // A checkout can leave these files with LF, while their expected values have CRLF.
  const text = name.endsWith('_crlf.csv') ? saved.replaceAll(/\r?\n/g, '\r\n') : saved;
  expect(await readTable(name, Buffer.from(text))).toEqual(expected);
});

test.each(['palmerpenguins/penguins.csv', 'palmerpenguins/penguins_raw.csv', 'vega-datasets/seattle-weather.csv'])(
  '%s gives back every cell as written',
  async (path) => {
    const rows = await readTable(path, bytesOf(path));
    const lines = [Object.keys(rows[0]!), ...rows.map((row) => Object.values(row))].map((cells) => cells.join(','));
    expect(lines).toEqual(bytesOf(path).toString().replaceAll('"', '').trimEnd().split(/\r?\n/));
  },
);

test.each(['vega-datasets/gapminder.json', 'vega-datasets/political-contributions.json'])(
  '%s gives back every value',
  async (path) => {
    expect(await readTable(path, bytesOf(path))).toEqual(jsonOf(path));
  },
);
