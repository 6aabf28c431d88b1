import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

/** The live processes whose command line mentions `text`. */
export function processesMentioning(text: string) {
  return execFileSync('ps', ['-A', '-ww', '-o', 'pid=,args='], { encoding: 'utf8', maxBuffer: Infinity })
    .split('\n')
    .filter((line) => line.includes(text))
    .map((line) => ({ pid: parseInt(line), command: line }));
}

/** Polls until `probe` gives something truthy. The test's own timeout bounds it. */
export async function eventually<T>(probe: () => T | Promise<T>) {
  for (const deadline = Date.now() + 100_000; Date.now() < deadline; await sleep(100)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Never came true: ${probe.toString()}`);
}
