/** A loopback OTLP endpoint, in JSON. */
import { expect } from '@jest/globals';
import { afterTest } from '../../support/harness.ts';
import { serveJson } from '../../support/json-server.ts';

/** Workers that start during this test get these variables. */
export function setEnv(variables) {
  const before = { ...process.env };
  Object.assign(process.env, variables);
  afterTest(() => {
    for (const name of Object.keys(variables)) {
      if (name in before) process.env[name] = before[name];
      else delete process.env[name];
    }
  });
}

export async function startCollector() {
  const server = await serveJson(() => ({ status: 200, body: {} }));
  afterTest(() => server.close());
  return {
    requests: server.requests,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: server.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' },
    spans: () =>
      server.requests
        .flatMap(({ body }) => body.resourceSpans)
        .flatMap(({ resource, scopeSpans }) =>
          scopeSpans
            .flatMap(({ spans }) => spans)
            .map((span) => ({
              ...span,
              start: BigInt(span.startTimeUnixNano),
              end: BigInt(span.endTimeUnixNano),
              attributes: attributesOf(span),
              resource: attributesOf(resource),
            })),
        ),
  };
}

function attributesOf({ attributes }) {
  return Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
}

/** Checks that `spans` are one whole, well-nested trace, and gives each one's names from the root down, sorted. */
export function outline(spans) {
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  expect(byId.size).toBe(spans.length);
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(spans.filter(({ parentSpanId }) => !parentSpanId)).toHaveLength(1);
  const line = (span) => {
    const name = span.status.code === 2 ? `${span.name}!` : span.name;
    if (!span.parentSpanId) return name;
    const parent = byId.get(span.parentSpanId);
    expect({ name, inside: parent?.start <= span.start && span.end <= parent?.end }).toEqual({ name, inside: true });
    return `${line(parent)} > ${name}`;
  };
  return spans.map(line).sort();
}
