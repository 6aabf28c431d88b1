/** The first two steps of the call path: grant and validate. */
import type { Attempt, Call, Caller, Failed } from '../domain/call.ts';
import { ToolwrightError } from '../domain/errors.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Tool } from '../tools/tool.ts';
import { fix, keep, parse, type Fixed, type Granted } from './parsed.ts';

/** A call that is granted and valid. */
export interface Prepared<T extends Tool = Tool> extends Granted<T> {
  /** As the tool's schema parsed them. */
  args(): unknown;
  /** Absent for the first attempt of a plain read, which has shown its arguments to nobody and will often be the last. */
  fixed?: Fixed;
}

/** Throws `not_found` or `not_allowed`. */
export async function grant(run: ActiveRun, name: string, { via, made }: Caller): Promise<Tool> {
  const refuse = (message: string): ToolwrightError => new ToolwrightError('not_allowed', message);
  if (made && !made.uses.includes(name)) {
    throw refuse(`${made.name} may call only the tools in its "uses": ${made.uses.join(', ') || 'none'}.`);
  }
  const tool = await run.tool(name, made?.calls?.[name]?.version);
  if (tool.expose === 'direct' && via === 'code') {
    throw refuse(`${name} cannot be called from code (its "expose" is "direct"). Call it directly.`);
  }
  if (tool.expose === 'code' && via === 'direct') {
    throw refuse(`${name} can be called only from code (its "expose" is "code"), as in: await tools.${name}({ … })`);
  }
  if (made?.readOnly && tool.effect === 'write') {
    throw refuse(`${made.name} was registered as read-only, but ${name} now writes. Make ${made.name} again.`);
  }
  return tool;
}

export async function prepare(run: ActiveRun, call: Call<Wire>, attempt: Attempt): Promise<Prepared | Failed> {
  try {
    const tool = await grant(run, call.tool, call.caller);
    if (tool.effect === 'write') await checkNotRetired(run, call.caller);
    const granted = { run, call, tool };
    const approved = Object.keys(attempt.granted).length > 0;
    const isFirst = attempt.number === 1 && !attempt.strategy && !approved;
    if (tool.kind !== 'made' && !(isFirst && tool.effect === 'read' && !mayAsk(tool))) {
      return preparedOf(granted, await fix(granted, { approved }));
    }
    const value = await parse(granted);
    return { ...granted, args: () => value };
  } catch (error) {
    if (error instanceof ToolwrightError) return { status: 'failed', error: error.toFailure() };
    throw error;
  }
}

/** Retiring a tool is how an operator stops it, so one that is running makes no further write. */
async function checkNotRetired({ store, record }: ActiveRun, { made }: Caller): Promise<void> {
  if (!made || (await store.madeTools.heads(record.scope, made.name)).at(-1)?.state !== 'retired') return;
  throw new ToolwrightError('not_allowed', `${made.name} was retired while it ran, so it makes no more writes.`);
}

/** For a write that will not be attempted again. `undefined` when it is not granted or not valid. */
export async function prepareEnded(run: ActiveRun, call: Call<Wire>): Promise<Prepared | undefined> {
  try {
    const granted = { run, call, tool: await grant(run, call.tool, call.caller) };
    return preparedOf(granted, await fix(granted, { approved: false, ended: true }));
  } catch (error) {
    if (error instanceof ToolwrightError) return undefined;
    throw error;
  }
}

/** For a call that turns out to outlast its first attempt. */
export async function withFixed(prepared: Prepared): Promise<Prepared> {
  return prepared.fixed ? prepared : preparedOf(prepared, await keep(prepared, prepared.args()));
}

export function mayAsk(tool: Tool): boolean {
  return Boolean(tool.confirm || tool.minConfidence) || tool.action !== undefined;
}

function preparedOf(granted: Granted, fixed: Fixed): Prepared {
  return { ...granted, fixed, args: fixed.value };
}
