/**
 * Stops a worker at an exact point, which a signal alone cannot do. A trap is a file in the workers' folder. The worker
 * that renames it holds still until the file is gone, by when it has been frozen.
 */
import { existsSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Point } from './scenario.ts';

/** It may hold SQLite's lock, which whoever set the trap may be waiting for. */
const LONGEST_HOLD_MS = 2000;

/** In a worker. It blocks, so that no timer and no other activity gets a turn. */
export function pass(point: Point, op: string): void {
  const held = `${op}.held.${process.pid}`;
  try {
    renameSync(`${op}.${point}`, held);
  } catch {
    return;
  }
  const nothing = new Int32Array(new SharedArrayBuffer(4));
  for (const until = Date.now() + LONGEST_HOLD_MS; existsSync(held) && Date.now() < until;) {
    Atomics.wait(nothing, 0, 0, 5);
  }
}

export class Trap {
  readonly #folder: string;
  readonly #op: string;

  constructor(folder: string, point: Point, op: string) {
    this.#folder = folder;
    this.#op = op;
    writeFileSync(join(folder, `${op}.${point}`), '');
  }

  /** The pid of the worker that has sprung it. */
  get caught(): number | undefined {
    const pid = this.#files[0]?.split('.')[2];
    return pid === undefined ? undefined : Number(pid);
  }

  remove(): void {
    for (const name of this.#files) rmSync(join(this.#folder, name), { force: true });
  }

  get #files(): string[] {
    return readdirSync(this.#folder).filter((name) => name.startsWith(`${this.#op}.`));
  }
}
