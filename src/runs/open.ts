/** The first activity of every run: it checks the input, records the run and says what there is to do. */
import { runFilePath } from '../builtins/path.ts';
import type { ResolvedConfig } from '../config/config.ts';
import type { Degradation } from '../domain/confidence.ts';
import { failureOf, ToolwrightError } from '../domain/errors.ts';
import { isRecord } from '../domain/json.ts';
import { NO_MODEL } from '../domain/model.ts';
import { DEFAULT_SCOPE, failedRun, RUN_VERSION, type RunRef } from '../domain/run.ts';
import type { Envelope, Job, Opened, RunRules, Start, StartType, Unopened } from '../domain/start.ts';
import { encodeValue } from '../domain/wire.ts';
import type { StoredRun } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { describeOutage, type Catalog } from '../tools/catalog.ts';
import type { ActiveRun, ActiveRuns, ActivityDelivery } from './active-run.ts';
import { joinLineage, type LineageRecords } from './lineage.ts';
import { parseStart, recordOf } from './start.ts';
import { starterOf } from './starter.ts';

/** One worker on the wrong store should not fail runs that the others can take. */
const DELIVERIES_TO_FIND_THE_STORE = 5;

interface Needs {
  store: LineageRecords & Pick<Store, 'id' | 'secret' | 'label' | 'files' | 'checkpoints'>;
  runs: ActiveRuns;
  catalog: Catalog;
  config: Pick<ResolvedConfig, 'identify' | 'onEvent' | 'approvals' | 'worker' | 'models' | 'agent'>;
  /** A run that named no config begins under this one. */
  configFile?: string;
  /** Whether the namespace has our search attributes. */
  indexed: boolean;
  /** Stores an agent's task, and gives the head of its transcript. */
  beginTranscript(run: ActiveRun, start: Extract<Start, { kind: 'agent' }>, parent?: StoredRun): Promise<string>;
}

export class RunOpener {
  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  async open(ref: RunRef, delivery: ActivityDelivery, kind: StartType, input: unknown): Promise<Opened | Unopened> {
    const { store, config, runs } = this.#needs;
    const { store: clientStore, stored, configFile, starter, ...given }: Envelope = isRecord(input) ? input : {};
    if (clientStore !== undefined && clientStore !== store.id) {
      const error = new ToolwrightError(
        'unavailable',
        `The client that started this run uses another store than the worker (${store.label}). Give both the same TOOLWRIGHT_DATABASE_URL, or the same TOOLWRIGHT_HOME.`,
      );
      if (delivery.attempt < DELIVERIES_TO_FIND_THE_STORE) throw error;
      return { ...failedRun(ref.runId, error.toFailure()), version: RUN_VERSION };
    }

    if (await store.runs.wasPruned(ref.execution)) {
      const message =
        'This run was reset after it had been pruned. Its record of writes is gone, so it could repeat them.';
      return { ...failedRun(ref.runId, { code: 'conflict', message }), version: RUN_VERSION };
    }

    const start = await refusing(async () => {
      if (typeof stored === 'string') return parseStart(kind, await store.blobs.getValue(stored));
      return parseStart(kind, isRecord(input) ? given : input);
    });
    const { runId, execution } = ref;
    const invalid = { kind, scope: DEFAULT_SCOPE, context: {}, settings: {}, title: '(invalid input)' };
    const record =
      start.kind === 'refused' ? { runId, execution, ...invalid, startedAt: Date.now() } : recordOf(start, ref);
    // A seal that was copied from a finished run's history must not fit a new run with that id.
    const startedBy =
      starter && !(await store.runs.hasNamesake(ref)) ? starterOf(store.secret, record, starter) : undefined;
    await store.runs.open(
      { ...record, startedBy, ...(typeof configFile === 'string' && { configFile }) },
      config.onEvent !== undefined,
    );
    const isCut = start.kind === 'agent' && start.task !== record.title;
    const task = isCut ? await store.blobs.putValue(start.task, execution) : undefined;
    await store.runs.describe(execution, { task, settleRule: config.approvals.settle });
    if (this.#needs.configFile !== undefined) await store.runs.adopt(execution, this.#needs.configFile);
    const continueFrom = start.kind === 'agent' ? start.continueFrom : undefined;
    const parent =
      continueFrom === undefined ? undefined : await refusing(() => joinLineage(store, config, record, continueFrom));
    const run = await runs.get(ref, delivery);
    await run.emit({ type: 'run.started', kind, title: run.record.title }, 'started');
    await this.#noteUnknownTools(run);
    const job =
      start.kind === 'refused'
        ? start
        : parent?.kind === 'refused'
          ? parent
          : await refusing(() => this.#jobOf(run, start, parent));
    if (job.kind !== 'refused') await store.checkpoints.depart(execution, { job });
    return {
      rules: this.#rulesOf(run, start.kind !== 'refused' && start.plan),
      job,
      degradations: job.kind === 'agent' ? await outages(run) : [],
    };
  }

  async #jobOf(run: ActiveRun, start: Start, parent: StoredRun | undefined): Promise<Job> {
    for (const file of start.files) {
      await this.#needs.store.blobs.share(file.hash, run.execution);
      await this.#needs.store.files.put(run.execution, { ...file, path: runFilePath(file.path), written: false });
    }
    switch (start.kind) {
      case 'agent':
        if (this.#needs.config.models.length === 0) throw new ToolwrightError('model_failed', NO_MODEL);
        return { kind: 'agent', head: await this.#needs.beginTranscript(run, start, parent) };
      case 'program':
        return {
          kind: 'program',
          source: await run.packValue(start.code),
          input: await run.pack({ ...encodeValue(start.input ?? {}), lossy: start.lossy }),
        };
      case 'call': {
        const made = (await run.tool(start.tool)).kind === 'made';
        const args = await run.pack({ ...encodeValue(start.args), lossy: start.lossy });
        return { kind: 'call', tool: start.tool, args, made };
      }
      case 'createTool': {
        const { kind, scope: _scope, context: _context, tools: _tools, files: _files, ...rest } = start;
        const { plan: _plan, dryRun: _dryRun, ...request } = rest;
        return { kind, request: await run.packValue(request) };
      }
    }
  }

  #rulesOf({ record }: ActiveRun, plan = false): RunRules {
    const { config, indexed } = this.#needs;
    return {
      version: record.version > 1 ? record.version : undefined,
      approvalTimeoutMs: config.approvals.timeout,
      heartbeatTimeoutMs: config.worker.heartbeatTimeout,
      historyEvents: config.worker.historyEvents,
      models: config.models.map(({ name }) => name),
      budget: config.agent.budget,
      indexed: indexed ? { scope: record.scope } : undefined,
      plans: record.settings.dryRun ? 'dry-run' : plan ? 'ask' : config.approvals.plan ? 'if-needed' : undefined,
    };
  }

  /** Not an error, because a listed tool may be made later, or its server come back. */
  async #noteUnknownTools(run: ActiveRun): Promise<void> {
    const unknown = await this.#needs.catalog.unknownAmong(run.view, run.toolLists().flat());
    if (unknown !== undefined) await run.emit({ type: 'notice', message: unknown }, 'unknown-tools');
  }
}

/** Turns what is wrong with the input into the run's result. Other errors are outages, which Temporal retries. */
function refusing<T>(work: () => Promise<T>): Promise<T | Extract<Job, { kind: 'refused' }>> {
  return work().catch((error: unknown) => ({ kind: 'refused', error: failureOf(error) }));
}

/** An agent that lacks some of its tools may answer worse without knowing it. */
async function outages(run: ActiveRun): Promise<Degradation[]> {
  const reasons = (await run.tools()).down.map(describeOutage);
  for (const [index, message] of reasons.entries()) await run.emit({ type: 'notice', message }, `outage:${index}`);
  return reasons.map((reason) => ({ confidence: 'medium', reason }));
}
