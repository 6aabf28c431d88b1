/** Runs this chaos on another build. In a temporary copy of that package, `toolwright` means that build everywhere. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';

export const ROOT = join(import.meta.dirname, '..');

const PACKAGE = ['package.json', 'bin', 'dist'];

/** `change` may alter the copy first. Prints the figures, and gives them as text with the exit code. */
export async function runOnCopy(
  checkout: string,
  args: string[],
  change: (copy: string) => void = () => {},
): Promise<{ figures: string; code: number }> {
  const missing = [...PACKAGE, 'node_modules'].find((name) => !existsSync(join(checkout, name)));
  if (missing) throw new Error(`${checkout} has no ${missing}. Give a checkout of Toolwright that has been built.`);
  const copy = mkdtempSync(join(tmpdir(), 'chaos-copy-'));
  try {
    for (const name of PACKAGE) cpSync(join(checkout, name), join(copy, name), { recursive: true });
    symlinkSync(resolve(checkout, 'node_modules'), join(copy, 'node_modules'));
    cpSync(join(ROOT, 'chaos'), join(copy, 'chaos'), { recursive: true });
    // Only for starting the servers.
    for (const name of ['src', 'test']) symlinkSync(join(ROOT, name), join(copy, name));
    change(copy);

    const main = join(copy, 'chaos/main.ts');
    const child = spawn(process.execPath, [main, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
    for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => child.kill(signal));
    const [figures] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    process.stdout.write(figures);
    return { figures, code: child.exitCode ?? 1 };
  } finally {
    rmSync(copy, { recursive: true });
  }
}
