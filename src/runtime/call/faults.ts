/** What a throw from host code means, and what to do next. */
import type { Secrets } from '../../domain/secrets.ts';
import type { Failed, Retry } from '../../domain/call.ts';
import { durationMs } from '../../domain/duration.ts';
import { messageOf, ToolError, type Failure } from '../../domain/errors.ts';
import { isRecord, type Json } from '../../domain/json.ts';
import { delayAfter } from '../../domain/retry.ts';
import { clip, sentence } from '../../domain/text.ts';
import { encodeValue } from '../../domain/wire.ts';
import type { Health } from '../breaker.ts';
import { TimedOut } from '../within.ts';
import type { Source } from './source.ts';

export interface Fault {
  error: Failure;
  /** Nothing happened. */
  definite: boolean;
  retryable: boolean;
  retryAfterMs?: number;
}

/** Each can arise only before a request is sent. */
const NEVER_SENT = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];
const CALLERS_FAULTS: Failure['code'][] = ['invalid_input', 'not_found', 'not_allowed'];
const MAX_DETAILS_CHARS = 4000;

export function faultOf({ run, tool, rung }: Source, thrown: unknown): Fault {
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
  return { error: { code, message }, definite: neverSent(thrown), retryable: true };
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

function neverSent(error: unknown, depth = 0): boolean {
  if (!isRecord(error) || depth > 5) return false;
  if (Array.isArray(error.errors)) {
    return error.errors.length > 0 && error.errors.every((each) => neverSent(each, depth + 1));
  }
  return NEVER_SENT.some((code) => code === error.code) || neverSent(error.cause, depth + 1);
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
