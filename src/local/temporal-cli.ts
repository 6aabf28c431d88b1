import { access, constants, mkdir, readdir, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { ToolwrightError } from '../domain/errors.ts';

const PROGRAM = process.platform === 'win32' ? 'temporal.exe' : 'temporal';

/** The Temporal CLI: from `TEMPORAL_CLI_PATH`, else from PATH, else as downloaded by Temporal's SDK. */
export async function findTemporalCli(env = process.env, download = downloadWithSdk): Promise<string> {
  if (env.TEMPORAL_CLI_PATH) {
    const path = resolve(env.TEMPORAL_CLI_PATH);
    if (await isProgram(path)) return path;
    throw new ToolwrightError(
      'unavailable',
      `TEMPORAL_CLI_PATH names ${path}, which is not a program; point it at the \`temporal\` executable or unset it.`,
    );
  }
  for (const folder of env.PATH?.split(delimiter).filter(Boolean) ?? []) {
    if (await isProgram(resolve(folder, PROGRAM))) return resolve(folder, PROGRAM);
  }
  return download().catch((cause: unknown) => {
    throw new ToolwrightError(
      'unavailable',
      'The Temporal CLI is not on PATH and could not be downloaded; install it (https://docs.temporal.io/cli), ' +
        'name it in TEMPORAL_CLI_PATH, or set TEMPORAL_ADDRESS to a running server.',
      { cause },
    );
  });
}

async function isProgram(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false;
  }
}

/** The SDK downloads only as part of starting a server, so the first use starts one and stops it again. */
async function downloadWithSdk(): Promise<string> {
  const downloadDir = join(homedir(), '.cache', 'toolwright');
  await mkdir(downloadDir, { recursive: true });
  const downloaded = async (): Promise<string | undefined> =>
    (await readdir(downloadDir)).findLast((name) => name.startsWith('temporal-') && !name.endsWith('.downloading'));
  if ((await downloaded()) === undefined) {
    const { TestWorkflowEnvironment } = await import('@temporalio/testing');
    const server = { executable: { type: 'cached-download', downloadDir }, startupTimeout: '60s' } as const;
    await (await TestWorkflowEnvironment.createLocal({ server })).teardown();
  }
  const name = await downloaded();
  if (name === undefined) throw new Error(`The SDK left no CLI in ${downloadDir}.`);
  return join(downloadDir, name);
}
