/** Logs, traces and metrics, all made from the timeline's events. Each library loads only when it is wanted. */
import type { Logger } from '@temporalio/worker';
import { messageOf } from '../../domain/errors.ts';
import type { RunEvent } from '../../domain/events.ts';
import type { Listener, Timeline } from '../../runs/timeline.ts';
import type { Events } from '../../store/events.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { MetricsNeeds, MetricsOptions } from './metrics.ts';
import { otelSettings } from './otel-settings.ts';
import { traceIdOf } from './spans.ts';

interface Needs extends MetricsNeeds {
  store: MetricsNeeds['store'] & { events: Events };
  timeline: Timeline;
  logger: Logger;
  warn: (message: string) => void;
  metrics?: MetricsOptions;
}

/** Gives the URL of the metrics, if they are served. `resources` flushes and closes what this starts. */
export async function startTelemetry(needs: Needs, resources: AsyncDisposableStack): Promise<string | undefined> {
  const { config, store, timeline, logger, warn } = needs;
  // Watching a run must never fail it.
  function listen(what: string, listener: (...heard: Parameters<Listener>) => unknown): void {
    timeline.listeners.push((event, run) => {
      Promise.try(listener, event, run).catch((error: unknown) => {
        warn(`${event.type} of run ${run.runId} is missing from the ${what}: ${messageOf(error)}`);
      });
    });
  }
  listen('log', (event, run) => logEvent(logger, event, run));

  const otel = otelSettings(process.env);
  if (otel) {
    const { startTracing } = await import('./tracing.ts');
    const tracing = resources.adopt(
      await startTracing({ models: config.models, events: store.events, warn }, otel),
      (started) => started.close(),
    );
    listen('trace', (event, run) => tracing.hear(event, run));
  }

  if (!needs.metrics) return undefined;
  const { createMetrics, serveMetrics } = await import('./metrics.ts');
  const metrics = createMetrics(needs);
  listen('metrics', (event, run) => metrics.hear(event, run));
  return resources.adopt(await serveMetrics(metrics, needs.metrics), (server) => server.close()).url;
}

/** A field that an event gains stays out until it is named here. */
const FIELDS = new Set(
  [
    ['kind', 'path', 'tool', 'effect', 'status', 'attempt', 'strategy', 'next', 'step', 'ok', 'confidence', 'reason'],
    ['model', 'provider', 'purpose', 'usage', 'approvalId', 'by', 'key', 'durationMs', 'waitedMs'],
  ].flat(),
);

/** Like a span, a line says what happened and never with what: no arguments, text or `context`. */
function logEvent(logger: Logger, event: RunEvent, run: RunRecord): void {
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
