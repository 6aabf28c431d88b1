/** What one command uses: config, client, server and worker. Each is made on first use and closed at the end. */
import { once } from 'node:events';
import type { Config } from '../catalog/config.ts';
import type { Client } from '../client.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { findConfig } from '../local/config-file.ts';
import { joinServer, leaseServer, type Lease, type LeaseOptions } from '../local/lease.ts';
import { settingsFrom, type Settings } from '../local/settings.ts';
import type { Worker, WorkerOptions } from '../worker.ts';
import { watchInterrupts } from './interrupt.ts';
import { note, print, printJson } from './output.ts';
import { commandLine, type Flags } from './shell.ts';

export interface GlobalOptions {
  json?: boolean;
  config?: string;
}

/** How often a command that relies on `dev` checks that it is still there. */
const STANDBY_MS = 2000;
/** A drain that takes longer than this is explained. */
const QUIET_DRAIN_MS = 2000;

export class Session {
  readonly json: boolean;
  readonly settings: Settings;
  /** Whether stdout has had its one value. */
  answered = false;
  readonly #options: GlobalOptions;
  readonly #broken = Promise.withResolvers<never>();
  #interrupted?: AbortSignal;
  #config?: Promise<Config>;
  #client?: Promise<Client>;
  #bareClient?: Promise<Client>;
  #lease?: Promise<Lease>;
  #worker?: Promise<Worker>;
  #running?: Promise<void>;
  #standby?: NodeJS.Timeout;

  /** `given` replaces what the config file and the environment would say. */
  constructor(options: GlobalOptions, given: Partial<Settings> & { config?: Config } = {}) {
    this.json = options.json ?? false;
    this.settings = settingsFrom(process.env, given);
    this.#options = options;
    this.#config = given.config && Promise.resolve(given.config);
    this.#broken.promise.catch(() => undefined);
  }

  /** Aborts on Ctrl-C or SIGTERM, with the exit code as its reason. Until this is read, they simply end the process. */
  get interrupted(): AbortSignal {
    return (this.#interrupted ??= watchInterrupts());
  }

  /** Prints the command's one answer: `value` with `--json`, otherwise `text`. */
  answer(value: unknown, text: string): void {
    this.answered = true;
    if (this.json) printJson(value);
    else if (text !== '') print(text);
  }

  /** A command to paste, which reaches the same config as this one. */
  command(name: string, ...words: (string | Flags)[]): string {
    const operands = words.filter((word) => typeof word === 'string');
    return commandLine(name, operands, {
      ...words.find((word) => typeof word === 'object'),
      config: this.#options.config,
    });
  }

  /** The file that the config comes from, if there is one. */
  configFile(): string | undefined {
    return findConfig(process.cwd(), this.#options.config);
  }

  config(): Promise<Config> {
    return (this.#config ??= import('../catalog/load-config.ts').then(({ loadConfig }) =>
      loadConfig({ file: this.#options.config, cwd: process.cwd() }),
    ));
  }

  /** Reading through it starts no server. */
  client(): Promise<Client> {
    return (this.#client ??= this.#open(this.config()));
  }

  /** For runs and questions. It loads only a config that was named, so a broken one cannot block an answer. */
  bareClient(): Promise<Client> {
    if (this.#options.config !== undefined) return this.client();
    return this.#client ?? (this.#bareClient ??= this.#open());
  }

  async #open(loading?: Promise<Config>): Promise<Client> {
    const [{ createClient }, config] = await Promise.all([import('../client.ts'), loading]);
    return createClient({ config, ...this.settings });
  }

  /** This command's lease on the embedded server. There is none with `TEMPORAL_ADDRESS`. */
  async lease(options: Omit<LeaseOptions, 'home'> = {}): Promise<Lease | undefined> {
    const { address, home, namespace } = this.settings;
    if (address !== undefined) return undefined;
    return (this.#lease ??= leaseServer({ home, namespace, ...options }).then((lease) => {
      const stopped = 'The embedded Temporal server stopped; nothing is lost, so run the command again.';
      void lease.ended.then(() => this.#broken.reject(new ToolwrightError('unavailable', stopped)));
      return lease;
    }));
  }

  /** Whether runs go on after this command: a `dev` or `worker` process serves them, or should. */
  async isServed(): Promise<boolean> {
    return (await this.lease())?.served.includes(this.settings.taskQueue) ?? true;
  }

  /** Makes sure that runs advance while this command lasts, with a worker of its own if need be. */
  async ensureWorker(): Promise<void> {
    const { address, home, taskQueue } = this.settings;
    if (address !== undefined) return;
    const isServedNow = async (): Promise<boolean> => {
      const lease = await joinServer({ home });
      await lease?.release();
      return lease?.served.includes(taskQueue) ?? false;
    };
    if (!(await isServedNow())) return this.startWorker();
    await this.lease();
    const takeOver = async (): Promise<unknown> => (await isServedNow()) || (this.#standby && this.startWorker());
    this.#standby ??= setInterval(() => void takeOver().catch(this.#broken.reject), STANDBY_MS);
  }

  /** This process's worker, which takes no task before `startWorker`. Only the first call's options count. */
  worker(options: WorkerOptions = {}): Promise<Worker> {
    // The server starts while the modules load.
    return (this.#worker ??= Promise.all([this.lease(), import('../worker.ts'), this.config()]).then(
      ([, { createWorker }, config]) => createWorker({ config, ...this.settings, ...options }),
    ));
  }

  /** Runs a worker in this process until the session closes. */
  async startWorker(): Promise<void> {
    clearInterval(this.#standby);
    const worker = await this.worker();
    // From here a signal must not end the process outright, because a write may be in flight.
    this.#interrupted ??= watchInterrupts();
    this.#running ??= worker.run().catch(this.#broken.reject);
  }

  /** `work`, unless this session's server or worker dies first. */
  guard<T>(work: Promise<T>): Promise<T> {
    return Promise.race([work, this.#broken.promise]);
  }

  async untilInterrupted(): Promise<void> {
    if (!this.interrupted.aborted) await this.guard(once(this.interrupted, 'abort'));
  }

  /** Lets calls in flight finish, so that stopping never leaves a write's outcome open. */
  async close(): Promise<void> {
    clearInterval(this.#standby);
    this.#standby = undefined;
    const worker = await this.#worker?.catch(() => undefined);
    if (worker) {
      const explain = setTimeout(note, QUIET_DRAIN_MS, 'Letting the calls in flight finish; Ctrl-C stops at once.');
      await worker.shutdown();
      await this.#running;
      clearTimeout(explain);
    }
    for (const client of [this.#client, this.#bareClient]) await (await client?.catch(() => undefined))?.close();
    await (await this.#lease?.catch(() => undefined))?.release();
  }
}
