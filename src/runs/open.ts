/** The first activity of every run: it checks the input, records the run and says what there is to do. */
import { beginTranscript } from '../agent/begin.ts';
import { runFilePath } from '../builtins/path.ts';
import type { Degradation } from '../domain/confidence.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { isRecord } from '../domain/json.ts';
import { DEFAULT_SCOPE, failedRun, RUN_VERSION, type RunKind, type RunRef } from '../domain/run.ts';
import type { Envelope, Job, Opened, RunRules, Start, Unopened } from '../domain/start.ts';
import { encodeValue } from '../domain/wire.ts';
import type { StoredRun } from '../store/runs.ts';
import { describeOutage } from '../tools/catalog.ts';
import type { ActiveRun, Delivery } from './active-run.ts';
import { joinLineage } from './lineage.ts';
import type { Runtime } from './runtime.ts';
import { parseStart, recordOf } from './start.ts';

/** One worker on the wrong store should not fail runs that the others can take. */
const DELIVERIES_TO_FIND_THE_STORE = 5;

export async function openRun(
  runtime: Runtime,
  ref: RunRef,
  delivery: Delivery,
  kind: RunKind,
  input: unknown,
): Promise<Opened | Unopened> {
  const { store } = runtime;
  const { store: clientStore, stored, configFile, ...given }: Envelope = isRecord(input) ? input : {};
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
  await store.runs.open({ ...record, ...(typeof configFile === 'string' && { configFile }) }, runtime.outbox.isWanted);
  const continueFrom = start.kind === 'agent' ? start.continueFrom : undefined;
  const parent =
    continueFrom === undefined ? undefined : await refusing(() => joinLineage(runtime, record, continueFrom));
  const run = await runtime.activeRun(ref, delivery);
  await run.emit({ type: 'run.started', kind, title: run.record.title }, 'started');
  await noteUnknownTools(run);
  const job =
    start.kind === 'refused'
      ? start
      : parent?.kind === 'refused'
        ? parent
        : await refusing(() => jobOf(run, start, parent));
  return { rules: rulesOf(run), job, degradations: job.kind === 'agent' ? await outages(run) : [] };
}

/** Turns what is wrong with the input into the run's result. Other errors are outages, which Temporal retries. */
async function refusing<T>(work: () => Promise<T>): Promise<T | Extract<Job, { kind: 'refused' }>> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ToolwrightError) return { kind: 'refused', error: error.toFailure() };
    throw error;
  }
}

async function jobOf(run: ActiveRun, start: Start, parent: StoredRun | undefined): Promise<Job> {
  for (const file of start.files) {
    await run.store.blobs.share(file.hash, run.execution);
    await run.store.files.put(run.execution, { ...file, path: runFilePath(file.path), written: false });
  }
  switch (start.kind) {
    case 'agent':
      return { kind: 'agent', head: await beginTranscript(run, start, parent) };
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
      const { kind, scope: _scope, context: _context, tools: _tools, files: _files, ...request } = start;
      return { kind, request: await run.packValue(request) };
    }
  }
}

function rulesOf({ runtime: { config, indexed }, record }: ActiveRun): RunRules {
  return {
    version: record.version > 1 ? record.version : undefined,
    approvalTimeoutMs: config.approvals.timeout,
    heartbeatTimeoutMs: config.worker.heartbeatTimeout,
    historyEvents: config.worker.historyEvents,
    models: config.models.map(({ name }) => name),
    budget: config.agent.budget,
    indexed: indexed ? { scope: record.scope } : undefined,
  };
}

/** Not an error, because a listed tool may be made later, or its server come back. */
async function noteUnknownTools(run: ActiveRun): Promise<void> {
  const unknown = await run.runtime.catalog.unknownAmong(run.view, run.toolLists().flat());
  if (unknown !== undefined) await run.emit({ type: 'notice', message: unknown }, 'unknown-tools');
}

/** An agent that lacks some of its tools may answer worse without knowing it. */
async function outages(run: ActiveRun): Promise<Degradation[]> {
  const reasons = (await run.tools()).down.map(describeOutage);
  for (const [index, message] of reasons.entries()) await run.emit({ type: 'notice', message }, `outage:${index}`);
  return reasons.map((reason) => ({ confidence: 'medium', reason }));
}
