/** The standard `OTEL_*` variables that the SDK leaves to us. The exporters and the resource read the rest. */
import { z } from 'zod';
import { parseOptions } from '../../tools/options.ts';

const amount = z.coerce.number().int().positive().optional();
const word = z.string().toLowerCase();
const protocol = word.pipe(z.enum(['http/protobuf', 'http/json', 'grpc'])).optional();

const variables = z.object({
  OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
  OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: protocol,
  OTEL_TRACES_SAMPLER: word
    // A run has no parent.
    .transform((name) => name.replace(/^parentbased_/, ''))
    .pipe(z.enum(['always_on', 'always_off', 'traceidratio']))
    .default('always_on'),
  OTEL_TRACES_SAMPLER_ARG: z.coerce.number().min(0).max(1).default(1),
  OTEL_BSP_SCHEDULE_DELAY: amount,
  OTEL_BSP_EXPORT_TIMEOUT: amount,
  OTEL_BSP_MAX_QUEUE_SIZE: amount,
  OTEL_BSP_MAX_EXPORT_BATCH_SIZE: amount,
});

export interface OtelSettings {
  protocol: NonNullable<z.output<typeof protocol>>;
  /** The share of runs that are traced. */
  ratio: number;
  batch: { maxExportBatchSize: number } & Partial<
    Record<'scheduledDelayMillis' | 'exportTimeoutMillis' | 'maxQueueSize', number>
  >;
}

/** `undefined` when traces are not wanted. Throws `invalid_input`, naming the variable. */
export function otelSettings(env: NodeJS.ProcessEnv): OtelSettings | undefined {
  // An empty variable counts as unset.
  const set = Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
  const endpoint = set.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ?? set.OTEL_EXPORTER_OTLP_ENDPOINT;
  const exporters = set.OTEL_TRACES_EXPORTER?.toLowerCase().split(/\s*,\s*/);
  if (set.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || !(exporters?.includes('otlp') ?? endpoint)) return undefined;

  const given = parseOptions(variables, set, 'The environment');
  const chosen = given.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL ?? given.OTEL_EXPORTER_OTLP_PROTOCOL ?? 'http/protobuf';
  // The exporter would pass over a malformed one, and send to its default.
  if (endpoint !== undefined && chosen !== 'grpc') {
    const url = z.url({ protocol: /^https?$/, error: 'expected a URL that starts with http:// or https://' });
    parseOptions(url, endpoint, 'OTEL_EXPORTER_OTLP_ENDPOINT');
  }
  return {
    protocol: chosen,
    ratio: { always_on: 1, always_off: 0, traceidratio: given.OTEL_TRACES_SAMPLER_ARG }[given.OTEL_TRACES_SAMPLER],
    batch: {
      scheduledDelayMillis: given.OTEL_BSP_SCHEDULE_DELAY,
      exportTimeoutMillis: given.OTEL_BSP_EXPORT_TIMEOUT,
      maxQueueSize: given.OTEL_BSP_MAX_QUEUE_SIZE,
      maxExportBatchSize: given.OTEL_BSP_MAX_EXPORT_BATCH_SIZE ?? 512,
    },
  };
}
