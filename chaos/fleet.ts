/** Real `toolwright worker` processes, each replaced when it ends, as a supervisor would. */
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';

const COMMAND = [
  join(import.meta.dirname, '../bin/toolwright.js'),
  'worker',
  '--config',
  join(import.meta.dirname, 'toolwright.config.ts'),
];
/** One may rightly give up when it starts during an outage, but not this many in a row. */
const MAX_FAILED_STARTS = 30;

export class Fleet {
  /** Those that have said that they are running. */
  readonly ready: ChildProcess[] = [];
  /** How each running worker ended that nobody had killed. */
  readonly crashes: string[] = [];
  kills = 0;
  readonly #all = new Set<ChildProcess>();
  readonly #folder: string;
  readonly #env: NodeJS.ProcessEnv;
  #failedStarts = 0;
  #stopped = false;

  constructor(size: number, folder: string, env: NodeJS.ProcessEnv) {
    this.#folder = folder;
    this.#env = env;
    while (this.#all.size < size) this.#start();
  }

  /** Does nothing unless `pid` is a live worker of this fleet. Says whether it was. */
  async kill(pid: number | undefined): Promise<boolean> {
    const child = [...this.#all].find((each) => each.pid === pid && !each.killed);
    if (!child?.kill('SIGKILL')) return false;
    this.kills++;
    await once(child, 'exit');
    return true;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#all].map(async (child) => child.kill('SIGKILL') && once(child, 'exit')));
  }

  #start(): void {
    const child = spawn(process.execPath, COMMAND, {
      cwd: this.#folder,
      env: this.#env,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.#all.add(child);
    let said = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      if (this.#stopped) return;
      appendFileSync(join(this.#folder, 'workers.log'), `[${new Date().toISOString()} ${child.pid}] ${text}`);
      said = (said + text).slice(-1000);
      if (!said.includes('The worker is running') || this.ready.includes(child) || !this.#all.has(child)) return;
      this.ready.push(child);
      this.#failedStarts = 0;
    });
    child.on('exit', (code, signal) => {
      this.#all.delete(child);
      const at = this.ready.indexOf(child);
      if (at !== -1) this.ready.splice(at, 1);
      const gaveUp = !child.killed && at === -1 && ++this.#failedStarts > MAX_FAILED_STARTS;
      if (gaveUp || (!child.killed && at !== -1))
        this.crashes.push(`${child.pid} ended with ${code ?? signal}: ${said}`);
      if (!this.#stopped && !gaveUp) this.#start();
    });
  }
}
