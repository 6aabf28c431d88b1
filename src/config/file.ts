import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

export const CONFIG_NAMES = ['toolwright.config.ts', 'toolwright.config.js', 'toolwright.config.mjs'];

/** The path of `file`, or else of the config in `folder`, if it is there. */
export function findConfig(folder: string, file?: string): string | undefined {
  return (file === undefined ? CONFIG_NAMES : [file]).map((name) => resolve(folder, name)).find(existsSync);
}

/** The config in `folder`, or else in the nearest folder above it. */
export function nearestConfig(folder: string): string | undefined {
  return findConfig(folder) ?? (dirname(folder) === folder ? undefined : nearestConfig(dirname(folder)));
}
