// `npm run conformance -- DIR [jest options]`: the checks that read public data sets from DIR.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { run } from 'jest';

const [folder = '', ...options] = process.argv.slice(2);
const data = resolve(process.env.INIT_CWD ?? '.', folder);
if (folder === '' || !statSync(data, { throwIfNoEntry: false })?.isDirectory()) {
  console.error(`${folder && `${data} is not a folder. `}Name the folder of data sets: npm run conformance -- DIR`);
  process.exit(2);
}
process.env.CONFORMANCE_DATA = data;
await run(['--config', 'jest.conformance.config.js', ...options]);
