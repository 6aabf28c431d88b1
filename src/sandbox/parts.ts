// The parts of a bundle that hold no text of a program. Ours and the vetted libraries' are made by the build, with the
// options here, so that those packages need no install.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { BuildOptions } from 'esbuild';

/** Found from both src/ and dist/. */
export const PARTS = join(import.meta.dirname, '../../dist/sandbox/parts');

/**
 * With `async` rewritten to generators, every promise comes from the guest's own `Promise`, which is how it sees
 * unhandled rejections exactly. The engine's report of them depends on when garbage is collected.
 */
export const GUEST_SYNTAX = {
  target: 'es2024',
  supported: { 'async-await': false, 'async-generator': false, 'for-await': false, 'dynamic-import': false },
} satisfies BuildOptions;

export const LIBRARY_BUILD = {
  bundle: true,
  // It has no Node built-ins, so a package that needs one fails to build.
  platform: 'browser',
  format: 'cjs',
  alias: { hysnappy: join(PARTS, 'snappy.cjs') },
  minifyWhitespace: true,
  // Otherwise the code would hold the paths of this machine.
  minifyIdentifiers: true,
  define: { global: 'globalThis', 'process.env.NODE_ENV': '"production"' },
  logLevel: 'silent',
  tsconfigRaw: {},
  ...GUEST_SYNTAX,
} satisfies BuildOptions;

/** Models guess between default and named imports, so both work. */
export function libraryEntry(specifier: string): string {
  const from = JSON.stringify(specifier);
  return `export * from ${from}; import * as all from ${from}; export default all.default ?? all;`;
}

export function builtPart(path: string): Promise<string> {
  return readFile(join(PARTS, `${path}.cjs`), 'utf8');
}
