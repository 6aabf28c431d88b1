import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { expect, test } from '@jest/globals';
import { ModelError, scripted } from '../../../src/index.ts';
import { otelSettings } from '../../../src/worker/telemetry/otel-settings.ts';
import { afterTest, harness, until } from '../../support/harness.ts';
import { outline, setEnv, startCollector } from './collector.ts';
import { buy, quote, stock } from './tools.ts';

async function traced(config = {}, env = {}) {
  const collector = await startCollector();
  // Only a flush sends anything.
  setEnv({ ...collector.env, OTEL_BSP_SCHEDULE_DELAY: '600000', ...env });
  return { collector, h: await harness({ tools: [quote, stock, buy], ...config }) };
}

test('every transition of a fallback reaches the endpoint by the time the worker has stopped', async () => {
  const { collector, h } = await traced({}, { OTEL_SERVICE_NAME: 'buyer', OTEL_EXPORTER_OTLP_HEADERS: 'x-team=ops' });
  const { runId } = await h.call('quote', { symbol: 'ACME' }, { scope: 'acme' });
  await h.workers[0].stop();

  const spans = collector.spans();
  expect(outline(spans)).toEqual([
    'call quote',
    'call quote > execute_tool quote',
    'call quote > execute_tool quote!',
    'call quote > execute_tool quote!',
    'call quote > fallback quote',
    'call quote > fallback quote',
  ]);
  expect(spans.filter(({ name }) => name === 'fallback quote').map(({ attributes }) => attributes)).toMatchObject([
    { 'toolwright.fallback.from': 'live', 'toolwright.fallback.to': 'mirror', 'toolwright.reason': 'HTTP 429' },
    { 'toolwright.fallback.from': 'mirror', 'toolwright.fallback.to': 'backup', 'toolwright.reason': 'HTTP 503' },
  ]);
  expect(spans.find(({ name }) => name === 'call quote')).toMatchObject({
    attributes: { 'toolwright.run.id': runId, 'toolwright.scope': 'acme', 'toolwright.confidence': 'low' },
    resource: { 'service.name': 'buyer' },
  });
  expect(collector.requests[0]).toMatchObject({ path: '/v1/traces', headers: { 'x-team': 'ops' } });
});

test('a run that waits through a restart is one nested trace, with nothing twice and none of its content', async () => {
  const code = "await tools.stock({}); return tools.buy({ note: 'private note' });";
  const model = scripted([{ calls: [{ name: 'run_code', args: { code } }] }, 'private answer']);
  const { collector, h } = await traced({ models: [model] });
  const run = await h.client.run('private task', { context: { user: 'private user' } });
  const [question] = await h.questions(run);
  await until(async () => (await run.timeline()).some(({ type }) => type === 'approval.requested'));
  await h.workers[0].stop();
  expect(collector.spans().map(({ name }) => name)).toContain('ask buy');

  const second = await h.startWorker();
  await h.client.decide(question.id, { approved: true, by: 'ops' });
  const { usage } = await run.result();
  await second.stop();

  const spans = collector.spans();
  expect(outline(spans).map((line) => line.replace('invoke_agent toolwright', 'run'))).toEqual([
    'run',
    'run > turn',
    'run > turn',
    'run > turn > chat scripted',
    'run > turn > chat scripted',
    'run > turn > program',
    'run > turn > program > call buy',
    'run > turn > program > call buy > ask buy',
    'run > turn > program > call buy > execute_tool buy',
    'run > turn > program > call buy > wait buy',
    'run > turn > program > read',
  ]);
  expect(new Set(spans.map(({ resource }) => resource['service.name']))).toEqual(new Set(['toolwright']));
  const chats = spans.filter(({ attributes }) => attributes['gen_ai.operation.name'] === 'chat');
  expect(chats[0]).toMatchObject({ kind: 3, attributes: { 'gen_ai.request.model': 'scripted' } });
  const tokens = chats.reduce((sum, { attributes }) => sum + attributes['gen_ai.usage.input_tokens'], 0);
  expect(tokens).toBe(usage.inputTokens);
  expect(spans.find(({ name }) => name === 'wait buy').attributes).toMatchObject({ 'toolwright.approval.by': 'ops' });
  expect(JSON.stringify(collector.requests)).not.toContain('private');
});

test('each failed request to a model is a span, and so is the fall to the next model', async () => {
  const overloaded = new ModelError('HTTP 503', { retryable: true, retryAfterMs: 1, fault: 'service' });
  const first = { ...scripted([]), name: 'first', generate: () => Promise.reject(overloaded) };
  const { collector, h } = await traced({ models: [first, scripted(['Done.'])] });
  await h.run('Say done');
  await h.workers[0].stop();
  expect(outline(collector.spans()).map((line) => line.split(' > ').at(-1))).toEqual([
    'invoke_agent toolwright',
    'turn',
    'chat first!',
    'chat first!',
    'chat scripted',
    'fallback model',
  ]);
});

test("the lifecycle's steps are spans, and a failed test marks the run", async () => {
  const { collector, h } = await traced();
  const examples = [{ input: { n: 2 }, output: 4 }];
  const add = async (name, code) => {
    const run = await h.client.tools.add({ name, description: name, input: { n: 'number' }, uses: [], examples, code });
    return (await run.result()).runId;
  };
  const runs = [await add('twice', 'return input.n * 2;'), await add('wrong', 'return input.n;')];
  await h.workers[0].stop();
  const [good, bad] = runs.map((id) =>
    outline(collector.spans().filter(({ attributes }) => attributes['toolwright.run.id'] === id)),
  );
  expect(good).toEqual([
    'create_tool twice',
    ...['gap', 'register', 'safety-check', 'sandbox-test'].map((step) => `create_tool twice > ${step} twice`),
  ]);
  expect(bad).toContain('create_tool wrong! > sandbox-test wrong!');
});

test('a run that is reset after its end sends no span a second time', async () => {
  const { collector, h } = await traced();
  const run = await h.client.call('stock');
  await run.result();
  const handle = h.temporal.workflow.getHandle(run.id);
  await handle.result();
  const { events } = await handle.fetchHistory();
  await h.temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: run.id },
    workflowTaskFinishEventId: events.find((event) => event.workflowTaskCompletedEventAttributes).eventId,
    requestId: run.id,
  });
  await handle.result();
  await h.workers[0].stop();
  const spans = collector.spans();
  expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(spans.length);
  expect(spans.map(({ name }) => name).sort((a, b) => a.localeCompare(b))).toEqual([
    'call stock',
    'execute_tool stock',
    'execute_tool stock',
    'finish after reset',
  ]);
});

test('a run with more calls than the queue holds loses none of the spans around them', async () => {
  const { collector, h } = await traced({}, { OTEL_BSP_MAX_QUEUE_SIZE: '16', OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '4' });
  const code = 'await Promise.all(Array.from({ length: 30 }, (_, n) => tools.buy({ note: `${n}` })));';
  const run = await h.client.exec(code);
  await h.questions(run, 30);
  await run.cancel();
  await run.result();
  await h.workers[0].stop();
  expect(collector.spans().filter(({ name }) => name === 'call buy')).toHaveLength(30);
});

test('the default protocol is protobuf over HTTP, and an endpoint that refuses fails no run', async () => {
  const received = [];
  const server = createServer((request, response) => {
    void buffer(request).then((body) => {
      received.push({ type: request.headers['content-type'], text: body.toString('latin1') });
      response.writeHead(400).end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  setEnv({ OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}`, OTEL_BSP_SCHEDULE_DELAY: '1' });
  const h = await harness({ tools: [stock] });
  await h.call('stock');
  await until(() => received.length > 0);
  expect(received[0]).toEqual({ type: 'application/x-protobuf', text: expect.stringContaining('execute_tool stock') });
  expect(await h.call('stock')).toMatchObject({ status: 'completed' });
});

test('spans go over gRPC when that is asked for', async () => {
  const received = [];
  const server = new Server();
  const same = (bytes) => bytes;
  const take = ({ request }, reply) => (received.push(request.toString('latin1')), reply(null, Buffer.alloc(0)));
  server.register('/opentelemetry.proto.collector.trace.v1.TraceService/Export', take, same, same, 'unary');
  const port = await new Promise<number>((resolve) => {
    server.bindAsync('127.0.0.1:0', ServerCredentials.createInsecure(), (_error, bound) => resolve(bound));
  });
  afterTest(() => server.forceShutdown());
  setEnv({ OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' });
  const h = await harness({ tools: [stock] });
  await h.call('stock');
  await h.workers[0].stop();
  expect(received.join()).toContain('execute_tool stock');
});

test('a run that is not sampled sends nothing', async () => {
  const { collector, h } = await traced({}, { OTEL_TRACES_SAMPLER: 'traceidratio', OTEL_TRACES_SAMPLER_ARG: '0' });
  await h.call('stock');
  await h.workers[0].stop();
  expect(collector.requests).toEqual([]);
});

test('the standard variables switch traces on and off, and a wrong one is named', () => {
  const on = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318' };
  const off = [
    {},
    { OTEL_SERVICE_NAME: 'buyer', OTEL_EXPORTER_OTLP_ENDPOINT: ' ' },
    { ...on, OTEL_SDK_DISABLED: 'TRUE' },
    { ...on, OTEL_TRACES_EXPORTER: 'none' },
  ];
  expect(off.map((env) => otelSettings(env))).toEqual(off.map(() => undefined));
  expect(otelSettings({ OTEL_TRACES_EXPORTER: 'otlp' })).toMatchObject({ protocol: 'http/protobuf', ratio: 1 });
  const sampled = { ...on, OTEL_TRACES_SAMPLER: 'parentbased_traceidratio', OTEL_TRACES_SAMPLER_ARG: '0.25' };
  expect(otelSettings(sampled)).toMatchObject({ ratio: 0.25 });
  expect(() => otelSettings({ ...on, OTEL_EXPORTER_OTLP_PROTOCOL: 'http' })).toThrow(/OTEL_EXPORTER_OTLP_PROTOCOL/);
  expect(() => otelSettings({ OTEL_EXPORTER_OTLP_ENDPOINT: 'collector:4318' })).toThrow(/starts with http/);
});
