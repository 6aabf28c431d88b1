import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const TSC = fileURLToPath(new URL('../../node_modules/typescript/bin/tsc', import.meta.url));

/** What the TypeScript compiler, in strict mode, finds wrong with a script. */
export async function typeErrors(source: string): Promise<{ line: number; message: string }[]> {
  const cwd = await mkdtemp(join(tmpdir(), 'toolwright-tsc-'));
  try {
    await writeFile(join(cwd, 'script.ts'), source);
    const args = [TSC, '--noEmit', '--strict', '--lib', 'es2022', '--pretty', 'false', 'script.ts'];
    return await new Promise((resolve, reject) => {
      execFile(process.execPath, args, { cwd }, (failure, stdout) => {
        const errors = [...stdout.matchAll(/^script\.ts\((\d+),\d+\): (.*)$/gm)];
        if (failure && errors.length === 0) reject(new Error(`${failure.message}\n${stdout}`));
        else resolve(errors.map(([, line, message]) => ({ line: Number(line), message: message! })));
      });
    });
  } finally {
    await rm(cwd, { recursive: true });
  }
}
