// Makes a checkout ready to run. Plain JavaScript with no dependencies: it starts on whatever Node the machine has.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { unpackServer } from './debian.js';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const NODE_MAJOR = 24;

const conda = join(root, '.conda');

const PROGRAMS = {
  node: {
    works: () => Number(/\d+/.exec(versionOf('node') ?? '')) >= NODE_MAJOR,
    install: `Node ${NODE_MAJOR} or newer (https://nodejs.org)`,
  },
  temporal: {
    works: () => versionOf(process.env.TEMPORAL_CLI_PATH || 'temporal') !== undefined,
    install: 'the Temporal CLI (https://docs.temporal.io/cli), on PATH or named by TEMPORAL_CLI_PATH',
  },
  postgres: {
    works: () => versionOf('initdb') !== undefined,
    install: 'PostgreSQL, with `initdb` and `postgres` on PATH',
  },
};

/** Puts the named programs on this process's PATH, then installs and builds whatever is stale. */
export function setUp(programs) {
  providePrograms(programs);
  installDependencies();
  build();
}

function providePrograms(names) {
  const missing = () => names.map((name) => PROGRAMS[name]).filter((program) => !program.works());
  const installs = (programs) => programs.map((program) => `\n  - ${program.install}`).join('');
  if (missing().length === 0) return;
  process.env.PATH = [join(conda, 'bin'), process.env.PATH].join(delimiter);
  if (missing().length === 0) return;

  const manager = ['micromamba', 'mamba', 'conda'].find((name) => versionOf(name) !== undefined);
  if (manager === undefined) {
    fail(`Install micromamba (https://mamba.readthedocs.io) and run this again, or install:${installs(missing())}`);
  }
  const create = manager === 'conda' ? ['env', 'create'] : ['create'];
  const options = ['--yes', '--quiet', '--prefix', conda, '--file', 'environment.yml'];
  step(`Installing Node and Temporal into .conda with ${manager}`, manager, [...create, ...options]);
  if (missing().length > 0) fail(`This still needs:${installs(missing())}`);
}

/** It comes from the machine's own distribution. Without it, only the tests that need it fail. */
export function providePgBouncer() {
  const folder = join(root, '.apt');
  process.env.PATH = [process.env.PATH, '/usr/sbin', join(folder, 'bin')].join(delimiter);
  if (versionOf('pgbouncer') !== undefined) return;
  try {
    console.error('Unpacking PgBouncer into .apt with apt-get…');
    unpackServer('pgbouncer', folder);
  } catch (error) {
    console.error(`${error.message}\nThe tests of pooling will fail until \`pgbouncer\` is installed and on PATH.`);
  }
}

function installDependencies() {
  const modules = join(root, 'node_modules');
  // A linked folder belongs to another checkout, and `npm ci` would empty it.
  if (lstatSync(modules, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  const installed = statSync(join(modules, '.package-lock.json'), { throwIfNoEntry: false });
  if (installed && installed.mtimeMs >= statSync(join(root, 'package-lock.json')).mtimeMs) return;
  // Every native dependency ships prebuilt, so no install script has to run.
  const options = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  step('Installing dependencies', 'npm', ['ci', ...options]);
}

/** Builds dist/ unless it was built from exactly these sources. */
export function build() {
  const stamp = join(root, 'dist/.sources');
  const sources = hashSources();
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === sources) return;
  step('Building', 'node', ['--no-deprecation', 'scripts/build.ts']);
  writeFileSync(stamp, sources);
}

function hashSources() {
  const under = (folder) => readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file));
  const hash = createHash('sha256');
  for (const file of ['package-lock.json', 'tsconfig.json', ...under('scripts'), ...under('src')].toSorted()) {
    if (statSync(join(root, file)).isFile()) hash.update(file).update(readFileSync(join(root, file)));
  }
  return hash.digest('hex');
}

function versionOf(command) {
  const { status, stdout } = spawnSync(command, ['--version'], { encoding: 'utf8' });
  return status === 0 ? stdout : undefined;
}

/** Set-up writes only to stderr, which leaves stdout to the command that follows. */
function step(title, command, args) {
  console.error(`${title}…`);
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (status !== 0) fail(`${title} failed${error ? `: ${error.message}` : '; the reason is above'}.`);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
