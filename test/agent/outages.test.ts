import { expect, test } from '@jest/globals';
import { defineTool, gemini, ModelError, scripted, z } from '../../src/index.ts';
import { createProject } from '../support/cli.ts';
import { startGeminiServer } from '../support/gemini-server.ts';
import { afterTest, harness, until } from '../support/harness.ts';

const HOUR = 3_600_000;
const down = (retryAfterMs) => new ModelError('HTTP 503', { retryable: true, retryAfterMs, fault: 'service' });
const badKey = new ModelError('HTTP 401', { retryable: false, fault: 'service' });
/** Its longest backoff is 200 ms. */
const modelPatience = { outage: '4s' };

/** A scripted model that throws each of `failures`, and then answers with its name. */
function failing(name, failures) {
  const requests = [];
  const script = ({ request }) => {
    const failure = failures[requests.push(request) - 1];
    return failure ? Promise.reject(failure) : name;
  };
  return { ...scripted(script), name, requests };
}

test("ten runs at once outwait Gemini's rate limit, though it rounds its waits down", async () => {
  let opensAt;
  const server = await startGeminiServer(() => {
    const leftMs = (opensAt ??= Date.now() + 2900) - Date.now();
    const details = [
      { '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: `${Math.floor(leftMs / 1000)}s` },
    ];
    const error = { code: 429, status: 'RESOURCE_EXHAUSTED', message: 'Quota exceeded.', details };
    return leftMs > 0 ? { status: 429, body: { error } } : 'Done.';
  });
  afterTest(() => server.close());
  const { run } = await harness({ models: [gemini({ apiKey: 'key', baseUrl: server.url })], modelPatience: {} });
  const results = await Promise.all(Array.from({ length: 10 }, () => run('Go')));
  expect(results.map(({ result }) => result)).toEqual(Array(10).fill('Done.'));
  expect(server.requests.length).toBeGreaterThan(10);
});

test('the only model is asked through an outage and a continue-as-new, with the whole conversation', async () => {
  const text = defineTool({
    name: 'text',
    description: 'Text',
    effect: 'read',
    expose: 'both',
    input: z.object({}),
    run: () => 'x'.repeat(3000),
  });
  const later = failing('back', Array(8).fill(down()));
  const first = scripted([{ call: 'text' }]);
  const generate = (request, options) => (request.messages.length === 1 ? first : later).generate(request, options);
  const models = [{ ...later, generate, contextTokens: 20_000 }];
  const { run, histories } = await harness({ tools: [text], models, modelPatience, worker: { historyEvents: 50 } });
  const result = await run('Go');
  expect(result).toMatchObject({ result: 'back', confidence: 'high', usage: { turns: 2 } });
  expect(later.requests).toEqual(Array(9).fill(later.requests[0]));
  expect((await histories(result.runId)).length).toBeGreaterThan(1);
});

test.each([
  ['all are down for a while', Array(7).fill(down()), Array(100).fill(down())],
  ['the first is throttled and the last has a bad key', [down(), down(1)], [badKey]],
])('when %s, the first answers once it is back', async (_, firstFailures, lastFailures) => {
  const models = [failing('first', firstFailures), failing('last', lastFailures)];
  const { client, run } = await harness({ models, modelPatience });
  const { runId, result } = await run('Go');
  expect(result).toBe('first');
  expect(JSON.stringify(await (await client.getRun(runId)).timeline())).toContain('HTTP 503');
});

test('a model whose breaker is open is asked once the others have failed', async () => {
  const { run } = await harness({
    models: [failing('first', Array(5).fill(badKey)), failing('last', Array(6).fill(badKey))],
  });
  await Promise.all(Array.from({ length: 5 }, () => run('Go')));
  expect(await run('Go')).toMatchObject({ result: 'first', confidence: 'high' });
});

test('a model that asks for hours is left alone, while another comes back', async () => {
  const models = [failing('first', [down(HOUR)]), failing('last', Array(3).fill(down()))];
  const { run } = await harness({ models, modelPatience });
  expect(await run('Go')).toMatchObject({ result: 'last', reason: expect.stringContaining('first unavailable') });
  expect(models[0].requests).toHaveLength(1);
});

test.each([
  ['a bad key', badKey, 1, 'only unavailable (HTTP 401)'],
  ['a bad reply', new ModelError('Empty', { retryable: true, fault: 'reply' }), 4, 'only unavailable (Empty)'],
  [
    'a wait of days',
    down(72 * HOUR),
    1,
    'a further wait of 3 days is over the 1 day of modelPatience.rateLimit: HTTP 503',
  ],
])('%s fails the run without a long wait', async (_, failure, requests, message) => {
  const model = failing('only', Array(100).fill(failure));
  const { run } = await harness({ models: [model], modelPatience: {} });
  expect((await run('Go')).error).toMatchObject({ code: 'model_failed', message: expect.stringContaining(message) });
  expect(model.requests).toHaveLength(requests);
});

test('an outage that outlasts the patience fails the run, and names the option', async () => {
  const { run } = await harness({
    models: [failing('only', Array(100).fill(down()))],
    modelPatience: { outage: '10ms' },
  });
  expect((await run('Go')).error.message).toBe(
    'No model answered: only unavailable (still down after the 10 ms of modelPatience.outage: HTTP 503).',
  );
});

test('a wait of hours shows with its cause and its end, holds no activity, and can be cancelled', async () => {
  const { client, temporal, settings } = await harness({ models: [failing('only', [down(5 * HOUR)])] });
  const run = await client.run('Go');
  const wait = await until(async () => (await run.summary()).wait);
  expect(wait).toMatchObject({ model: 'only', cause: 'HTTP 503' });
  expect(Math.round((Date.parse(wait.until) - Date.now()) / HOUR)).toBe(5);
  expect(await client.runs()).toMatchObject([{ status: 'running', wait }]);

  const handle = temporal.workflow.getHandle(run.id);
  const details = await until(async () => (await handle.query('__temporal_workflow_metadata')).currentDetails);
  expect(details).toMatch(/Waiting for a model.*only, until \d{4}-.*HTTP 503/s);
  expect((await handle.describe()).raw.pendingActivities).toEqual([]);

  const { address, taskQueue, home, databaseUrl } = settings;
  const env = {
    TEMPORAL_ADDRESS: address,
    TOOLWRIGHT_TASK_QUEUE: taskQueue,
    TOOLWRIGHT_HOME: home,
    TOOLWRIGHT_DATABASE_URL: databaseUrl,
  };
  const project = createProject({}, env);
  afterTest(() => project.remove());
  for (const { stdout } of await Promise.all([project.run(['runs']), project.run(['show', run.id])]))
    expect(stdout).toMatch(/only will be asked again in 5 hours, at .* UTC: HTTP 503/);

  await run.cancel();
  expect(await run.result()).toMatchObject({ status: 'cancelled' });
  expect(await run.summary()).not.toHaveProperty('wait');
});
