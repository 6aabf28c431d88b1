import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, test } from '@jest/globals';
import { credentials, Secrets } from '../../../src/domain/secrets.ts';
import { listen } from '../../support/calling.ts';
import { everything, ownServer, remote, said } from '../../tools/mcp-servers.ts';
import { createProject } from '../../support/cli.ts';
import { afterTest, harness, until } from '../../support/harness.ts';
import { startPostgres } from '../../support/postgres.ts';
import { startCollector } from './collector.ts';

/** Payloads are bytes, and would otherwise be searched in base64. */
function textOf(value) {
  if (ArrayBuffer.isView(value)) return Buffer.from(value).toString();
  return typeof value === 'object' && value !== null ? Object.values(value).map(textOf).join(' ') : String(value);
}

async function startServices() {
  const service = await listen((request, response) => {
    const { authorization = '', 'x-goog-api-key': key } = request.headers;
    const login = authorization.startsWith('Basic ') ? atob(authorization.slice(6)) : '';
    response.writeHead(request.url.startsWith('/ok') ? 200 : 401, { 'content-type': 'application/json' });
    response.end(
      JSON.stringify({ error: { message: `you sent ${request.url} ${authorization} ${login} ${String(key)}` } }),
    );
  });
  const shop = await ownServer(
    ['whoami', 'refuse'].map((name) => remote(name, { annotations: { readOnlyHint: true } })),
  );
  shop.answer = (name) => ({ ...said(`you sent ${shop.authorization}`), isError: name === 'refuse' });
  afterTest(() => Promise.all([service.close(), shop.close()]));
  return { SERVICE_URL: service.url, SHOP_MCP_URL: shop.url, LOCAL_MCP_SCRIPT: everything.args[0] };
}

test('no secret is in a history, a result, a log, a trace or a metric, whoever says it back', async () => {
  const [postgres, collector, services] = await Promise.all([startPostgres(), startCollector(), startServices()]);
  afterTest(() => postgres.stop());
  const h = await harness({}, { workers: 0, databaseUrl: postgres.url });
  const project = createProject(
    { 'toolwright.config.mjs': readFileSync(new URL('careless.config.js', import.meta.url)) },
    {
      ...services,
      ...collector.env,
      TEMPORAL_ADDRESS: h.settings.address,
      TOOLWRIGHT_TASK_QUEUE: h.settings.taskQueue,
      TOOLWRIGHT_DATABASE_URL: postgres.url,
      GEMINI_API_KEY: 'SECRET-gemini',
      STRIPE_KEY: 'SECRET-stripe-0123456789',
    },
  );
  afterTest(() => project.remove());
  const worker = project.start(['worker', '--log-format', 'json', '--metrics', '0']);
  const [metricsUrl] = await worker.prints(/http:\S+\/metrics/);

  const direct = ['throws', 'details', 'clipped', 'degraded', 'keyed', 'falls', 'shop__whoami', 'shop__refuse'];
  const runs = await Promise.all([
    ...direct.map((tool) => h.client.call(tool)),
    ...['/ok', '/refused'].map((path) => h.client.call('http_get', { url: services.SERVICE_URL + path })),
    h.client.exec('return tools.throws({}).catch((error) => { console.log(error.message); throw error; })'),
    h.client.run('Say hello'),
    h.client.call('local__get_env'),
  ]);
  const results = await Promise.all(runs.map((run) => run.result()));
  const waiting = await Promise.all(['asks', 'lost'].map((tool) => h.client.call(tool)));
  const questions = await Promise.all(waiting.map((run) => h.questions(run)));
  await worker.prints(/onEvent failed/);
  const metrics = await (await fetch(metricsUrl)).text();
  const { stdout, stderr } = await worker.stop();

  const all = [...runs, ...waiting];
  const histories = await Promise.all(all.map(({ id }) => h.histories(id)));
  const timelines = await Promise.all(all.map((run) => run.timeline()));
  const breakers = await h.client.breakers.list();
  const places = { histories, timelines, results, questions, breakers, traces: collector.spans(), stderr };
  const secret = new RegExp(`.{0,60}(SECRET|${new URL(postgres.url).password}|${btoa('me:SECRET-basic')}).{0,9}`, 'g');
  for (const [place, content] of Object.entries({ ...places, stdout, metrics })) {
    expect({ place, leaks: [...new Set(textOf(content).match(secret))] }).toEqual({ place, leaks: [] });
  }
  // Each run did hear a secret, and each place did get the text around it.
  for (const content of [...histories, ...Object.values(places)]) expect(textOf(content)).toContain('[secret]');
  expect(results.at(-1).result).toMatchObject({ API_TOKEN: '[secret]', REGION: 'eu-central' });
});

test('a database that says the password back has it hidden, at the start and in the middle of a run', async () => {
  const postgres = await startPostgres();
  afterTest(() => postgres.stop());
  const { password, port } = new URL(postgres.url);
  const h = await harness({}, { databaseUrl: postgres.url });
  await postgres.crash();

  const fields = Buffer.from(`SFATAL\0C28P01\0Mthe password ${password} is wrong\0\0`);
  const refusal = Buffer.concat([Buffer.from([0x45, 0, 0, 0, fields.length + 4]), fields]);
  const pooler = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end(refusal)));
  await once(pooler.listen(Number(port), '127.0.0.1'), 'listening');
  afterTest(() => pooler.close());

  await expect(harness({}, { databaseUrl: postgres.url })).rejects.toThrow('the password [secret] is wrong');
  const { taskQueue } = h.settings;
  const handle = await h.temporal.workflow.start('program', { workflowId: taskQueue, taskQueue, args: [{ code: '' }] });
  afterTest(() => handle.terminate());
  const failure = await until(async () => {
    const { lastFailure } = (await handle.describe()).raw.pendingActivities[0] ?? {};
    return /is wrong/.test(lastFailure?.message) && lastFailure;
  });
  expect(textOf(failure)).not.toContain(password);
});

test('credentials are told from settings by their names, and found inside URLs and lists of headers', () => {
  const secrets = new Secrets(
    credentials([
      ['PGPASSWORD', 'hunter-one'],
      ['GITHUB_PAT', 'hunter-two'],
      ['REDIS_URL', 'redis://:hunter%40three@cache'],
      ['OTEL_EXPORTER_OTLP_HEADERS', 'team=buyers,x-api-key=hunter-four'],
      ['TEMPORAL_TLS_CLIENT_KEY_PATH', '/etc/client.key'],
      ['PROJECT_KEY', 'PLATFORM'],
      ['DATABASE_URL', 'postgres://postgres:postgres@db'],
      ['NODE_ENV', 'production'],
      ['USE_TOKEN', 'true'],
    ]),
  );
  expect(secrets.hide('hunter-one hunter-two hunter@three hunter%40three hunter-four')).not.toContain('hunter');
  const ordinary = 'PLATFORM buyers in production on postgres read /etc/client.key from the cache, true';
  expect(secrets.hide(ordinary)).toBe(ordinary);
});
