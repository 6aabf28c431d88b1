/** Workers are real processes here, which die by SIGKILL and freeze by SIGSTOP. */
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { createProject } from '../support/cli.ts';
import { startGeminiServer } from '../support/gemini-server.ts';
import { afterTest, harness, until } from '../support/harness.ts';
import { never, startShop, statuses } from '../support/shop.ts';

async function killable(env = {}) {
  const shop = await startShop();
  const h = await harness({}, { workers: 0 });
  const { address, taskQueue, home, databaseUrl = '' } = h.settings;
  const project = createProject(
    { 'toolwright.config.mjs': readFileSync(new URL('crashes.config.js', import.meta.url)) },
    {
      TEMPORAL_ADDRESS: address,
      TOOLWRIGHT_TASK_QUEUE: taskQueue,
      TOOLWRIGHT_HOME: home,
      TOOLWRIGHT_DATABASE_URL: databaseUrl,
      SHOP_URL: shop.url,
      ...env,
    },
  );
  afterTest(() => project.remove());
  let worker = await project.startWorker();
  async function crash() {
    await worker.stop('SIGKILL');
    worker = await project.startWorker();
  }
  return { ...h, shop, crash, project, first: worker };
}

test('a program killed while it waits reads once, and buys once with the very arguments that were approved', async () => {
  const { client, questions, shop, crash } = await killable();
  const run = await client.exec(`
    await tools.read({});
    const order = { amount: 5000, at: Date.now(), nonce: Math.random() };
    await tools.buy(order);
    return order;`);
  const [question] = await questions(run);
  await crash();

  expect(await client.decide(question.id, { approved: true, by: 'ops' })).toBe('accepted');
  const result = await run.result();
  expect(result).toMatchObject({
    status: 'completed',
    result: question.args,
    writes: [{ status: 'done', approvedBy: 'ops' }],
  });
  expect(shop.requests('read')).toHaveLength(1);
  expect(shop.requests('buy')).toEqual([{ args: question.args, key: result.writes[0].key }]);
});

test('after a crash in mid-write, an idempotent tool is sent again with its key, and any other is asked about', async () => {
  const { client, questions, shop, crash } = await killable();
  shop.on('buy', never);
  shop.on('transfer', (_args, number) => (number === 1 ? never() : { moved: true }));
  const run = await client.exec('return Promise.all([tools.buy({ amount: 5 }), tools.transfer({ amount: 5 })])');
  await until(() => shop.requests('buy').length + shop.requests('transfer').length === 2);
  await crash();

  const [question] = await questions(run);
  expect(question).toMatchObject({ kind: 'outcome', tool: 'buy' });
  await client.decide(question.id, { outcome: 'happened', result: { receipt: 7 } });
  const result = await run.result();
  expect(result.result).toEqual([{ receipt: 7 }, { moved: true }]);
  expect(statuses(result)).toEqual(['done', 'done']);
  expect(shop.requests('buy')).toHaveLength(1);
  const [first, second] = shop.requests('transfer');
  expect(second).toEqual(first);
});

test('a turn of two calls, with only the first signed, goes back to Gemini unchanged after a crash', async () => {
  const calls = [
    { name: 'read', args: {} },
    { name: 'buy', args: { amount: 5000 } },
  ];
  const gemini = await startGeminiServer([{ calls }, 'Bought.']);
  afterTest(() => gemini.close());
  const { client, questions, crash } = await killable(gemini.env);
  const run = await client.run('Buy it');
  const [question] = await questions(run);
  await crash();
  await client.decide(question.id, { approved: true });

  expect(await run.result()).toMatchObject({ status: 'completed', result: 'Bought.' });
  const said = gemini.requests[0].sent.candidates[0].content;
  expect(said.parts.map((part) => 'thoughtSignature' in part)).toEqual([true, false]);
  expect(gemini.requests.at(-1).body.contents[1]).toEqual(said);
});

test('a worker that wakes after the fallback has paid sends nothing by ctx.fetch, and any other way is a conflict', async () => {
  const { client, shop, project, first } = await killable();
  const runs = await Promise.all(['ctx.fetch', 'fetch'].map((through) => client.call('pay', { through })));
  await until(() => shop.requests('freezing').length === 1);
  await project.startWorker();
  await Promise.all(runs.map((run) => run.result()));
  expect([shop.requests('bank').length, shop.requests('card')]).toEqual([2, []]);

  first.child.kill('SIGCONT');
  await until(async () => (await runs[1].timeline()).some(({ type }) => type === 'write.conflict'));
  await until(() => shop.requests('card').length > 0);
  await first.stop();
  expect(shop.requests('card')).toEqual([{ args: { through: 'fetch' } }]);
  expect((await runs[1].result()).writes).toMatchObject([{ status: 'done', conflict: true }]);
});
