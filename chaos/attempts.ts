/** Each time that a write tool's `run` began, noted by the worker, because the service hears only of what is sent. */
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Attempt {
  op: string;
  pid: number;
  beganAt: number;
}

const FILE = 'attempts.jsonl';

/** In a worker. */
export function noteAttempt(attempt: Attempt): void {
  appendFileSync(FILE, `${JSON.stringify(attempt)}\n`);
}

export function attemptsIn(folder: string): Attempt[] {
  const file = join(folder, FILE);
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line) as Attempt);
}
