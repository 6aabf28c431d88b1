import { LRUCache } from 'lru-cache';
import type { Secrets } from '../domain/secrets.ts';
import { Catalog } from '../catalog/catalog.ts';
import type { ResolvedConfig } from '../catalog/config.ts';
import { Registry } from '../catalog/registry.ts';
import { ToolwrightError } from '../domain/errors.ts';
import type { RunEvent } from '../domain/events.ts';
import type { RunRef } from '../domain/run.ts';
import { createSandbox } from '../sandbox/sandbox.ts';
import type { Sandbox } from '../sandbox/types.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { ActiveRun, type Delivery } from './active-run.ts';
import { Transcripts } from './agent/transcripts.ts';
import { Limiter } from './call/limiter.ts';
import { finishedKey } from './close-run.ts';
import { Outbox } from './outbox.ts';
import { Parking } from './program/parking.ts';

export interface RuntimeOptions {
  config: ResolvedConfig;
  store: Store;
  /** The task queue that only this worker polls. */
  ownQueue: string;
  /** Whether the namespace has our search attributes. */
  indexed: boolean;
  secrets: Secrets;
  /** For trouble that belongs to no run. */
  warn: (message: string) => void;
}

/** Hears each event once, on the worker that first recorded it. Must not throw. */
export type Listener = (event: RunEvent, run: RunRecord) => void;

const CACHED_RUNS = 5000;

/** All that one worker's activities share. */
export class Runtime {
  readonly config: ResolvedConfig;
  readonly store: Store;
  readonly indexed: boolean;
  readonly secrets: Secrets;
  readonly warn: RuntimeOptions['warn'];
  readonly registry: Registry;
  readonly catalog: Catalog;
  readonly sandbox: Sandbox;
  readonly parking: Parking;
  readonly transcripts: Transcripts;
  readonly limiter: Limiter;
  readonly outbox: Outbox;
  readonly listeners: Listener[] = [];
  readonly #draining = new AbortController();
  readonly #records = new LRUCache<string, RunRecord>({ max: CACHED_RUNS });

  constructor({ config, store, ownQueue, indexed, secrets, warn }: RuntimeOptions) {
    this.config = config;
    this.store = store;
    this.indexed = indexed;
    this.secrets = secrets;
    this.warn = (message) => warn(secrets.hide(message));
    this.registry = new Registry(store, config.authoring);
    this.catalog = new Catalog(config, this.registry);
    this.sandbox = createSandbox({ ...config.sandbox, resolveDir: config.root });
    this.parking = new Parking(ownQueue, config.worker.parkedPrograms);
    this.transcripts = new Transcripts(store.blobs);
    this.limiter = new Limiter(store.slots, this.draining);
    this.outbox = new Outbox(store.events, config.onEvent, this.warn);
  }

  /** Aborts when the worker begins to stop. */
  get draining(): AbortSignal {
    return this.#draining.signal;
  }

  async activeRun(ref: RunRef, delivery: Delivery): Promise<ActiveRun> {
    let record = this.#records.get(delivery.workflowRun);
    if (!record) {
      record = await this.#load(ref, delivery);
      this.#records.set(delivery.workflowRun, record);
    }
    return new ActiveRun(this, record, ref, delivery);
  }

  /** Programs stop at their next pause, and nothing more is parked here. */
  drain(): void {
    this.#draining.abort();
    this.parking.close();
  }

  async close(): Promise<void> {
    this.drain();
    await Promise.all([this.outbox.close(), this.catalog.close(), this.sandbox.close()]);
  }

  async #load({ runId, execution }: RunRef, delivery: Delivery): Promise<RunRecord> {
    const { runs, events, label } = this.store;
    const stored = await runs.byExecution(execution);
    if (!stored) {
      throw new ToolwrightError(
        'unavailable',
        `Run ${runId} is not in this worker's store (${label}). All workers and clients of a task queue need the same store.`,
      );
    }
    // Work for a finished run, from a workflow run other than the one that finished it, means a reset.
    if (stored.finishedAt !== undefined && !(await events.has(execution, finishedKey(delivery)))) {
      await runs.reopen(execution);
    }
    return stored;
  }
}
