/** The first two steps of the call path: grant and validate. */
import type { Tool } from '../../catalog/tool.ts';
import type { Call, Caller, Failed } from '../../domain/call.ts';
import { ToolwrightError } from '../../domain/errors.ts';
import { decodeValue, type Wire } from '../../domain/wire.ts';
import { digest, digestOfValue } from '../../store/hash.ts';
import type { ActiveRun } from '../active-run.ts';

/** A call that is granted and valid. */
export interface Prepared<T extends Tool = Tool> {
  run: ActiveRun;
  call: Call<Wire>;
  tool: T;
  /** As the tool's schema parsed them. */
  args: unknown;
}

/** Throws `not_found` or `not_allowed`. */
export async function grant(run: ActiveRun, name: string, { via, made }: Caller): Promise<Tool> {
  const refuse = (message: string): ToolwrightError => new ToolwrightError('not_allowed', message);
  if (made && !made.uses.includes(name)) {
    throw refuse(`${made.name} may call only the tools in its "uses": ${made.uses.join(', ') || 'none'}.`);
  }
  const tool = await run.tool(name);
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

export async function prepare(run: ActiveRun, call: Call<Wire>): Promise<Prepared | Failed> {
  try {
    const tool = await grant(run, call.tool, call.caller);
    const checked = await tool.input
      .check(decodeValue(call.args))
      .catch((error: unknown) => ({ ok: false as const, problem: run.runtime.secrets.explain(error) }));
    if (checked.ok) return { run, call, tool, args: checked.value };
    throw new ToolwrightError('invalid_input', `The arguments of ${tool.name} are not valid: ${checked.problem}.`);
  } catch (error) {
    if (error instanceof ToolwrightError) return { status: 'failed', error: error.toFailure() };
    throw error;
  }
}

/** Names one call of one run, through any retry, replay or reset. Stored keys rest on this staying as it is. */
export function callKeyOf({ run, call }: Pick<Prepared, 'run' | 'call'>): string {
  return digest(run.execution, call.path, call.tool, digestOfValue(call.args));
}
