/** Using a made tool. It always runs as a program, in its own isolate, with only its `uses`. */
import { failed, type AttemptResult, type Call, type Caller, type Outcome } from '../domain/call.ts';
import { combined, type Degradation } from '../domain/confidence.ts';
import { ToolwrightError, type Failure } from '../domain/errors.ts';
import type { JsonObject, JsonSchema } from '../domain/json.ts';
import { describeDependency, type Pins } from '../domain/made-tool.ts';
import { failureIn, tooDeep } from '../domain/nesting.ts';
import { decodeValue, type Wire } from '../domain/wire.ts';
import { runInline } from '../programs/inline.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { toSchema } from '../tools/schema/schema.ts';
import type { MadeTool } from '../tools/tool.ts';
import { checkNeeds, dependenciesOf } from './dependencies.ts';
import { checkOutput } from './output.ts';
import type { Prepared } from './prepare.ts';

export interface Finishing {
  /** The output schema of the version that ran. */
  output: JsonSchema | null;
  degradation?: Degradation;
  outcome: Outcome<Wire>;
}

/** A read-only tool is tried on the spot. One that writes, or turns out to need the workflow, becomes a sub-program. */
export async function useMadeTool(
  { run, call, tool }: Prepared<MadeTool>,
  stop: AbortSignal,
): Promise<AttemptResult<Wire>> {
  const { name, uses, code, effect } = tool;
  const depth = (call.caller.made?.depth ?? 0) + 1;
  const { nesting } = run.runtime.config.limits;
  if (depth > nesting) return { status: 'failed', error: tooDeep(name, nesting) };
  // A call from another made tool is part of what that one was tested with.
  const calls = call.caller.made?.calls?.[name]?.calls ?? (await callsOf(run, tool));
  if (typeof calls === 'string') return failed('not_allowed', calls);
  try {
    // Checked first, so that it does not stop halfway through its writes.
    await checkNeeds(run, tool, calls);
  } catch (error) {
    if (error instanceof ToolwrightError) return failed(error.code, error.message);
    throw error;
  }

  const caller: Caller = { via: 'code', made: { name, uses, readOnly: effect === 'read', depth, calls } };
  const ended = effect === 'read' && (await runInline(run, { path: call.path, code, input: call.args, caller }, stop));
  if (ended) {
    const outcome = await checked(run, tool, ended.outcome, combined([...ended.degradations, tool.degradation]));
    return countUse(run, call, ended.outcome, outcome);
  }
  const program = { source: await run.packValue(code), input: await run.pack(call.args), caller };
  return { status: 'program', program, output: await run.packValue(tool.output?.json), degradation: tool.degradation };
}

/** Gives the reason when it has stopped. */
async function callsOf(run: ActiveRun, { name, revision }: MadeTool): Promise<Pins | string> {
  const { calls, dependencies, stopped } = await dependenciesOf(run, name, revision);
  if (stopped) return stopped;
  for (const dependency of dependencies.filter(({ held }) => held)) {
    const message = `${name}: ${describeDependency(dependency)}`;
    await run.emit({ type: 'notice', message }, `held:${name}:${dependency.name}`);
  }
  return calls;
}

/** The end of a sub-program. */
export async function finishTool(run: ActiveRun, call: Call<Wire>, finishing: Finishing): Promise<Outcome<Wire>> {
  const output = finishing.output ? toSchema(finishing.output, 'output') : undefined;
  const outcome = await checked(run, { name: call.tool, output }, finishing.outcome, finishing.degradation);
  return countUse(run, call, finishing.outcome, outcome);
}

async function checked(
  run: ActiveRun,
  tool: Pick<MadeTool, 'name' | 'output'>,
  outcome: Outcome<Wire>,
  degradation: Degradation | undefined,
): Promise<Outcome<Wire>> {
  if (outcome.status === 'failed') return { status: 'failed', error: failureIn(tool.name, outcome.error) };
  const result = tool.output ? await checkOutput(run, tool, decodeValue(outcome.value)) : outcome;
  return result.status === 'done' ? { ...result, degradation } : result;
}

/** `ended` is how its program ended, and `outcome` what its caller gets. */
async function countUse(
  run: ActiveRun,
  call: Call<Wire>,
  ended: Outcome<Wire>,
  outcome: Outcome<Wire>,
): Promise<Outcome<Wire>> {
  // It may have been retired while it ran.
  const tool = await run.tool(call.tool, call.caller.made?.calls?.[call.tool]?.version).catch(() => undefined);
  if (tool?.kind !== 'made') return outcome;
  const failure = ended.status === 'failed' ? ended.error : outcome.status === 'failed' ? outcome.error : undefined;
  const isOwn = failure && (ended.status === 'done' || isOwnFault(tool, failure));
  const fault = isOwn
    ? { failure, input: JSON.parse(call.args.json) as JsonObject, caller: await run.caller() }
    : undefined;
  await run.runtime.registry.recordUse(run.record.scope, tool, fault ?? (failure ? 'failed' : 'done'));
  return outcome;
}

/** A program that does not catch a call's error ends with that error, which is no fault of its own. */
function isOwnFault({ uses }: MadeTool, { code, message }: Failure): boolean {
  if (uses.some((name) => message.startsWith(`In ${name}: `))) return false;
  return code === 'program_error' || (code === 'limit_exceeded' && message.includes('limits.'));
}
