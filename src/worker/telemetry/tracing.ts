/** Sends spans over OTLP. The provider is our own, so an application's global one stays as it is. */
import { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, TraceFlags, type Tracer } from '@opentelemetry/api';
import {
  defaultResource,
  detectResources,
  envDetector,
  hostDetector,
  resourceFromAttributes,
  serviceInstanceIdDetector,
} from '@opentelemetry/resources';
import {
  AlwaysOnSampler,
  BatchSpanProcessor,
  SamplingDecision,
  TraceIdRatioBasedSampler,
  TracerProvider,
  type SpanExporter,
} from '@opentelemetry/sdk-trace';
import { messageOf } from '../../domain/errors.ts';
import type { RunEvent } from '../../domain/events.ts';
import type { Model } from '../../domain/model.ts';
import { within } from '../../runs/within.ts';
import type { Events } from '../../store/events.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { Providers } from './describe.ts';
import type { OtelSettings } from './otel-settings.ts';
import { enclosingSpans, spansOf, traceIdOf, type Span } from './spans.ts';

const EXPORTERS = {
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
  grpc: () => import('@opentelemetry/exporter-trace-otlp-grpc'),
};

/** A collector that is down must not hold up a deploy. */
const LAST_FLUSH_MS = 10_000;

interface Needs {
  models: Model[];
  events: Events;
  warn: (message: string) => void;
}

export async function startTracing(needs: Needs, settings: OtelSettings): Promise<Tracing> {
  const { OTLPTraceExporter } = await EXPORTERS[settings.protocol]();
  return new Tracing(needs, settings, reporting(new OTLPTraceExporter(), needs.warn));
}

export class Tracing {
  readonly #needs: Needs;
  readonly #provider: TracerProvider;
  readonly #tracer: Tracer;
  readonly #sampler: TraceIdRatioBasedSampler;
  readonly #providers: Providers;
  readonly #batchSize: number;
  readonly #closing = new Set<Promise<void>>();
  /** The SDK takes ids only from a generator, which it asks as each span starts. */
  #next = { traceId: '', spanId: '' };

  constructor(needs: Needs, { ratio, batch }: OtelSettings, exporter: SpanExporter) {
    this.#needs = needs;
    this.#providers = new Map(needs.models.map(({ name, provider }) => [name, provider]));
    this.#sampler = new TraceIdRatioBasedSampler(ratio);
    this.#batchSize = Math.min(batch.maxExportBatchSize, batch.maxQueueSize ?? Infinity);
    this.#provider = new TracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes({ 'service.name': 'toolwright' }))
        .merge(detectResources({ detectors: [hostDetector, serviceInstanceIdDetector, envDetector] })),
      sampler: new AlwaysOnSampler(),
      idGenerator: { generateTraceId: () => this.#next.traceId, generateSpanId: () => this.#next.spanId },
      spanProcessors: [new BatchSpanProcessor({ exporter, ...batch })],
    });
    this.#tracer = this.#provider.getTracer('toolwright');
  }

  hear(event: RunEvent, run: RunRecord): void {
    // It decides by the trace's id, so every worker keeps the same runs.
    if (this.#sampler.shouldSample(ROOT_CONTEXT, traceIdOf(run)).decision === SamplingDecision.NOT_RECORD) return;
    for (const span of spansOf(event, run, this.#providers)) this.#send(span, run);
    if (event.type !== 'run.finished') return;
    const closing = this.#enclose(event, run)
      .catch((error: unknown) => this.#needs.warn(`The trace of run ${run.runId} is incomplete: ${messageOf(error)}`))
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }

  /** Sends what is left. It reads the store, so it comes before that closes. */
  async close(): Promise<void> {
    await within(LAST_FLUSH_MS, async () => {
      await Promise.all(this.#closing);
      await this.#provider.shutdown();
    }).catch((error: unknown) => this.#needs.warn(`The last spans were not sent: ${messageOf(error)}`));
  }

  async #enclose(end: RunEvent, run: RunRecord): Promise<void> {
    const timeline = (await this.#needs.events.list(run.execution)).filter(({ id }) => id <= end.id);
    for (const [index, span] of enclosingSpans(timeline, run).entries()) {
      // A run of many calls would overflow the queue.
      if (index > 0 && index % this.#batchSize === 0) await this.#provider.forceFlush();
      this.#send(span, run);
    }
  }

  #send({ id, parent, name, start, end, attributes, error, remote }: Span, run: RunRecord): void {
    const traceId = traceIdOf(run);
    this.#next = { traceId, spanId: id };
    const span = this.#tracer.startSpan(
      name,
      {
        kind: remote ? SpanKind.CLIENT : SpanKind.INTERNAL,
        startTime: new Date(start),
        attributes: Object.fromEntries(
          Object.entries({
            ...attributes,
            'toolwright.run.id': run.runId,
            'toolwright.scope': run.scope,
            'error.type': error?.code,
          }).filter(([, value]) => value !== undefined),
        ),
      },
      parent === undefined
        ? ROOT_CONTEXT
        : trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId: parent, traceFlags: TraceFlags.SAMPLED }),
    );
    if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
    span.end(new Date(end));
  }
}

/** The SDK drops spans in silence. This says so, once for each outage. */
function reporting(exporter: SpanExporter, warn: (message: string) => void): SpanExporter {
  let failing = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error && !failing) warn(`Spans are lost, as the OTLP endpoint fails: ${messageOf(result.error)}`);
        failing = result.error !== undefined;
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
