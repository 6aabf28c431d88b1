// Builds dist/: the library, the sandbox's bundles, the inbox and the workflow bundle.
import { execFile } from 'node:child_process';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';

const root = join(import.meta.dirname, '..');

/** Checking types is left to `npm run typecheck`, so that a first start does not wait for it. */
async function compile(): Promise<void> {
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  await promisify(execFile)(process.execPath, [tsc, '--noCheck'], { cwd: root }).catch((error: { stdout: string }) => {
    console.error(error.stdout);
    process.exitCode = 1;
  });
}

/** Built here, because bundling when a worker starts would cost it two seconds. */
async function bundleWorkflows(): Promise<void> {
  const workflowsPath = join(root, 'dist/workflows/index.js');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  await writeFile(join(root, 'dist/workflow-bundle.js'), code);
}

async function bundleInbox(): Promise<void> {
  const inbox = join(root, 'src/inbox');
  const common = { absWorkingDir: inbox, outdir: join(root, 'dist/inbox'), bundle: true, minify: true };
  const banner = { js: `/* Includes Preact.\n${await readFile(join(root, 'node_modules/preact/LICENSE'), 'utf8')}*/` };
  await build({ ...common, format: 'esm', entryPoints: ['main.tsx'], banner });
  await build({ ...common, format: 'esm', entryPoints: ['sign-in.ts', 'style.css'] });
}

await rm(join(root, 'dist'), { recursive: true, force: true });
await compile();
await Promise.all([bundleWorkflows(), bundleInbox()]);
