import { runFilePath } from '../builtins/path.ts';
import { ToolError } from '../domain/errors.ts';
import { clip } from '../domain/text.ts';
import type { Store } from '../store/store.ts';
import type { RunFiles } from '../tools/tool.ts';

const MAX_LISTING_CHARS = 500;

export function runFiles({ files, blobs }: Pick<Store, 'files' | 'blobs'>, execution: string): RunFiles {
  return {
    async list() {
      return (await files.list(execution)).map(({ path, bytes }) => ({ path, bytes }));
    },

    async read(given) {
      const path = runFilePath(given);
      const all = await files.list(execution);
      const file = all.find((each) => each.path === path);
      if (file) return blobs.get(file.hash);
      const others = clip(all.map((each) => each.path).join(', '), MAX_LISTING_CHARS);
      throw new ToolError(`This run has no file "${path}". ${others ? `It has: ${others}.` : 'It has no files.'}`, {
        code: 'not_found',
      });
    },

    async write(given, data) {
      const file = { path: runFilePath(given), bytes: data.byteLength };
      await files.put(execution, { ...file, hash: await blobs.put(data, execution), written: true });
      return file;
    },
  };
}

/** Gives `heir` the files of an earlier run, but for those that it has itself, and all that its handles name. */
export async function inheritFiles(
  { files, blobs }: Pick<Store, 'files' | 'blobs'>,
  earlier: string,
  heir: string,
  marks: { written?: false } = {},
): Promise<void> {
  await blobs.inherit(earlier, heir);
  const own = new Set((await files.list(heir)).map(({ path }) => path));
  for (const file of await files.list(earlier)) if (!own.has(file.path)) await files.put(heir, { ...file, ...marks });
}

/** Reads through to `files`, and keeps what is written in memory. */
export function overlayOn(files: RunFiles): RunFiles {
  const written = new Map<string, Uint8Array>();
  return {
    async list() {
      const own = [...written].map(([path, data]) => ({ path, bytes: data.byteLength }));
      const others = (await files.list()).filter(({ path }) => !written.has(path));
      return [...others, ...own].sort((a, b) => (a.path < b.path ? -1 : 1));
    },
    read: async (path) => written.get(runFilePath(path)) ?? files.read(path),
    async write(given, data) {
      const path = runFilePath(given);
      written.set(path, new Uint8Array(data));
      return { path, bytes: data.byteLength };
    },
  };
}
