import { LRUCache } from 'lru-cache';
import { Transcripts } from '../agent/transcripts.ts';
import type { Retester } from '../calls/dependencies.ts';
import { strandForgotten } from '../calls/ledger.ts';
import { Limiter } from '../calls/limiter.ts';
import type { ResolvedConfig } from '../config/config.ts';
import type { Heard } from '../domain/approval.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { DELIVERED_EVENTS, type EventBody, type RunEvent } from '../domain/events.ts';
import type { RunRef } from '../domain/run.ts';
import type { Secrets } from '../domain/secrets.ts';
import { Parking } from '../programs/parking.ts';
import { createSandbox } from '../sandbox/sandbox.ts';
import type { Sandbox } from '../sandbox/types.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { Catalog } from '../tools/catalog.ts';
import { Registry } from '../tools/registry.ts';
import { ActiveRun, type Delivery, type WorkflowRun } from './active-run.ts';
import { finishedKey } from './close.ts';
import { Outbox } from './outbox.ts';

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
  /** When Temporal took a signal, which may be long before a worker saw it. */
  timeOfSignal: (runId: string, heard: Heard) => Promise<number | undefined>;
  configFile?: string;
  /** Without it, a made tool keeps the versions that it is known to pass with. */
  retest?: Retester;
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
  readonly timeOfSignal: RuntimeOptions['timeOfSignal'];
  readonly retest: RuntimeOptions['retest'];
  readonly registry: Registry;
  readonly catalog: Catalog;
  readonly sandbox: Sandbox;
  readonly parking: Parking;
  readonly transcripts: Transcripts;
  readonly limiter: Limiter;
  readonly outbox: Outbox;
  readonly listeners: Listener[] = [];
  readonly #draining = new AbortController();
  readonly #workflowRuns = new LRUCache<string, WorkflowRun>({ max: CACHED_RUNS });

  constructor({ config, store, ownQueue, indexed, secrets, warn, timeOfSignal, configFile, retest }: RuntimeOptions) {
    this.timeOfSignal = timeOfSignal;
    this.config = config;
    this.store = store;
    this.indexed = indexed;
    this.secrets = secrets;
    this.warn = (message) => warn(secrets.hide(message));
    this.retest = retest;
    this.registry = new Registry(store, config.authoring);
    this.catalog = new Catalog(config, this.registry);
    this.sandbox = createSandbox({ ...config.sandbox, resolveDir: config.root });
    this.parking = new Parking(ownQueue, config.worker.parkedPrograms);
    this.transcripts = new Transcripts(store.blobs);
    this.limiter = new Limiter(store.slots, this.draining);
    this.outbox = new Outbox(store.events, config.onEvent, this.warn, configFile);
  }

  /** Aborts when the worker begins to stop. */
  get draining(): AbortSignal {
    return this.#draining.signal;
  }

  async activeRun(ref: RunRef, delivery: Delivery): Promise<ActiveRun> {
    const { ledger, lineages } = this.store;
    let known = this.#workflowRuns.get(delivery.workflowRun);
    if (!known) this.#workflowRuns.set(delivery.workflowRun, (known = await this.#load(ref, delivery)));
    const { step = Infinity, consumed = [] } = ref;
    if (step < known.firstStep) {
      await strandForgotten(ledger, ref.execution, known.epoch, step);
      known.firstStep = Math.min(known.firstStep, step);
    }
    await lineages.consume(known.record, consumed);
    return new ActiveRun(this, known, ref, delivery);
  }

  /** Adds to a run's timeline, once for each `key`. */
  async emit(run: RunRecord, body: EventBody, key: string): Promise<void> {
    const deliver = this.outbox.isWanted && DELIVERED_EVENTS.some((type) => type === body.type);
    const added = await this.store.events.add(run.execution, key, body, deliver);
    if (!added) return;
    if (deliver) this.outbox.wake();
    const event = { id: added.id, runId: run.runId, at: new Date(added.at).toISOString(), ...body };
    for (const listener of this.listeners) listener(event, run);
  }

  /** Programs stop at their next pause, and nothing more is parked here. */
  drain(): void {
    this.#draining.abort();
    this.parking.close();
  }

  async close(): Promise<void> {
    this.drain();
    this.limiter.close();
    await Promise.all([this.outbox.close(), this.catalog.close(), this.sandbox.close()]);
  }

  async #load({ runId, execution }: RunRef, delivery: Delivery): Promise<WorkflowRun> {
    const { runs, events, lineages, label } = this.store;
    const stored = await runs.byExecution(execution);
    if (!stored) {
      throw new ToolwrightError(
        'unavailable',
        `Run ${runId} is not in this worker's store (${label}). All workers and clients of a task queue need the same store.`,
      );
    }
    const { epoch, isLatest } = await lineages.epochOf(execution, delivery.workflowRun);
    // Work for a finished run, from a later workflow run than the one that finished it, means a reset.
    if (stored.finishedAt !== undefined && isLatest && !(await events.has(execution, finishedKey(delivery)))) {
      await runs.reopen(execution);
    }
    return { record: stored, epoch, firstStep: Infinity };
  }
}
