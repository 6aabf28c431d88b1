/**
 * Node loads the test files, outside jest's sandbox. The sandbox would load Temporal's SDK and all of src/ again for
 * each file, and it reaches every global through a proxy, which is slow.
 *
 * So src/ and node_modules are loaded once in each of jest's processes, as in a user's. The modules of the tests are
 * loaded afresh for each file, so they may keep state and add hooks.
 */
import { registerHooks } from 'node:module';
import { pathToFileURL } from 'node:url';
import { runInNewContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';
import './workflow-threads.js';

const TEST_FOLDERS = ['test', 'conformance'].map((name) => new URL(`../../../${name}/`, import.meta.url).href);
const SOURCE = new URL('../../../src/', import.meta.url).href;
const SANDBOXES = new URL('sandboxes.js', import.meta.url).href;
const GLOBALS = new URL('globals.js', import.meta.url).href;
/** `expect` stays in the sandbox, and must know Node's `Error`, `String` and the like when it sees them. */
const CLASSES = runInNewContext('Object.getOwnPropertyNames(globalThis)').filter((name) =>
  /^[A-Z][a-z]\w+$/.test(name),
);

registerHooks({
  resolve(specifier, context, next) {
    const { parentURL = '' } = context;
    if (parentURL.startsWith(SOURCE) && specifier.endsWith('/sandbox/sandbox.ts')) return next(SANDBOXES, context);
    const file = /\?test-file=\d+$/.exec(parentURL)?.[0];
    if (!file) return next(specifier, context);
    const found = next(specifier === '@jest/globals' ? GLOBALS : specifier, context);
    return TEST_FOLDERS.some((folder) => found.url.startsWith(folder)) ? { ...found, url: found.url + file } : found;
  },
});

let files = 0;

export default class NodesOwnEnvironment extends TestEnvironment {
  #restore;

  constructor(config, { console, testPath }) {
    super(config);
    for (const name of CLASSES) if (typeof globalThis[name] === 'function') this.global[name] = globalThis[name];
    this.global.loadTestFile = (jestGlobals) => {
      this.#restore = saveProcess();
      Object.assign(globalThis, { console, jestGlobals });
      return import(`${pathToFileURL(testPath).href}?test-file=${++files}`);
    };
  }

  async teardown() {
    this.#restore?.();
    await super.teardown();
  }
}

/** Gives a function that undoes what a file has left behind for the next. */
function saveProcess() {
  const { console, fetch } = globalThis;
  const { env } = process;
  const variables = { ...env };
  return () => {
    Object.assign(globalThis, { console, fetch });
    for (const name of Object.keys(env)) if (!(name in variables)) delete env[name];
    process.env = Object.assign(env, variables);
  };
}
