import { attemptCall, FIRST_ATTEMPT } from '../calls/attempt.ts';
import { dependenciesOf } from '../calls/dependencies.ts';
import type { Call } from '../domain/call.ts';
import type { StrategyError } from '../domain/cascade.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Tool } from '../tools/tool.ts';
import type { Answer, Workshop } from './workshop.ts';

/** `path` places its real reads in the run. */
export function openWorkshop(run: ActiveRun, path: string): Workshop {
  const { config, sandbox, store, registry, catalog } = run.runtime;
  let reads = 0;
  return {
    options: config.authoring,
    limits: config.limits,
    hasModel: config.models.length > 0,
    sandbox,
    store,
    registry,
    scope: run.record.scope,
    runId: run.record.runId,
    execution: run.execution,
    signal: run.delivery.signal,
    isConfigured: async (name) => (await catalog.configured(name)) !== undefined,
    hasContext: Object.keys(run.record.context).length > 0,
    caller: () => run.caller(),
    tool: (name, version) => run.tool(name, version),
    dependencies: (name, version) => dependenciesOf(run, name, version),
    read: (tool, args) => readOnce(run, tool, args, `${path}/${++reads}`),
  };
}

/** Takes the one call path, as a read-only made tool would, but with no retries and no questions. */
async function readOnce(run: ActiveRun, { name }: Tool, args: Wire, path: string): Promise<Answer | undefined> {
  const made = { name: 'the draft', uses: [name], readOnly: true, depth: 1 };
  const call: Call<Wire> = { path, tool: name, args, caller: { via: 'code', made } };
  const { signal } = run.delivery;
  let result = await attemptCall(run, call, FIRST_ATTEMPT, signal);
  const errors: StrategyError[] = [];
  for (const rung of result.status === 'cascade' ? result.rungs : []) {
    result = await attemptCall(run, call, { ...FIRST_ATTEMPT, strategy: { name: rung.name, errors } }, signal);
    if (result.status !== 'retry' && !(result.status === 'failed' && result.fallback)) break;
    errors.push({ strategy: rung.name, message: result.error.message });
  }
  if (result.status === 'done') return { value: result.value };
  return result.status === 'failed' || result.status === 'retry' ? { error: result.error } : undefined;
}
