// Bundles our own files and the permitted packages into scripts. No text of a program ever comes here.
import { extname, join } from 'node:path';
import { build, type BuildOptions, type Platform } from 'esbuild';

/**
 * With `async` rewritten to generators, every promise comes from the guest's own `Promise`, which is how it sees
 * unhandled rejections exactly. The engine's report of them depends on when garbage is collected.
 */
export const GUEST_SYNTAX = {
  target: 'es2024',
  supported: { 'async-await': false, 'async-generator': false, 'for-await': false, 'dynamic-import': false },
} satisfies BuildOptions;

export const OWN_DIR = import.meta.dirname;

/** A file of this folder: TypeScript in a checkout, JavaScript in the built package. */
export function ownFile(name: string): string {
  return join(OWN_DIR, name + extname(import.meta.filename));
}

/** What surrounds CommonJS code to make it a part, which the guest runs when it is first required. */
export function definition(name: string): { banner: string; footer: string } {
  return { banner: `define(${JSON.stringify(name)}, function (module, exports, require) {`, footer: '});' };
}

async function bundle(options: BuildOptions): Promise<string> {
  const { outputFiles } = await build({
    bundle: true,
    minifyWhitespace: true,
    logLevel: 'silent',
    tsconfigRaw: {},
    ...options,
    write: false,
  });
  return outputFiles.map(({ text }) => text).join('');
}

export function bundleHost(): Promise<string> {
  return bundle({ entryPoints: [ownFile('host/main')], platform: 'node', format: 'cjs' });
}

export function bundleRuntime(): Promise<string> {
  // Strict, so that no stack trace or `caller` hands a program one of the runtime's functions.
  return bundle({
    entryPoints: [ownFile('guest/main')],
    format: 'iife',
    banner: { js: '"use strict";' },
    ...GUEST_SYNTAX,
  });
}

/** The browser platform has no Node built-ins, so a package that needs one fails here. */
export function bundleLibrary(name: string, specifier: string, resolveDir: string): Promise<string> {
  return bundlePart(name, specifier, resolveDir, 'browser');
}

/** Not for the browser, where a polyfill would count on the very globals that it has to supply. */
export function bundleWebGlobals(name: string, file: string): Promise<string> {
  return bundlePart(name, ownFile(`guest/web/${file}`), OWN_DIR, 'neutral');
}

function bundlePart(name: string, specifier: string, resolveDir: string, platform: Platform): Promise<string> {
  const from = JSON.stringify(specifier);
  const { banner, footer } = definition(name);
  return bundle({
    // Models guess between default and named imports, so both work.
    stdin: {
      contents: `export * from ${from}; import * as all from ${from}; export default all.default ?? all;`,
      resolveDir,
    },
    platform,
    alias: { hysnappy: ownFile('guest/snappy') },
    // Otherwise the code would hold the paths of this machine.
    minifyIdentifiers: true,
    format: 'cjs',
    define: { global: 'globalThis', 'process.env.NODE_ENV': '"production"' },
    banner: { js: banner },
    footer: { js: footer },
    ...GUEST_SYNTAX,
  });
}
