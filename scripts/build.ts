// Builds dist/: the library, the sandbox's bundles and the workflow bundle.
import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

const root = join(import.meta.dirname, '..');

/** Checking types is left to `npm run typecheck`, so that a first start does not wait for it. */
async function compile(): Promise<void> {
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  await promisify(execFile)(process.execPath, [tsc, '--noCheck'], { cwd: root }).catch((error: { stdout: string }) => {
    console.error(error.stdout);
    process.exitCode = 1;
  });
}

await rm(join(root, 'dist'), { recursive: true, force: true });
await compile();
