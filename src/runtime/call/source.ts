/** Host code, as one attempt meets it: a whole tool, or one strategy of a cascade. */
import type { Secrets } from '../../domain/secrets.ts';
import {
  ConfirmationRequest,
  Degraded,
  type CascadeTool,
  type HostTool,
  type Runner,
  type ToolContext,
} from '../../catalog/tool.ts';
import type { Attempt, AttemptResult } from '../../domain/call.ts';
import type { Rung } from '../../domain/cascade.ts';
import { CONFIDENCES } from '../../domain/confidence.ts';
import { clip } from '../../domain/text.ts';
import type { Wire } from '../../domain/wire.ts';
import type { Health } from '../breaker.ts';
import { runFiles } from '../run-files.ts';
import { questionId } from './gate.ts';
import type { Prepared } from './prepare.ts';

export interface Source extends Prepared<HostTool | CascadeTool> {
  attempt: Attempt;
  runner: Runner;
  /** Present for a strategy. `last` means that there is none below it. */
  rung?: Rung & { last: boolean };
}

export interface Tried {
  result: AttemptResult<Wire>;
  health: Health;
}

const MAX_REASON_CHARS = 1000;

/** A tool's own question is apart from the gate's: a yes to the price is no yes to what it finds while running. */
export function ownQuestion({ rung }: Source): string {
  return `asked:${rung?.name ?? ''}`;
}

export function contextFor(source: Source, key: () => string, signal: () => AbortSignal): ToolContext {
  const { run, attempt } = source;
  const hasAnswers = Object.keys(attempt.granted).length > 0;
  return {
    ...run.context,
    get idempotencyKey() {
      return key();
    },
    get signal() {
      return signal();
    },
    confirmation: hasAnswers ? attempt.granted[questionId(source, ownQuestion(source))] : undefined,
    files: runFiles(run.store, run.execution),
    requestConfirmation,
    degraded: (value, why) => degraded(value, why, run.runtime.secrets),
  };
}

function requestConfirmation(hint: string): ConfirmationRequest {
  return new ConfirmationRequest(hint);
}

/** Never throws: a write may have happened by the time that it is called. */
function degraded<T>(value: T, why: Parameters<ToolContext['degraded']>[1], secrets: Secrets): Degraded<T> {
  const { confidence, reason, asOf }: Partial<typeof why> = why ?? {};
  const time = new Date(asOf ?? Number.NaN);
  return new Degraded(value, {
    confidence: CONFIDENCES.find((each) => each === confidence) ?? 'low',
    reason: clip(secrets.hide(String(reason ?? '')).trim() || 'The tool marked its result as poor.', MAX_REASON_CHARS),
    asOf: Number.isNaN(time.getTime()) ? undefined : time.toISOString(),
  });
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
