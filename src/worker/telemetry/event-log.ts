/** A log line for each event. Like a span, it says what happened and never with what: no arguments, text or `context`. */
import type { Logger } from '@temporalio/worker';
import type { RunEvent } from '../../domain/events.ts';
import type { RunRecord } from '../../store/runs.ts';
import { traceIdOf } from './spans.ts';

/** A field that an event gains stays out until it is named here. */
const FIELDS = new Set(
  [
    ['kind', 'path', 'tool', 'effect', 'status', 'attempt', 'strategy', 'next', 'step', 'ok', 'confidence', 'reason'],
    ['model', 'provider', 'purpose', 'usage', 'approvalId', 'by', 'key', 'durationMs', 'waitedMs'],
  ].flat(),
);

export function logEvent(logger: Logger, event: RunEvent, run: RunRecord): void {
  const fields: Record<string, unknown> = { runId: run.runId, scope: run.scope, traceId: traceIdOf(run) };
  for (const [name, value] of Object.entries(event)) if (FIELDS.has(name)) fields[name] = value;
  if ('error' in event && event.error) fields.error = { code: event.error.code, message: event.error.message };
  if ('message' in event) fields.reason = event.message;
  if (event.type === 'notice') Object.assign(fields, { attempt: undefined }, event.attempt);
  if (event.type === 'program.read') fields.reads = event.reads.map(({ args: _args, ...read }) => read);
  if (event.type === 'approval.requested') {
    const { id, kind, tool } = event.approval;
    Object.assign(fields, { approvalId: id, kind, tool });
  }
  logger.info(event.type, fields);
}
