import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createShop, tokenOf, WITH_TOKENS } from '../cli/shop.ts';
import { onSharedServer } from '../support/cli.ts';
import { eventually } from '../support/processes.ts';
import { fault, isBad, samples, texts, together } from '../support/samples.ts';
import { connect } from './support.ts';

const settings = { ...onSharedServer(), ...WITH_TOKENS };
const shop = createShop(settings);
let acme;
/** Another tenant, on the 2026 revision of the protocol, with few tools and little patience. */
let other;

beforeAll(async () => {
  shop.write('rates.csv', 'currency,rate\nEUR,2\n');
  [acme, other] = await Promise.all([
    connect(shop, settings, ['--scope', 'acme', '--context', '{"user":"user-7731"}', '--file', 'rates.csv']),
    connect(shop, settings, ['--scope', 'other', '--tools', 'buy,line_total', '--wait', '200ms'], {
      versionNegotiation: { mode: 'auto', probe: { timeoutMs: 100_000 } },
    }),
    shop.startWorker(),
  ]);
});

afterAll(async () => {
  await Promise.all([acme?.client.close(), other?.client.close()]);
  await shop.remove();
});

const finish = (mcp, { runId }) =>
  eventually(async () => {
    const report = await mcp.call('get_run', { runId, waitForAnswer: true });
    return report.status !== 'waiting' && report;
  });

const LINE_TOTAL = {
  name: 'line_total',
  description: 'The cost of a quantity of one part',
  input: { type: 'object', properties: { part: { type: 'string' }, quantity: { type: 'number' } } },
  uses: ['get_price'],
  code: 'return input.quantity * await tools.get_price({ part: input.part });',
  examples: [{ input: { part: 'nut', quantity: 3 }, output: 6, mocks: { get_price: 2 } }],
};

test('it offers five tools, and tells a model the declarations and the libraries', async () => {
  const { tools } = await acme.client.listTools();
  expect(tools.map(({ name }) => name).sort()).toEqual([
    'add_tool',
    'call_tool',
    'get_run',
    'run_code',
    'search_tools',
  ]);
  const { description } = tools.find(({ name }) => name === 'run_code');
  expect(description).toMatch(/get_price\(args: \{\s+part: string/);
  expect(description).toContain("import Decimal from 'decimal.js'");
  expect(description.slice(0, 2000)).toMatch(/search_tools[^]*It may import only: hyparquet/);
  expect(acme.client.getInstructions()).toContain('Never answer an approval');
});

test('search_tools gives declarations, and with no query lists the tools and the libraries', async () => {
  const [best] = await acme.call('search_tools', { query: 'purchase from a supplier' });
  expect(best).toMatchObject({ name: 'buy', effect: 'write', declaration: expect.stringContaining('amount: number') });
  const { content } = await acme.raw('search_tools', {});
  expect(JSON.parse(content[0].text).map(({ name }) => name)).toEqual(expect.arrayContaining(['buy', 'read_table']));
  expect(content.at(-1).text).toContain('papaparse');
});

test("a program uses tools, a library, its input, the client's files and the operator's", async () => {
  const code = `import { sum } from 'lodash-es';
    const [{ rate }] = await tools.read_table({ path: 'rates.csv', numbers: ['rate'] });
    const parts = [await tools.read_file({ path: 'a.txt' }), await tools.read_file({ path: 'b.txt' })];
    console.log('pricing', parts.length);
    return input.times * rate * sum(await Promise.all(parts.map((part) => tools.get_price({ part }))));`;
  const files = [
    { path: 'a.txt', text: 'cog' },
    { path: 'b.txt', base64: btoa('gear') },
  ];
  const { structuredContent, isError } = await acme.raw('run_code', { code, input: { times: 10 }, files });
  expect(structuredContent).toMatchObject({ status: 'completed', result: 140_000, logs: ['pricing 2'] });
  expect(isError).toBe(false);
  expect(shop.reads('cog')).toEqual([{ part: 'cog', scope: 'acme', context: { user: 'user-7731' } }]);
});

test('the examples in the descriptions work as they are written', async () => {
  const { tools } = await acme.client.listTools();
  const told = (tool) => tools.find(({ name }) => name === tool).description;
  const files = [{ path: 'orders.csv', text: 'total\n50\n150\n' }];
  expect(await acme.call('run_code', { code: /^Example: (.*)/m.exec(told('run_code'))[1], files })).toMatchObject({
    result: 1,
  });
  const manifest = { ...JSON.parse(told('add_tool').split('\n').at(-1)), name: 'as_told' };
  expect(await acme.call('add_tool', manifest)).toMatchObject({ result: { status: 'registered' } });
});

test('a failure is an error result that names its cause', async () => {
  expect(await acme.raw('run_code', { code: 'const a = 1;\nthrow new Error("no stock");' })).toMatchObject({
    isError: true,
    structuredContent: { status: 'failed', error: { code: 'program_error', line: 2 } },
  });
  const { error } = await acme.call('call_tool', { name: 'get_prize' });
  expect(error.message).toContain('Did you mean "get_price"?');
});

test('a purchase returns waiting, is not started twice, and get_run has it after a person approves', async () => {
  const request = { name: 'buy', args: { part: 'motor', amount: 5000 } };
  const waiting = await acme.call('call_tool', request);
  expect(waiting).toMatchObject({
    status: 'waiting',
    approvals: [{ kind: 'call', tool: 'buy', hint: 'Buy motor for $5000?', args: request.args }],
  });
  expect(JSON.stringify(waiting)).not.toContain('user-7731');
  expect(await acme.call('call_tool', request)).toMatchObject({ runId: waiting.runId, note: expect.any(String) });
  expect(await acme.call('get_run', { runId: waiting.runId })).toEqual(waiting);
  expect(shop.purchases('motor')).toEqual([]);

  await shop.json(['approve', waiting.approvals[0].id, '--by', 'ops']);
  expect(await finish(acme, waiting)).toMatchObject({ writes: [{ status: 'done', approvedBy: 'ops' }] });
  expect(shop.purchases('motor')).toHaveLength(1);
  expect((await acme.call('call_tool', request)).runId).not.toBe(waiting.runId);
});

const buying = (part, ...amounts) =>
  `for (const amount of [${amounts.join()}]) await tools.buy({ part: '${part}', amount }); console.log('bought'); return 'ok';`;

test('a dry run cannot be taken for the real thing, and a plan waits with its summary', async () => {
  const code = buying('lathe', 5, 2000);
  const dry = await acme.call('run_code', { code, dryRun: true });
  expect(dry).toMatchObject({
    status: 'rehearsed',
    dryRun: expect.stringContaining('nothing was written'),
    plan: { count: 2, wouldWrite: [{ args: { amount: 5 } }, { reasons: ['Buy lathe for $2000?'] }] },
  });
  expect(JSON.stringify(dry)).not.toMatch(/completed|bought|"ok"|"writes"|"result"/);
  expect(await acme.call('get_run', { runId: dry.runId, part: 'plan' })).toMatchObject({
    dryRun: dry.dryRun,
    text: expect.stringContaining('"amount":2000'),
  });

  const waiting = await acme.call('run_code', { code, plan: true });
  expect(waiting).toMatchObject({ status: 'waiting', approvals: [{ kind: 'plan', plan: { count: 2 } }] });
  expect((await acme.call('run_code', { code, dryRun: true })).status).toBe('rehearsed');
  expect(shop.purchases('lathe')).toEqual([]);
  await shop.json(['approve', waiting.approvals[0].id]);
  expect(await finish(acme, waiting)).toMatchObject({ status: 'completed', result: 'ok' });
  expect(shop.purchases('lathe')).toHaveLength(2);
});

test.each([
  ['2025', {}],
  ['2026', { versionNegotiation: { mode: 'auto', probe: { timeoutMs: 100_000 } } }],
])(
  "with --ask, a %s client's user answers a plan in a form, which never votes, even with a token",
  async (part, options) => {
    const mcp = await connect(shop, settings, ['--ask', ...tokenOf('dana')], {
      ...options,
      capabilities: { elicitation: {} },
    });
    const forms = [];
    let reply = { action: 'accept', content: { decision: 'approve' } };
    mcp.client.setRequestHandler('elicitation/create', ({ params }) => (forms.push(params.message), reply));
    const plan = (...amounts) => mcp.call('run_code', { code: buying(part, ...amounts), plan: true });
    try {
      expect(await plan(5, 2000)).toMatchObject({ writes: [{}, { approvedBy: expect.stringMatching(/\(MCP\)$/) }] });
      expect(forms).toEqual([expect.stringMatching(/1\. buy .*"amount":5}\n2\. buy .*2000}\n.*for \$2000/)]);

      expect(await plan(100_000)).toMatchObject({ approvals: [{ needs: ['2 people with the role finance'] }] });
      expect(forms).toHaveLength(1);

      reply = { action: 'cancel' };
      const { runId } = await plan(6);
      expect(await mcp.call('get_run', { runId })).toMatchObject({ status: 'waiting', approvals: [{ kind: 'plan' }] });
      expect(forms).toHaveLength(2);
      expect(shop.purchases(part).map(({ amount }) => amount)).toEqual([5, 2000]);
    } finally {
      await mcp.client.close();
    }
  },
);

test('a run that outlasts the wait returns early and goes on', async () => {
  const waiting = await other.call('call_tool', { name: 'buy', args: { part: 'pump', amount: 5, until: 'pump-sent' } });
  expect(waiting).toMatchObject({ status: 'waiting', runId: expect.any(String), approvals: [] });
  shop.write('pump-sent', '');
  expect(await finish(other, waiting)).toMatchObject({ result: { receipt: 'receipt for pump' } });
});

test('a client that gives up and asks again gets the first run, and buys once', async () => {
  const request = { name: 'buy', args: { part: 'belt', amount: 5, until: 'belt-sent' } };
  const timeout = new AbortController();
  const first = acme.call('call_tool', request, { signal: timeout.signal });
  await eventually(() => shop.purchases('belt').length > 0);
  timeout.abort();
  await expect(first).rejects.toThrow(/abort/i);
  await acme.client.listTools(undefined, { cacheMode: 'bypass' });
  shop.write('belt-sent', '');
  expect(await acme.call('call_tool', request)).toMatchObject({ status: 'completed', note: expect.any(String) });
  expect(shop.purchases('belt')).toHaveLength(1);
});

test('add_tool checks and tests the code, and the tool then works in its own scope only', async () => {
  const errorOf = async (code) => (await acme.call('add_tool', { ...LINE_TOTAL, code })).error.code;
  expect(await errorOf('return eval(input.part);')).toBe('unsafe_code');
  expect(await errorOf('return 7;')).toBe('tests_failed');
  expect(await acme.call('add_tool', LINE_TOTAL)).toMatchObject({ result: { status: 'registered', version: 1 } });

  const request = { name: 'line_total', args: { part: 'ax', quantity: 2 } };
  expect(await acme.call('call_tool', request)).toMatchObject({ result: 4000 });
  expect(await acme.call('search_tools', { query: 'line_total' })).toContainEqual(
    expect.objectContaining({ name: 'line_total' }),
  );
  expect(await other.call('search_tools', { query: 'line_total' })).toEqual([]);
  expect((await finish(other, await other.call('call_tool', request))).error.code).toBe('not_found');
});

test('a new tool that writes waits for its review', async () => {
  const report = await acme.call('add_tool', {
    ...LINE_TOTAL,
    name: 'buy_one',
    uses: ['buy'],
    code: 'return tools.buy({ part: input.part, amount: 1 });',
    examples: [{ input: { part: 'nut' }, output: 'ok', mocks: { buy: 'ok' } }],
  });
  expect(report).toMatchObject({ status: 'waiting', approvals: [{ kind: 'register', tool: 'buy_one' }] });
});

test("a client can neither choose a scope nor read another's run", async () => {
  const { runId } = await acme.call('run_code', { code: 'return 1' });
  for (const more of [{}, { part: 'result' }, { file: 'rates.csv' }]) {
    expect((await other.call('get_run', { runId, ...more })).error.code).toBe('not_found');
  }
  const files = [{ path: 'a.json', resultOf: runId }];
  expect((await other.call('run_code', { code: 'return 1', files })).error.code).toBe('not_found');
  expect(await other.raw('run_code', { code: 'return 1', scope: 'acme' })).toMatchObject({ isError: true });
});

test('--tools narrows what is found, declared and callable, and takes add_tool away', async () => {
  const { tools } = await other.client.listTools();
  expect(JSON.stringify(tools)).not.toMatch(/add_tool|get_price/);
  expect(await other.call('search_tools', { query: 'price of a part' })).toMatchObject([{ name: 'buy' }]);
  const refused = await finish(other, await other.call('call_tool', { name: 'get_price', args: { part: 'x' } }));
  expect(refused.error.code).toBe('not_allowed');
});

test("no file of the host is read on a client's word", async () => {
  shop.write('private.txt', 'for the host only');
  const path = join(shop.folder, 'private.txt');
  const code = "return tools.read_file({ path: 'private.txt' })";
  const { runId } = await acme.call('run_code', { code: 'return 2' });
  const replies = await Promise.all([
    ...[undefined, [path], [{ path }], [{ path: 'private.txt' }]].map((files) => acme.raw('run_code', { code, files })),
    ...[path, 'private.txt', '../private.txt'].map((file) => acme.raw('get_run', { runId, file })),
  ]);
  expect(replies.filter(({ isError }) => !isError)).toEqual([]);
  expect(JSON.stringify(replies)).not.toContain('for the host only');
});

test('a large result is a preview, and can be read by the page or given to the next program', async () => {
  const code = `for (let n = 0; n < 500; n++) console.log('line', n, 'x'.repeat(100));
    await tools.write_file({ path: 'out.txt', content: 'saved' });
    return Array.from({ length: 3000 }, (_, id) => ({ id, name: 'é😀' }));`;
  const report = await acme.call('run_code', { code });
  const { runId } = report;
  expect(report).toMatchObject({ truncated: ['result', 'logs'], type: 'Array<{ id: number; name: string }>' });
  expect(report.logs.at(-1)).toContain('line 499');
  expect(JSON.stringify(report).length).toBeLessThan(8000);

  let json = '';
  for (let offset = 0; offset !== undefined;) {
    const page = await acme.call('get_run', { runId, part: 'result', offset });
    [json, offset] = [json + page.text, page.nextOffset];
  }
  expect(JSON.parse(json)).toEqual(Array.from({ length: 3000 }, (_, id) => ({ id, name: 'é😀' })));
  expect(await acme.call('get_run', { runId, file: 'out.txt' })).toMatchObject({ text: 'saved' });
  const counted = await acme.call('run_code', {
    code: "return (await tools.read_table({ path: 'result.json' })).length",
    files: [{ path: 'result.json', resultOf: runId }],
  });
  expect(counted.result).toBe(3000);
});

test.each(['2512292042121000001', '0.12345678901234567891', '1e400'])(
  'the number %s, which would lose digits on its way in, is refused with its path',
  async (digits) => {
    const values = { ids: [1, JSON.rawJSON(digits)] };
    for (const [mcp, name, args, path] of [
      [acme, 'run_code', { code: 'return input', input: values }, 'input'],
      [other, 'call_tool', { name: 'buy', args: values }, 'args'],
      [acme, 'add_tool', { ...LINE_TOTAL, examples: [{ input: values, output: 1 }] }, 'examples[0].input'],
    ]) {
      expect(await mcp.raw(name, args)).toMatchObject({
        isError: true,
        content: [{ text: expect.stringContaining(`${path}.ids[1] in the arguments is ${digits}, which`) }],
      });
    }
  },
);

test('a number that loses nothing comes in, and a long one goes out with every digit', async () => {
  const input = { id: '2512292042121000001', wei: 1e18, third: 1 / 3 };
  const { result } = await acme.call('run_code', { code: 'return { ...input, next: BigInt(input.id) + 1n }', input });
  expect(result).toEqual({ ...input, next: '2512292042121000002' });
});

test("a client's JSON arrives equal, or is refused with its path", async () => {
  const all = await samples(texts, 60);
  const asWritten = (json) =>
    JSON.parse(json, (_key, value, { source }) => (typeof value === 'number' ? JSON.rawJSON(source) : value));
  const send = (json) =>
    acme.raw('run_code', { code: 'return JSON.stringify(input.v)', input: { v: asWritten(json) } });
  const good = together(all.filter((sample) => !isBad(sample) && sample.sent.length < 100));
  const { result } = (await send(`[${good.sent.join()}]`)).structuredContent;
  expect(fault(good, { value: JSON.parse(result) })).toBeUndefined();
  for (const sample of all.filter(isBad)) {
    expect(fault(sample, JSON.parse((await send(sample.sent)).content[0].text).error, 'input', 'v')).toBeUndefined();
  }
});

test("call_tool reads a model's null and its number as text as they were meant", async () => {
  const { writes } = await acme.call('call_tool', { name: 'buy', args: { part: 'pin', amount: '5', until: null } });
  expect(writes).toMatchObject([{ args: { part: 'pin', amount: 5 }, status: 'done' }]);
});
