// The sandbox alone, beside other code-mode runtimes.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { row, type Row } from './measure.ts';
import type { Medians } from './peers/measure.ts';

const PEERS = join(import.meta.dirname, 'peers');
const exec = promisify(execFile);

export async function benchSandbox(): Promise<Row[]> {
  if (!existsSync(join(PEERS, 'node_modules'))) await exec('npm', ['ci', '--ignore-scripts'], { cwd: PEERS });
  // In a process of its own, because one peer loads isolated-vm in its caller's, which needs this flag.
  const { stdout } = await exec(process.execPath, ['--no-node-snapshot', join(PEERS, 'measure.ts')]);
  return (JSON.parse(stdout) as Medians[]).map(({ work, target, ours, peers }) => {
    const fastest = peers.reduce((best, peer) => (peer.ms < best.ms ? peer : best));
    return row({ work: `Sandbox alone: ${work}`, against: fastest.name, ours, theirs: fastest.ms, target });
  });
}
