// Builds dist/: the library, the sandbox's bundles and the workflow bundle.
import { execFile } from 'node:child_process';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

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

await rm(join(root, 'dist'), { recursive: true, force: true });
await compile();
await bundleWorkflows();
