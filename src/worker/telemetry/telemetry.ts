/** Logs, traces and metrics, all made from the timeline's events. Each library loads only when it is wanted. */
import type { Logger } from '@temporalio/worker';
import { messageOf } from '../../domain/errors.ts';
import type { Listener, Runtime } from '../../runs/runtime.ts';
import { logEvent } from './event-log.ts';
import type { MetricsOptions } from './metrics-server.ts';
import { otelSettings } from './otel-settings.ts';

/** Gives the URL of the metrics, if they are served. `resources` flushes and closes what this starts. */
export async function startTelemetry(
  runtime: Runtime,
  options: { logger: Logger; metrics?: MetricsOptions },
  resources: AsyncDisposableStack,
): Promise<string | undefined> {
  // Watching a run must never fail it.
  function listen(what: string, listener: (...heard: Parameters<Listener>) => unknown): void {
    runtime.listeners.push((event, run) => {
      Promise.try(listener, event, run).catch((error: unknown) => {
        runtime.warn(`${event.type} of run ${run.runId} is missing from the ${what}: ${messageOf(error)}`);
      });
    });
  }
  listen('log', (event, run) => logEvent(options.logger, event, run));

  const otel = otelSettings(process.env);
  if (otel) {
    const { startTracing } = await import('./tracing.ts');
    const tracing = resources.adopt(await startTracing(runtime, otel), (started) => started.close());
    listen('trace', (event, run) => tracing.hear(event, run));
  }

  if (!options.metrics) return undefined;
  const [{ createMetrics }, { serveMetrics }] = await Promise.all([
    import('./metrics.ts'),
    import('./metrics-server.ts'),
  ]);
  const metrics = createMetrics(runtime);
  listen('metrics', (event, run) => metrics.hear(event, run));
  return resources.adopt(await serveMetrics(metrics, options.metrics), (server) => server.close()).url;
}
