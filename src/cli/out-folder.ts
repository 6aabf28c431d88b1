/** `--out`. A model chose the names, so none may lead outside the folder or cost the user a file that they had. */
import { randomUUID } from 'node:crypto';
import { existsSync, type BigIntStats } from 'node:fs';
import { lstat, mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, parse, relative, resolve, sep } from 'node:path';
import { CONFIG_NAMES } from '../config/settings.ts';
import { messageOf } from '../domain/errors.ts';

export type Saving =
  | { status: 'saved'; as: string }
  /** `force` would save what is `kept` or has a `live` name, and not what is `blocked`. */
  | { status: 'kept' | 'live' | 'blocked'; why: string };

/** A new file with one of these in its path would be run or trusted by the next command in that folder. */
const LIVE_NAMES = [...CONFIG_NAMES, '.git', '.toolwright', 'node_modules'];

/** The folder that the files of one run are saved in. */
export class OutFolder {
  readonly #folder: string;
  readonly #force: boolean;
  /** The places of the run's earlier files. */
  readonly #taken: string[] = [];

  constructor(folder: string, { force = false }: { force?: boolean } = {}) {
    this.#folder = folder;
    this.#force = force;
  }

  /** Never throws, so that one file cannot keep the others from being saved. */
  async save(path: string, data: Uint8Array): Promise<Saving> {
    const inside = relative(this.#folder, resolve(this.#folder, path));
    const names = inside.split(sep);
    if (inside === '' || names[0] === '..' || isAbsolute(inside)) {
      return { status: 'blocked', why: `it lies outside ${this.#folder}` };
    }
    try {
      let target = this.#folder;
      for (const [index, name] of names.entries()) {
        const isLast = index === names.length - 1;
        target = await this.#apart(join(target, name), isLast);
        if (!isLast && (await look(target))?.isDirectory() === false) {
          return { status: 'blocked', why: `${target} is a link or a file, not a folder` };
        }
      }
      this.#taken.push(target);
      return await this.#write(target, data, names.find(isLive));
    } catch (error) {
      return { status: 'blocked', why: messageOf(error) };
    }
  }

  async #write(target: string, data: Uint8Array, liveName?: string): Promise<Saving> {
    const saved = { status: 'saved', as: relative(this.#folder, target).replaceAll(sep, '/') } as const;
    const found = await look(target);
    if (found && !found.isFile() && !found.isSymbolicLink()) {
      return { status: 'blocked', why: `${target} is ${found.isDirectory() ? 'a folder' : 'not a file'}` };
    }
    if (found && (await holds(target, data))) return saved;
    if (!this.#force) {
      if (found) return { status: 'kept', why: `${target} ${found.isFile() ? 'holds something else' : 'is a link'}` };
      if (liveName) return { status: 'live', why: `other programs run or trust what is named ${liveName}` };
    }
    await mkdir(dirname(target), { recursive: true });
    if (found) await replace(target, data, found);
    else await writeFile(target, data, { flag: 'wx' });
    return saved;
  }

  /** `place`, or a numbered one beside it when a disk that ignores case has given it to an earlier file of the run. */
  async #apart(place: string, isFile: boolean): Promise<string> {
    const { dir, name, ext } = parse(place);
    for (let free = place, number = 2; ; free = join(dir, `${name}~${number++}${ext}`)) {
      if (!(await this.#isTaken(free, isFile))) return free;
    }
  }

  async #isTaken(place: string, isFile: boolean): Promise<boolean> {
    const found = await look(place);
    if (found === undefined) return false;
    const wanted = folded(place);
    const depth = place.split(sep).length;
    const rivals = found.isDirectory()
      ? this.#taken.filter((earlier) => isFile && folded(earlier).startsWith(wanted + sep))
      : this.#taken.filter((earlier) => folded(earlier) === wanted);
    const held = await Promise.all(rivals.map((earlier) => look(earlier.split(sep).slice(0, depth).join(sep))));
    return held.some((other) => other?.ino === found.ino);
  }
}

/** A folder in `parent` that is not there yet, and so can take every file of the run. */
export function newFolderFor(runId: string, parent = '.'): string {
  const name = runId.replaceAll(/[^\w-]+/g, '-').replace(/^-*/, '') || 'files';
  let folder = join(parent, name);
  for (let number = 2; existsSync(folder); number++) folder = join(parent, `${name}-${number}`);
  return folder;
}

function folded(name: string): string {
  return name.toUpperCase().toLowerCase();
}

function isLive(name: string): boolean {
  return LIVE_NAMES.includes(folded(name));
}

function look(path: string): Promise<BigIntStats | undefined> {
  return lstat(path, { bigint: true }).catch((error: NodeJS.ErrnoException) =>
    error.code === 'ENOENT' ? undefined : Promise.reject(error),
  );
}

async function holds(path: string, data: Uint8Array): Promise<boolean> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile() || found.size !== data.byteLength) return false;
  return (await readFile(path).catch(() => undefined))?.equals(data) ?? false;
}

/** By renaming, so that a full disk leaves the old file whole, and what a link points to is never changed. */
async function replace(target: string, data: Uint8Array, old: BigIntStats): Promise<void> {
  const temporary = join(dirname(target), `.${randomUUID()}.tmp`);
  try {
    // A private file stays private.
    await writeFile(temporary, data, { flag: 'wx', mode: Number(old.mode) & 0o666 });
    await rename(temporary, target);
  } finally {
    await rm(temporary, { force: true });
  }
}
