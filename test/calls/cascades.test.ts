import { expect, test } from '@jest/globals';
import { cached, defineCascade, ModelError, scripted, ToolError, z } from '../../src/index.ts';
import { harness, until } from '../support/harness.ts';
import { never, startShop, statuses } from '../support/shop.ts';

const LEVELS = { live: 'ideal', backup: 'acceptable', sample: 'minimum' };

async function setUp(
  { strategies = ['live', cached({ level: 'good', maxAge: '1h' }), 'backup', 'sample'], ...options } = {},
  workers = 1,
) {
  const shop = await startShop();
  const quote = defineCascade({
    name: 'quote',
    description: 'A price',
    input: z.object({ symbol: z.string().default('A') }),
    effect: 'read',
    expose: 'both',
    retry: { maxAttempts: 1 },
    strategies: strategies.map((each) =>
      typeof each === 'string' ? { name: each, level: LEVELS[each], run: shop.send(each) } : each,
    ),
    ...options,
  });
  return { shop, ...(await harness({ tools: [quote] }, { workers })) };
}

test('a cascade goes down one level at a time, says why, and ends in a clear error', async () => {
  const { call, client, shop, histories } = await setUp();
  shop.on('live', () => ({ price: 1 }));
  expect((await call('quote', { symbol: 'A' })).result).toMatchObject({
    result: { price: 1 },
    confidence: 'high',
    level: 'ideal',
    strategy: 'live',
    reason: null,
    errors: [],
  });

  shop.on('live', () => 429);
  const fromCache = await call('quote', { symbol: 'A' });
  expect(fromCache).toMatchObject({
    confidence: 'medium',
    result: { result: { price: 1 }, level: 'good', errors: [{ strategy: 'live', message: 'HTTP 429' }] },
  });
  expect(fromCache.reason).toMatch(/^quote: live unavailable \(HTTP 429\)\. Showing cached data from \d+ \w+ ago\.$/);
  expect((await call('quote', { symbol: 'A' }, { scope: 'other' })).result.strategy).toBe('backup');

  shop.on('backup', () => 500);
  expect(await call('quote', { symbol: 'B' })).toMatchObject({
    status: 'completed',
    confidence: 'low',
    result: { level: 'minimum' },
  });

  shop.on('sample', () => 404);
  const run = await client.call('quote', { symbol: 'B' });
  const failed = await run.result();
  expect(failed).toMatchObject({ status: 'failed', confidence: 'none', result: { result: null, confidence: 'none' } });
  expect(failed.result.errors.map(({ strategy }) => strategy)).toEqual(['live', 'cached', 'backup', 'sample']);
  const falls = (await run.timeline()).filter(({ type }) => type === 'cascade.fell');
  expect(falls.map(({ next }) => next)).toEqual(['cached', 'backup', 'sample', undefined]);

  const [{ events }] = await histories(run.id);
  const summaries = events
    .filter((event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'tryStrategy')
    .map((event) => JSON.parse(Buffer.from(event.userMetadata.summary.data)));
  expect(summaries).toEqual([
    'quote via live',
    'quote via cached, because live unavailable (HTTP 429)',
    'quote via backup, because cached unavailable (nothing is cached for these arguments)',
    'quote via sample, because backup unavailable (HTTP 500)',
  ]);
});

test('the cache counts age from when the data was true, and keeps a poor result poor', async () => {
  let down = false;
  const live = {
    name: 'live',
    level: 'ideal',
    run: ({ symbol }, ctx) => {
      if (down) throw new ToolError('closed');
      return ctx.degraded(1, {
        confidence: 'low',
        reason: 'Thin trading',
        asOf: new Date(Date.now() - (symbol === 'old' ? 3 : 1) * 3_600_000),
      });
    },
  };
  const { call } = await setUp({ strategies: [live, cached({ level: 'good', maxAge: '2h' })] });
  for (const symbol of ['old', 'new']) expect((await call('quote', { symbol })).confidence).toBe('low');
  down = true;
  expect(await call('quote', { symbol: 'new' })).toMatchObject({
    confidence: 'low',
    reason: expect.stringContaining('from 1 hour ago. Thin trading.'),
  });
  expect((await call('quote', { symbol: 'old' })).reason).toContain('from 3 hours ago, past the limit of 2 hours');
});

test('a program cannot hide that it used a degraded result', async () => {
  const { exec, shop } = await setUp();
  shop.on('live', () => 503);
  expect(await exec('await tools.quote({}); return "all is well"')).toMatchObject({
    result: 'all is well',
    confidence: 'low',
    reason: expect.stringContaining('HTTP 503'),
  });
});

test('a charge that commits and then times out never reaches the backup', async () => {
  const { client, questions, shop } = await setUp({ effect: 'write', timeout: '1s', strategies: ['live', 'backup'] });
  shop.on('live', never);
  const run = await client.call('quote', {});
  const [question] = await questions(run);
  expect(question).toMatchObject({ kind: 'outcome', hint: expect.stringContaining('quote via live') });
  await client.decide(question.id, { outcome: 'happened', result: 'charged' });
  expect(await run.result()).toMatchObject({
    result: { result: 'charged', strategy: 'live' },
    writes: [{ status: 'done' }],
  });
  expect([shop.requests('live').length, shop.requests('backup').length]).toEqual([1, 0]);
});

test('a write falls back after a definite failure, on one yes and one key', async () => {
  const { client, questions, shop } = await setUp({ effect: 'write', confirm: true, strategies: ['live', 'backup'] });
  shop.on('live', () => 503);
  const run = await client.call('quote', {});
  await client.decide((await questions(run))[0].id, { approved: true });
  const result = await run.result();
  expect([result.result.strategy, statuses(result)]).toEqual(['backup', ['done']]);
  expect(shop.requests('backup')).toEqual(shop.requests('live'));
});

test('a denied cascade is not served from below', async () => {
  const { client, questions, shop } = await setUp({ confirm: true });
  const run = await client.call('quote', {});
  await client.decide((await questions(run))[0].id, { approved: false });
  expect((await run.result()).error.code).toBe('denied');
  expect(['live', 'backup', 'sample'].flatMap(shop.requests)).toEqual([]);
});

test('a breaker opens for both workers, and later runs skip the source until it is reset', async () => {
  const { call, client, shop } = await setUp(
    { strategies: ['live', 'backup'], breaker: { failures: 3, cooldown: '1h' } },
    2,
  );
  shop.on('live', () => 503);
  const results = [];
  while (results.length < 10) results.push(await call('quote'));
  expect(shop.requests('live')).toHaveLength(3);
  expect(results[9].reason).toContain('breaker is open after 3 failures in a row; the last: HTTP 503');
  expect(await client.breakers.list()).toMatchObject([{ name: 'quote/live', state: 'open' }]);
  await client.breakers.reset('quote/live');
  await call('quote');
  expect(shop.requests('live')).toHaveLength(4);
});

test('after the cooldown one probe goes through, and its success closes the breaker', async () => {
  const { call, client, shop } = await setUp(
    { strategies: ['live', 'backup'], breaker: { failures: 1, cooldown: '100ms' } },
    2,
  );
  shop.on('live', (_args, number) =>
    number === 1 ? 503 : until(() => shop.requests('backup').length === 5).then(() => ({})),
  );
  await call('quote');
  await until(async () => (await client.breakers.list())[0].state === 'half-open');
  const results = await Promise.all([1, 2, 3, 4, 5].map(() => call('quote')));
  expect(results.filter(({ result }) => result.strategy === 'live')).toHaveLength(1);
  expect([shop.requests('live').length, await client.breakers.list()]).toEqual([2, []]);
});

test("a caller's own bad input trips no breaker and gets no fallback, and each key has its own breaker", async () => {
  const run = ({ symbol }) =>
    Promise.reject(new ToolError('no', { code: symbol === 'bad' ? 'invalid_input' : 'tool_failed' }));
  const breaker = { failures: 1, key: ({ symbol }) => symbol };
  const { call, client } = await setUp({ strategies: [{ name: 'live', level: 'ideal', run }, 'backup'], breaker });
  for (const symbol of [7, 'bad']) expect((await call('quote', { symbol })).error.code).toBe('invalid_input');
  await call('quote', { symbol: 'acme' });
  expect((await client.breakers.list()).map(({ name }) => name)).toEqual(['quote/live/acme']);
});

test('the list of models is a cascade', async () => {
  const down = scripted(() => Promise.reject(new ModelError('HTTP 503', { retryable: false, fault: 'service' })), {
    name: 'first',
  });
  const { run, startWorker, workers } = await harness({ models: [down, scripted(['Hello.'], { name: 'second' })] });
  expect(await run('Hi')).toMatchObject({
    result: 'Hello.',
    confidence: 'medium',
    reason: 'model: scripted first unavailable (HTTP 503). Using scripted second.',
  });
  await workers[0].stop();
  await startWorker({ models: [down] });
  expect((await run('Hi')).error).toEqual({
    code: 'model_failed',
    message: 'No model answered: scripted first unavailable (HTTP 503).',
  });
});
