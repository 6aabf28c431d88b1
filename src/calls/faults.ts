/** What a throw from host code means, and what to do next. */
import type { Failed, Retry } from '../domain/call.ts';
import { durationMs } from '../domain/duration.ts';
import { messageOf, ToolError, type Failure } from '../domain/errors.ts';
import type { Json } from '../domain/json.ts';
import { delayAfter } from '../domain/retry.ts';
import type { Secrets } from '../domain/secrets.ts';
import { clip, sentence } from '../domain/text.ts';
import { encodeValue } from '../domain/wire.ts';
import { TimedOut } from '../runs/within.ts';
import type { Health } from './breaker.ts';
import type { Source } from './source.ts';

export interface Fault {
  error: Failure;
  /** Nothing happened. */
  definite: boolean;
  retryable: boolean;
  retryAfterMs?: number;
}

const CALLERS_FAULTS: Failure['code'][] = ['invalid_input', 'not_found', 'not_allowed'];
const MAX_DETAILS_CHARS = 4000;

/**
 * Only a tool can say that nothing happened. An error's code cannot: the request that it tells of may have been the
 * second. `sentNothing` is known only for code that was never entered, or that acts through `ctx.fetch` alone.
 */
export function faultOf({ run, tool, rung }: Source, thrown: unknown, sentNothing: boolean): Fault {
  const { secrets } = run.runtime;
  const cause = secrets.explain(thrown);
  if (thrown instanceof ToolError) {
    const { code, retryable, retryAfter, details } = thrown;
    const error = { code, message: cause, ...(details !== undefined && { details: bounded(details, secrets) }) };
    return {
      error,
      definite: true,
      retryable,
      retryAfterMs: retryAfter === undefined ? undefined : durationMs(retryAfter),
    };
  }
  // A cascade puts the strategy's name in front.
  const message = rung ? cause : sentence(`${tool.name} failed: ${cause}`);
  const code = thrown instanceof TimedOut ? 'timeout' : 'tool_failed';
  return { error: { code, message }, definite: sentNothing, retryable: true };
}

export function healthOf({ error }: Fault): Health {
  return CALLERS_FAULTS.includes(error.code) ? 'unproven' : error;
}

/** Another attempt if the policy allows one, or else the failure. */
export function afterFault({ runner, attempt, rung }: Source, fault: Fault): Retry | Failed {
  const { error } = fault;
  const delayMs = fault.retryable ? delayAfter(attempt.number, runner.retry, fault.retryAfterMs) : undefined;
  // A source that asks for a long wait is left for the next strategy.
  const canDoBetter = rung?.last === false && (delayMs ?? 0) > Math.min(runner.retry.maxInterval, 5000);
  if (delayMs !== undefined && !canDoBetter) return { status: 'retry', delayMs, error };
  // Another source may have what this one lacks, but none should answer a request that is wrong or forbidden.
  return { status: 'failed', error, fallback: error.code !== 'invalid_input' && error.code !== 'not_allowed' };
}

/** Details ride in history. */
function bounded(details: unknown, secrets: Secrets): Json {
  try {
    const value = secrets.hideInStrings(JSON.parse(encodeValue(details, 'the details').json) as Json);
    const json = JSON.stringify(value);
    return json.length <= MAX_DETAILS_CHARS ? value : clip(json, MAX_DETAILS_CHARS);
  } catch (error) {
    return messageOf(error);
  }
}
