/** Host code, as one attempt meets it: a whole tool, or one strategy of a cascade. */
import type { Attempt, AttemptResult } from '../domain/call.ts';
import type { Rung } from '../domain/cascade.ts';
import type { Wire } from '../domain/wire.ts';
import type { CascadeTool, HostTool, Runner } from '../tools/tool.ts';
import type { Health } from './breaker.ts';
import type { Prepared } from './prepare.ts';

export interface Source extends Prepared<HostTool | CascadeTool> {
  attempt: Attempt;
  runner: Runner;
  /** Present for a strategy. `last` means that there is none below it. */
  rung?: Rung & { last: boolean };
  /** Told each time that the code is entered. */
  onRun?(running: Promise<unknown>): void;
}

export interface Tried {
  result: AttemptResult<Wire>;
  health: Health;
}

/** The tool's own code, or that of the named strategy. A made tool and a cache have none. */
export function sourceOf(prepared: Prepared, attempt: Attempt, strategy?: string): Source | undefined {
  const { tool } = prepared;
  if (tool.kind === 'made') return undefined;
  if (tool.kind !== 'cascade') return { ...prepared, tool, attempt, runner: tool.runner };
  const found = tool.strategies.find(({ name }) => name === strategy);
  if (!found || !('runner' in found)) return undefined;
  const rung = { name: found.name, level: found.level, last: found === tool.strategies.at(-1) };
  return { ...prepared, tool, attempt, runner: found.runner, rung };
}
