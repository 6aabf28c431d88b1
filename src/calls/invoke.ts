/** Running host code once: its context, its time limit, and what a throw from it means. */
import { CONFIDENCES } from '../domain/confidence.ts';
import { ToolError, ToolwrightError } from '../domain/errors.ts';
import type { Secrets } from '../domain/secrets.ts';
import { clip } from '../domain/text.ts';
import { runFiles } from '../runs/files.ts';
import { TimedOut, within } from '../runs/within.ts';
import { ConfirmationRequest, Degraded, type RunFiles, type ToolContext } from '../tools/tool.ts';
import { faultOf, type Fault } from './faults.ts';
import { AttemptFetch } from './fetch.ts';
import type { Source } from './source.ts';

export interface Invocation {
  key(): string;
  confirmation?: ToolContext['confirmation'];
  /** Default: the tool's timeout from now. Past it, the code is not entered. */
  until?: number;
  stop?: AbortSignal;
}

/** `late` is the code that goes on past its timeout. */
export type Invoked<T = unknown> = { returned: T } | { fault: Fault; late?: Promise<T> };

const MAX_REASON_CHARS = 1000;

/** Rejects only with the reason of `stop`. */
export async function invoke<T>(
  source: Source,
  code: (args: unknown, ctx: ToolContext) => T | Promise<T>,
  invocation: Invocation,
): Promise<Invoked<T>> {
  const { runner, tool } = source;
  const { stop, until } = invocation;
  let running: Promise<T> | undefined;
  let requests: AttemptFetch | undefined;
  let hasFailed = false;

  function enter(signal: () => AbortSignal): Promise<T> {
    const fetch: ToolContext['fetch'] = (...args) => {
      requests ??= new AttemptFetch(signal, tool.effect === 'write');
      if (hasFailed) requests.close();
      return requests.fetch(...args);
    };
    running = Promise.try(code, source.args(), contextFor(source, invocation, signal, fetch));
    source.onRun?.(running);
    return running;
  }

  try {
    return { returned: await within(runner.timeoutMs, enter, stop, until) };
  } catch (thrown) {
    hasFailed = true;
    const hasSent = requests?.close() ?? false;
    stop?.throwIfAborted();
    const fault = faultOf(source, thrown, !running || (runner.fetchOnly && !hasSent));
    if (requests?.isInDoubt) fault.definite = false;
    return { fault, late: thrown instanceof TimedOut ? running : undefined };
  }
}

function contextFor(
  { run, tool }: Source,
  invocation: Invocation,
  signal: () => AbortSignal,
  fetch: ToolContext['fetch'],
): ToolContext {
  const files = runFiles(run.store, run.execution);
  return {
    ...run.context,
    get idempotencyKey() {
      return invocation.key();
    },
    get signal() {
      return signal();
    },
    fetch,
    confirmation: invocation.confirmation,
    files: tool.effect === 'write' ? sayingNothing(files) : files,
    requestConfirmation,
    degraded: (value, why) => degraded(value, why, run.runtime.secrets),
  };
}

/** A `ToolError` says that nothing happened. Ours must not say so for a write that asks for a file after it has acted. */
function sayingNothing(files: RunFiles): RunFiles {
  const rethrow = (error: unknown): never => {
    throw error instanceof ToolError ? new ToolwrightError(error.code, error.message) : error;
  };
  return {
    list: () => files.list(),
    read: (path) => files.read(path).catch(rethrow),
    write: (path, data) => files.write(path, data).catch(rethrow),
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
