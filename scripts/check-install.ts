// `npm run check:install [-- tarball|git]`: installs the package as a user would, in an empty folder, and uses it there.
// The install from git takes the checkout's last commit.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';

const root = join(import.meta.dirname, '..');
const scratch = mkdtempSync(join(tmpdir(), 'toolwright-install-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** Nothing of the checkout, of `npm run` or of a deployment may help the installed package, and no model is billed. */
const INHERITED =
  /^(npm_(?!config_)|npm_config_local_prefix|INIT_CWD|TOOLWRIGHT_|TEMPORAL_(?!CLI_PATH)|GEMINI_|GOOGLE_)/;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name)));
env.PATH = env.PATH?.split(delimiter)
  .filter((folder) => !folder.endsWith(join('node_modules', '.bin')))
  .join(delimiter);

function run(cwd: string, command: string, args: string[]): string {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, env, encoding: 'utf8', timeout: 900_000 });
  assert.equal(status, 0, `${command} ${args.join(' ')} failed:\n${error?.message ?? stdout + stderr}`);
  return stdout;
}

const SOURCES: Record<string, () => string> = {
  tarball: () => join(scratch, run(root, 'npm', ['pack', '--silent', '--pack-destination', scratch]).trim()),
  git: () => `git+${pathToFileURL(root).href}`,
};

function checkCommands(folder: string): void {
  // `--no` keeps npx from fetching a package of that name when ours did not install.
  const toolwright = (...args: string[]): string => run(folder, 'npx', ['--no', '--', 'toolwright', ...args]);
  assert.partialDeepStrictEqual(JSON.parse(toolwright('demo', '--json')), { status: 'completed' });
  toolwright('init');
  const program = `import { sum } from 'lodash-es'; return sum((await tools.list_parts({})).map((part) => part.stock));`;
  writeFileSync(join(folder, 'stock.js'), program);
  assert.equal(toolwright('exec', 'stock.js'), '161\n');
}

const TSC = [join(root, 'node_modules/typescript/bin/tsc'), '--noEmit', '--strict', '--module', 'nodenext'];

/** The starter config compiles, and a slip in it does not: it would if the types had decayed to `any`. */
function checkTypes(folder: string): void {
  run(folder, 'node', [...TSC, '--skipLibCheck', 'toolwright.config.ts']);
  const starter = readFileSync(join(folder, 'toolwright.config.ts'), 'utf8');
  writeFileSync(join(folder, 'slip.ts'), starter.replace('({ sku, cost })', '({ sku, cost, colour })'));
  assert.throws(() => run(folder, 'node', [...TSC, '--skipLibCheck', 'slip.ts']), /'colour' does not exist/);
}

/** The AI SDK is optional: nothing installs it, and `aiSdk` loads and has its types without it. */
function checkWithoutAiSdk(folder: string): void {
  assert.deepEqual(globSync('**/node_modules/{ai,@ai-sdk}', { cwd: folder }), []);
  const use = `import { aiSdk, type AiSdkModel } from 'toolwright';
    const doGenerate = async () => ({ content: [], finishReason: 'stop' });
    const model = { specificationVersion: 'v4', provider: 'scripted', modelId: 'scripted', supportedUrls: {}, doGenerate } as const;
    // @ts-expect-error An id is not a model.
    const id: AiSdkModel = 'scripted';
    console.log(aiSdk(model).name, id);`;
  writeFileSync(join(folder, 'model.mts'), use);
  run(folder, 'node', [...TSC, '--skipLibCheck', 'model.mts']);
  assert.equal(run(folder, 'node', ['model.mts']), 'scripted scripted\n');
}

function checkLoading(folder: string): void {
  const use = 'console.log(typeof toolwright.defineTool, typeof toolwright.createClient);';
  writeFileSync(join(folder, 'load.mjs'), `import * as toolwright from 'toolwright'; ${use}`);
  writeFileSync(join(folder, 'load.cjs'), `const toolwright = require('toolwright'); ${use}`);
  for (const file of ['load.mjs', 'load.cjs']) assert.equal(run(folder, 'node', [file]), 'function function\n');
}

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SOURCES)) {
  const source = SOURCES[name] ?? assert.fail(`Name a source: ${Object.keys(SOURCES).join(' or ')}.`);
  const folder = join(scratch, `from ${name}`);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  run(folder, 'npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', '--allow-git=root', source()]);
  console.log(`${name}: installed`);
  for (const check of [checkCommands, checkTypes, checkLoading, checkWithoutAiSdk]) {
    check(folder);
    console.log(`${name}: ${check.name} passed`);
  }
}
