/** A call at each stage of its way: granted, prepared, and ready to run. */
import type { Attempt, AttemptResult, Call } from '../domain/call.ts';
import type { StrategyRank } from '../domain/cascade.ts';
import type { Rule } from '../domain/rules.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Kept } from '../store/calls.ts';
import { digest, digestOfValue } from '../store/hash.ts';
import type { CascadeTool, HostCode, HostTool, Tool } from '../tools/tool.ts';
import type { Health } from './breaker.ts';

export const FIRST_ATTEMPT: Attempt = { number: 1, granted: {} };

/** For `confirm`, `action`, `key` and the like. */
export const CALLBACK_TIMEOUT_MS = 30_000;

/** A write can be in doubt after a deploy has removed its tool, and then this is all that is known of it. */
export interface Subject {
  run: ActiveRun;
  call: Call<Wire>;
  /** Absent for the first attempt of a plain read, which has shown its arguments to nobody and will often be the last. */
  fixed?: Fixed;
}

/** The one value that its arguments were parsed to. */
export interface Fixed {
  shown: Wire;
  /** As the store holds it. */
  kept: Kept;
  value: () => unknown;
  /** What an approver gave in place of the call's own arguments. */
  edit?: Wire;
}

export interface Granted<T extends Tool = Tool> extends Subject {
  tool: T;
}

/** Granted and valid. */
export interface Prepared<T extends Tool = Tool> extends Granted<T> {
  /** As the tool's schema parsed them. */
  args: () => unknown;
  /** Stores its arguments, for a call that turns out to outlast its first attempt. Gives the call with `fixed`. */
  keep(): Promise<Prepared>;
}

/** With the host code that one attempt runs: a whole tool, or one strategy of a cascade. */
export interface Ready extends Prepared<HostTool | CascadeTool> {
  attempt: Attempt;
  code: HostCode;
  /** Present for a strategy. `last` means that there is none below it. */
  strategy?: StrategyRank & { last: boolean };
  /** Those that its judgement gave. */
  rules?: Rule[];
  cost?: number;
  /** Told each time that the code is entered. */
  onRun?(running: Promise<unknown>): void;
}

export interface Tried {
  result: AttemptResult<Wire>;
  health: Health;
}

/** The tool's own code, or that of the named strategy. A made tool and a cache have none. */
export function readyOf(prepared: Prepared, attempt: Attempt, strategyName?: string): Ready | undefined {
  const { tool } = prepared;
  if (tool.kind === 'made') return undefined;
  if (tool.kind !== 'cascade') return { ...prepared, tool, attempt, code: tool };
  const found = tool.strategies.find(({ name }) => name === strategyName);
  if (!found || !('run' in found)) return undefined;
  const strategy = { name: found.name, level: found.level, last: found === tool.strategies.at(-1) };
  return { ...prepared, tool, attempt, code: found, strategy };
}

/** Names one call of one run, through any retry, replay or reset. Stored keys rest on this staying as it is. */
export function callKeyOf({ run, call }: { run: { execution: string }; call: Omit<Call<Wire>, 'caller'> }): string {
  return digest(run.execution, call.path, call.tool, digestOfValue(call.args));
}
