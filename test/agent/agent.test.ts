import { expect, test } from '@jest/globals';
import { defineTool, gemini, ModelError, scripted, z } from '../../src/index.ts';
import { candidate, startGeminiServer } from '../support/gemini-server.ts';
import { afterTest, harness, until } from '../support/harness.ts';
import { startShop, statuses } from '../support/shop.ts';

const local = (name, run, description = name) =>
  defineTool({ name, description, input: z.looseObject({}), effect: 'read', run });
const rows = local('rows', ({ count }) =>
  Array.from({ length: count }, (_, id) => ({ id, price: id % 7, note: 'some words' })),
);
const code = (text) => ({ call: 'run_code', args: { code: text } });
const repeatReplies = ({ replies }) => replies.map(({ text }) => text).join('\n---\n');

/** The real Gemini client, on a loopback server with scripted replies. */
async function setUp(script, config = {}) {
  const server = await startGeminiServer(script);
  afterTest(() => server.close());
  const h = await harness({ models: [gemini({ apiKey: 'test', baseUrl: server.url })], ...config });
  return { ...h, bodies: () => server.requests.map(({ body }) => JSON.stringify(body)) };
}

test('from a program, only the answer returns to the model', async () => {
  const program = 'return (await tools.rows({ count: 50000 })).filter((row) => row.price === 3).length';
  const { run, bodies } = await setUp([code(program), repeatReplies], { tools: [rows] });
  expect(await run('Count')).toMatchObject({
    status: 'completed',
    result: '7143',
    usage: { turns: 2, inputTokens: expect.any(Number) },
  });
  expect(bodies()[1].length - bodies()[0].length).toBeLessThan(1000);
});

test('a large result comes as a preview, a shape and a handle that a program can load', async () => {
  const load = ({ replies: [{ text }] }) => {
    expect(text).toContain('5,000 items');
    expect(text).toContain('Array<{ id: number; price: number; note: string }>');
    return code(`${/const data = .*/.exec(text)[0]}; return data.at(-1).id`);
  };
  const { run, bodies } = await setUp([{ call: 'rows', args: { count: 5000 } }, load, repeatReplies], {
    tools: [rows],
  });
  expect((await run('Last id')).result).toBe('4999');
  expect(bodies()[2].length - bodies()[0].length).toBeLessThan(4000);
});

test("a turn's reads run together, its writes in order, and a denial withdraws those after it", async () => {
  const shop = await startShop();
  shop.on('read', () => until(() => shop.requests('read').length === 2).then(() => ({})));
  const calls = [
    { name: 'read' },
    ...[1, 5000, 2].map((amount) => ({ name: 'buy', args: { amount } })),
    { name: 'read' },
  ];
  const { client, questions } = await setUp([{ calls }, repeatReplies], { tools: [shop.read(), shop.buy()] });
  const run = await client.run('Buy');
  await client.decide((await questions(run))[0].id, { approved: false, by: 'ops', note: 'Use the other supplier' });
  const result = await run.result();
  expect([statuses(result), shop.amounts()]).toEqual([['done', 'denied', 'withdrawn'], [1]]);
  expect(result.result).toContain('Error (denied): buy was denied by ops: Use the other supplier.');
});

test('a model that reruns a failed program is told of its charge, and the repeat needs a yes', async () => {
  const shop = await startShop();
  const script = [code('await tools.buy({ amount: 5 }); oops()'), code('return tools.buy({ amount: 5 })'), 'Done.'];
  const { client, questions, bodies } = await setUp(script, { tools: [shop.buy()] });
  const [question] = await questions(await client.run('Buy'));
  expect(bodies()[1]).toMatch(/oops is not defined.*do not repeat.*buy .*amount.*: done/);
  expect([question.hint, shop.amounts()]).toEqual([expect.stringContaining('already called buy'), [5]]);
});

test('context and scope reach every callback, and never the model', async () => {
  const seen = {};
  const hear =
    (name, answer) =>
    (_given, { scope, context }) => ((seen[name] = [scope, context.user]), answer);
  const shop = await startShop();
  const buy = shop.buy({
    confirm: hear('confirm', true),
    action: hear('action', { type: 'x' }),
    key: hear('key', 'k'),
    run: hear('run', 1),
  });
  const config = { tools: [buy], approvals: { policy: hear('policy', false) }, onEvent: hear('onEvent') };
  const { client, questions, bodies } = await setUp([{ call: 'buy', args: { amount: 1 } }, 'Done.'], config);
  const run = await client.run('Buy', { scope: 'tenant-x', context: { user: 'user-y' } });
  const [question] = await questions(run);
  expect(question).toMatchObject({ scope: 'tenant-x', context: { user: 'user-y' } });
  await client.decide(question.id, { approved: true });
  await run.result();
  await until(() => seen.onEvent);
  expect(Object.values(seen)).toEqual(Array(6).fill(['tenant-x', 'user-y']));
  expect(bodies().join()).not.toMatch(/tenant-x|user-y/);
});

test('the runtime, not the model, says that an answer is degraded', async () => {
  const guess = local('guess', (_args, ctx) => ctx.degraded(1, { confidence: 'medium', reason: 'From last week' }));
  const { run, bodies } = await setUp([code('await tools.guess({}); return 1'), 'Certainly 1.'], { tools: [guess] });
  expect(await run('Guess')).toMatchObject({
    result: 'Certainly 1.',
    confidence: 'medium',
    reason: 'guess: From last week.',
  });
  expect(bodies()[1]).toContain('From last week');
});

test('a malformed call with no parts is retried a bounded number of times, and is never an empty success', async () => {
  const { run, bodies } = await setUp(() => candidate(undefined, 'MALFORMED_FUNCTION_CALL'));
  expect(await run('Go')).toMatchObject({
    status: 'failed',
    error: { code: 'model_failed', message: expect.stringContaining('MALFORMED_FUNCTION_CALL') },
  });
  expect(bodies()).toHaveLength(4);
});

test('300 turns with 50 KB results fit both Temporal and the context', async () => {
  let turns = 0;
  let largest = 0;
  const script = ({ request }) => {
    largest = Math.max(largest, JSON.stringify(request).length);
    return ++turns <= 300 ? { call: 'page', args: { turns } } : request.messages[0].text;
  };
  const page = local('page', (args) => `${args.turns} `.padEnd(50_000, 'x'));
  const { client, histories } = await harness({
    tools: [page],
    models: [scripted(script, { contextTokens: 20_000 })],
    agent: { budget: { turns: 400, tokens: 1e9 } },
  });
  const run = await client.run('Read every page');
  expect(await run.result()).toMatchObject({
    confidence: 'high',
    usage: { turns: 301 },
    result: expect.stringMatching(/^Read every page\s+\[\d+ earlier turns left out/),
  });
  expect(largest).toBeLessThan(20_000 * 3);
  expect(Math.max(...(await histories(run.id)).map(({ events }) => events.length))).toBeLessThan(2100);
}, 300_000);

test('a model that says its context is full gets a shorter conversation, which still lists the writes', async () => {
  const shop = await startShop();
  const turns = [
    { call: 'buy', args: { amount: 1 } },
    ...[1, 2, 3].map((n) => ({ call: 'rows', args: { count: 250 + n } })),
  ];
  let base;
  const script = ({ request }) => {
    base ??= JSON.stringify(request).length;
    if (turns.length > 0) return turns.shift();
    if (JSON.stringify(request).length > base + 25_000)
      throw new ModelError('too long', { retryable: false, fault: 'context' });
    return request.messages[0].text;
  };
  const { run } = await harness({ tools: [rows, shop.buy()], models: [scripted(script, { contextTokens: 20_000 })] });
  expect((await run('Go')).result).toContain('- buy {"amount":1}: done');
});

test.each([
  [{ turns: 2 }, '2 turns'],
  [{ tokens: 1 }, '1 token'],
  [{ time: '1ms' }, '1 ms'],
])('running out of %j gives an explained partial answer', async (budget, words) => {
  const script = ({ request }) =>
    JSON.stringify(request.messages.at(-1)).includes('budget')
      ? 'So far, little.'
      : { call: 'rows', args: { count: 1 } };
  const { run } = await setUp(script, { tools: [rows], agent: { budget } });
  expect(await run('Go on for ever')).toMatchObject({
    status: 'completed',
    result: 'So far, little.',
    confidence: 'low',
    reason: expect.stringContaining(`budget of ${words}`),
  });
});

test('an answer that does not fit the output schema is corrected, a bounded number of times', async () => {
  const output = z.object({ total: z.number() });
  const script = ({ request, turn }) =>
    request.messages[0].text === 'Learn' && turn === 2
      ? '```json\n{"total":3}\n```'
      : turn === 0
        ? 'Three.'
        : '{"total":"3"}';
  const { run } = await setUp(script);
  expect((await run('Learn', { output })).result).toEqual({ total: 3 });
  expect(await run('Refuse', { output })).toMatchObject({
    error: { code: 'invalid_output', message: expect.stringContaining('total') },
    usage: { turns: 3 },
  });
});

test('continueFrom takes over the conversation and the files, within a scope', async () => {
  const script = [
    'Noted.',
    code('return tools.read_file({ path: "a.txt", as: "text" })'),
    ({ request, replies }) => `${request.messages[0].text} ${replies[0].text}`,
  ];
  const { run } = await setUp(script);
  const first = await run('Remember 42.', { files: [{ path: 'a.txt', data: 'hello' }] });
  expect((await run('What was it?', { continueFrom: first.runId })).result).toMatch(/Remember 42[^]*"hello"/);
  expect((await run('What was it?', { continueFrom: first.runId, scope: 'other' })).error.code).toBe('not_found');
});

test("a run's tools and instructions narrow what the model is told and may call", async () => {
  const shop = await startShop();
  const config = { tools: [rows, shop.buy()], agent: { instructions: 'Be brief.', createTools: false } };
  const calls = [{ name: 'buy', args: { amount: 1 } }];
  const { run, bodies } = await setUp([{ calls }, repeatReplies], config);
  expect((await run('Buy', { tools: ['rows'], instructions: 'Answer in French.' })).result).toContain(
    'Error (not_allowed)',
  );
  expect(bodies()[0]).toMatch(/Be brief.*Answer in French/);
  expect(bodies()[0]).not.toMatch(/The shop's buy|create_tool/);
  expect(shop.amounts()).toEqual([]);
});

test('a large catalog is searched, and the prompt does not grow with it', async () => {
  const sizes = [];
  for (const count of [100, 1000]) {
    const tools = [
      ...Array.from({ length: count }, (_, n) => local(`filler_${n}`, () => n)),
      local('wx', () => 'sunny', 'Weather forecast'),
    ];
    const call = ({ request, replies }) => {
      expect(request.tools.map(({ name }) => name)).toContain('wx');
      return { call: JSON.parse(replies[0].text)[0].name };
    };
    const { run, bodies } = await setUp([{ call: 'search_tools', args: { query: 'weather' } }, call, repeatReplies], {
      tools,
    });
    expect((await run('Umbrella?')).result).toBe('"sunny"');
    sizes.push(bodies()[0].length);
  }
  expect(sizes[1]).toBe(sizes[0]);
});

test('with no model, a run explains how to set one', async () => {
  const { run } = await harness();
  expect((await run('Hi')).error).toMatchObject({
    code: 'model_failed',
    message: expect.stringContaining('GEMINI_API_KEY'),
  });
});

test.each([
  'To count them, I will call the `rows` tool.',
  'The call is:\n```\n{"name": "rows", "arguments": {"count": 1}}\n```\nIt gives the rows.',
  '```js\nconst all = await tools.rows({ count: 1 });\n```',
])('a model that only describes a call is told that nothing ran: %j', async (text) => {
  const { run, bodies } = await setUp([text, { call: 'rows', args: { count: 1 } }, 'I used rows: 1.'], {
    tools: [rows],
  });
  expect(await run('Count')).toMatchObject({ result: 'I used rows: 1.', usage: { turns: 3 } });
  expect(bodies()[1]).toContain('Nothing was run');
});

test('an answer that only looks like a call stands when it is given again', async () => {
  const answer = 'For that I will use rows.';
  const { run } = await setUp([answer, answer], { tools: [rows] });
  expect(await run('How would you count?')).toMatchObject({ result: answer, usage: { turns: 2 } });
});

test.each([true, false])('a missing tool points to create_tool if createTools is on: %j', async (createTools) => {
  const { run } = await setUp([{ call: 'slugify', args: {} }, repeatReplies], { agent: { createTools } });
  expect((await run('Slugify')).result.includes('make it by calling create_tool')).toBe(createTools);
});
