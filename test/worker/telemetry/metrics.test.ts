import { expect, test } from '@jest/globals';
import { createWorker, scripted } from '../../../src/index.ts';
import { afterTest, harness, until } from '../../support/harness.ts';
import { buy, quote, stock } from './tools.ts';

async function measured(more = {}) {
  const config = { tools: [quote, stock, buy], models: [], ...more };
  const h = await harness(config, { workers: 0 });
  const worker = await createWorker({ config, ...h.settings, metrics: { port: 0 } });
  const running = worker.run();
  afterTest(() => worker.shutdown().then(() => running));
  /** Each of our series, without the prefix, and its value. */
  async function scrape() {
    const text = await (await fetch(worker.metricsUrl)).text();
    return Object.fromEntries([...text.matchAll(/^toolwright_(.+) (\S+)$/gm)].map(([, name, value]) => [name, +value]));
  }
  return { h, worker, scrape };
}

test('metrics follow a run through its reads, its fallbacks, its wait and its tokens', async () => {
  const code = `await Promise.all([1, 2, 3].map(() => tools.stock({})));
    await tools.quote({ symbol: 'ACME' });
    return tools.buy({});`;
  const { h, scrape } = await measured({
    models: [scripted([{ calls: [{ name: 'run_code', args: { code } }] }, 'Ok'])],
  });
  const run = await h.client.run('Buy');
  const [question] = await h.questions(run);
  expect(await scrape()).toMatchObject({ approvals_pending: 1, parked_programs: 1, isolates: 1, store_up: 1 });

  await h.client.decide(question.id, { approved: true });
  const { usage } = await run.result();
  expect(await scrape()).toMatchObject({
    'runs_started_total{kind="agent"}': 1,
    'runs_finished_total{kind="agent",status="completed",confidence="low"}': 1,
    'calls_total{tool="stock",status="done"}': 3,
    'calls_total{tool="quote",status="failed"}': 2,
    'calls_total{tool="quote",status="done"}': 1,
    'calls_total{tool="buy",status="done"}': 1,
    'fallbacks_total{tool="quote",from="live",to="mirror"}': 1,
    'breakers{source="quote/live",state="open"}': 1,
    'breakers{source="quote/backup",state="open"}': 0,
    'approvals_requested_total{kind="call"}': 1,
    'approvals_settled_total{kind="call",status="approved"}': 1,
    'approval_wait_seconds_count{kind="call"}': 1,
    'model_calls_total{model="scripted",status="done"}': 2,
    'tokens_total{model="scripted",purpose="agent",type="input"}': usage.inputTokens,
    'tokens_total{model="scripted",purpose="agent",type="output"}': usage.outputTokens,
    approvals_pending: 0,
    parked_programs: 0,
    isolates: 0,
  });
});

test('new scopes, breaker keys and invented names add no series', async () => {
  const { h, scrape } = await measured();
  const code = 'await tools[input.name]({}).catch(() => {}); return tools.quote({ symbol: input.name });';
  const runAs = (name) => h.exec(code, { scope: name, id: `${h.settings.taskQueue}-${name}`, input: { name } });
  await runAs('first');
  const before = await scrape();
  await runAs('second');
  const after = await until(async () => {
    const now = await scrape();
    return now['calls_total{tool="other",status="failed"}'] === 2 && now;
  });
  expect(Object.keys(after)).toEqual(Object.keys(before));
  expect(after['breakers{source="quote/live",state="open"}']).toBe(2);
});

test('it listens on loopback, names a port that is taken, and frees its own', async () => {
  const { h, worker } = await measured();
  const { hostname, port } = new URL(worker.metricsUrl);
  expect(hostname).toBe('127.0.0.1');
  const again = () => createWorker({ config: { models: [] }, ...h.settings, metrics: { port: Number(port) } });
  await expect(again()).rejects.toThrow(`Cannot serve metrics on port ${port}`);
  await worker.shutdown();
  await (await again()).shutdown();
});
