/**
 * The config files that have used a home's embedded server. Each has a label, which its runs and its task queue bear.
 *
 * A label outlives a move or a copy of the project, and a change of the file's ending. So it is kept in the home, with
 * two ways to know the file again: its path from the home, and the disk's own identity for its folder.
 */
import { hash, randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { findConfig } from '../config/settings.ts';

export interface KnownConfig {
  label: string;
  /** With no config, `NO_FILE` in the working folder. */
  file: string;
  /** The working folder of the first command that used it. */
  cwd: string;
  folderId?: string;
}

const FOLDER = 'configs';
/** A default name without its ending, so that a config that is added later takes over the runs that had none. */
const NO_FILE = 'toolwright.config';
const ENDINGS = ['.ts', '.js', '.mjs', '.mts', '.cjs', '.cts'];

/** The config that a command in `cwd` uses, given its `--config`. Changes nothing. */
export function identifyConfig(home: string, cwd: string, named?: string): KnownConfig {
  const found = findConfig(cwd, named);
  const file = found === undefined ? resolve(cwd, named ?? NO_FILE) : realpathSync(found);
  const folderId = idOf(dirname(file));
  const known = readAll(home);
  const moved = known
    .filter((each) => folderId !== undefined && each.folderId === folderId)
    .map((each) => movedTo(each, dirname(file)));
  const candidates = [...moved, ...known];
  const renamed = candidates.filter(
    (each) => found !== undefined && stemOf(each.file) === stemOf(file) && !existsSync(each.file),
  );
  const same = candidates.find((each) => each.file === file) ?? renamed.find(hasFile) ?? renamed[0];
  return { label: same?.label ?? newLabel(file, folderId, known), file, cwd: same?.cwd ?? cwd, folderId };
}

/** `home` must exist. */
export function rememberConfig(home: string, { label, file, cwd, folderId }: KnownConfig): void {
  const entry = join(home, FOLDER, `${label}.json`);
  const text = JSON.stringify({
    label,
    file: relative(realpathSync(home), file),
    cwd: relative(dirname(file), cwd),
    folderId,
  });
  if (existsSync(entry) && readFileSync(entry, 'utf8') === text) return;
  mkdirSync(dirname(entry), { recursive: true });
  // Another command may be reading it.
  const temporary = `${entry}.${randomUUID()}`;
  writeFileSync(temporary, text);
  renameSync(temporary, entry);
}

/** Where the config with this label was last seen. Its file may have gone since. */
export function locateConfig(home: string, label: string): KnownConfig | undefined {
  const known = readAll(home).find((each) => each.label === label);
  if (known === undefined) return undefined;
  const spellings = [known.file, ...ENDINGS.map((ending) => stemOf(known.file) + ending)];
  const file = spellings.find((each) => existsSync(each) && identifyConfig(home, known.cwd, each).label === label);
  return { ...known, file: file ?? known.file };
}

export function knownLabels(home: string): string[] {
  return readAll(home).map(({ label }) => label);
}

export function hasFile({ file }: KnownConfig): boolean {
  return basename(file) !== NO_FILE;
}

function readAll(home: string): KnownConfig[] {
  const folder = join(home, FOLDER);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.json')) : [];
  return names.map((name) => {
    const saved = JSON.parse(readFileSync(join(folder, name), 'utf8')) as KnownConfig;
    const file = resolve(realpathSync(home), saved.file);
    return { ...saved, file, cwd: resolve(dirname(file), saved.cwd) };
  });
}

function movedTo(config: KnownConfig, folder: string): KnownConfig {
  const cwd = resolve(folder, relative(dirname(config.file), config.cwd));
  return { ...config, file: join(folder, basename(config.file)), cwd };
}

/** A disk gives a deleted folder's inode to the next one, so that alone is no identity. */
function idOf(folder: string): string | undefined {
  const found = existsSync(folder) ? statSync(folder, { bigint: true }) : undefined;
  return found?.birthtimeNs ? `${found.ino}:${found.birthtimeNs}` : undefined;
}

/** Not random, so that two first commands at once agree on it. */
function newLabel(file: string, folderId: string | undefined, known: KnownConfig[]): string {
  const name = basename(stemOf(file))
    .replaceAll(/[^\w.-]/g, '_')
    .slice(0, 40);
  for (let tries = 0; ; tries++) {
    const label = `${name}-${hash('sha256', JSON.stringify([file, folderId, tries])).slice(0, 12)}`;
    if (!known.some((each) => each.label === label)) return label;
  }
}

function stemOf(file: string): string {
  const ending = ENDINGS.find((each) => file.endsWith(each));
  return ending === undefined ? file : file.slice(0, -ending.length);
}

/** The runs of each config file have a task queue of their own, named after the shared one. */
export function queueOfConfig(sharedQueue: string, label: string): string {
  return `${sharedQueue}/${label}`;
}
