import type { Attempt, AttemptResult, Call } from '../domain/call.ts';
import type { EventBody } from '../domain/events.ts';
import { toolOf } from '../domain/recovery.ts';
import { clip, previewOf } from '../domain/text.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Ledger } from '../store/ledger.ts';
import { callKeyOf } from './call.ts';

type Status = Extract<EventBody, { type: 'call.finished' }>['status'];

export const MAX_ARGUMENT_CHARS = 160;

/** Puts an attempt on the timeline, if it came to anything. `failedAs` says how a failure is to be listed. */
export async function recordAttempt(
  ledger: Ledger,
  run: ActiveRun,
  call: Call<Wire>,
  { number, strategy }: Pick<Attempt, 'number' | 'strategy'>,
  result: AttemptResult<Wire>,
  { durationMs = 0, failedAs = 'failed' }: { durationMs?: number; failedAs?: Status } = {},
): Promise<void> {
  const statuses: Partial<Record<typeof result.status, Status>> = {
    done: 'done',
    failed: failedAs,
    retry: 'retrying',
    unknown: 'unknown',
    pending: 'pending',
  };
  const status = statuses[result.status];
  if (!status) return;
  const { path } = call;
  const tool = await run.tool(toolOf(call.tool)).catch(() => undefined);

  if (strategy && result.status === 'failed' && result.fallback) {
    const names = tool?.kind === 'cascade' ? tool.strategies.map(({ name }) => name) : [];
    const fall = {
      strategy: strategy.name,
      message: result.error.message,
      next: names[names.indexOf(strategy.name) + 1],
    };
    return run.emit({ type: 'cascade.fell', path, tool: call.tool, ...fall, durationMs });
  }
  const degradation = result.status === 'done' ? result.degradation : undefined;
  const effect = call.about === undefined ? (tool?.effect ?? 'read') : 'write';
  const callKey = effect === 'write' ? callKeyOf({ run, call }) : undefined;
  const line = callKey === undefined ? undefined : await ledger.lineOf(callKey);
  // A reset is given the write's result again, and that is not the write again.
  const once = callKey !== undefined && status === 'done' ? `done:${callKey}` : undefined;
  await run.emit(
    {
      type: 'call.finished',
      path,
      tool: call.tool,
      args: line ? previewOf(line.args, MAX_ARGUMENT_CHARS) : clip(call.args.json, MAX_ARGUMENT_CHARS),
      reused: line?.reused || undefined,
      effect,
      status,
      attempt: number,
      strategy: strategy?.name,
      error: 'error' in result ? result.error : undefined,
      confidence: degradation?.confidence,
      reason: degradation?.reason,
      pending:
        result.status === 'pending'
          ? { key: result.write.key, until: new Date(result.write.deadline).toISOString() }
          : undefined,
      durationMs,
    },
    once,
  );
}
