import { lstat, mkdir, rm, writeFile } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import { wrongUsage } from './input.ts';

export async function makeOutFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw wrongUsage(`--out needs a folder, and ${folder} cannot be one (${messageOf(error)}).`);
  });
}

/** A model chose `path`, so neither it nor a link that is already in `folder` may lead outside. */
export async function saveInside(folder: string, path: string, data: Uint8Array | string): Promise<void> {
  const refused = (why: string): Error => new ToolwrightError('not_allowed', `${path} was not saved: ${why}.`);
  const inside = relative(folder, resolve(folder, path));
  const parts = inside.split(sep);
  if (inside === '' || parts[0] === '..' || isAbsolute(inside)) throw refused(`it lies outside ${folder}`);

  let parent = folder;
  for (const part of parts.slice(0, -1)) {
    parent = join(parent, part);
    const found = await lstat(parent).catch(() => undefined);
    if (found === undefined) await mkdir(parent);
    else if (!found.isDirectory()) throw refused(`${parent} is a link or a file, not a folder`);
  }
  // Replaces a link itself, where writing in place would change what it points to.
  await rm(join(folder, inside), { force: true });
  await writeFile(join(folder, inside), data, { flag: 'wx' });
}
