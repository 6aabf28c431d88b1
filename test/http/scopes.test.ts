import { expect, test } from '@jest/globals';
import { cached, defineCascade, defineTool, scripted, ToolError, z } from '../../src/index.ts';
import { doubler, purchase, served } from './support.ts';

const program = (code, more) => ({ kind: 'program', code, ...more });
const call = (tool, args, more) => ({ kind: 'call', tool, args, ...more });
const PARTS = ['writes', 'files', 'logs', 'code', 'lineage', 'undo', 'resume'];

test("to a token, another scope's runs, files and questions look just like ones that do not exist", async () => {
  const { as, purchases } = await served();
  const [acme, globex] = [as('acme'), as('globex')];
  const theirs = await acme.ask(
    purchase('motor', { id: 'order-1', files: [{ path: 'plan.txt', text: 'secret plan' }] }),
  );
  const own = await globex.ask(purchase('belt'));
  expect([theirs.scope, own.scope]).toEqual(['acme', 'globex']);

  const reach = async (who, run, question) => [
    await who.get(`runs/${run}`),
    await who.get(`runs/${run}/events`),
    await who.get(`runs/${run}/file?path=plan.txt`),
    await who.get(`runs/${run}/task`),
    ...(await Promise.all(PARTS.map((part) => who.get(`runs/${run}/${part}`)))),
    await who.get(`approvals/${question}`),
    await who.post(`approvals/${question}/decision`, { approved: false }),
    await who.post(`runs/${run}/cancel`),
  ];
  const refused = await reach(globex, 'order-1', theirs.id);
  expect(refused.map(({ status }) => status)).toEqual(Array(14).fill(404));
  expect(JSON.stringify(refused).replaceAll('order-1', 'none').replaceAll(theirs.id, 'none')).toBe(
    JSON.stringify(await reach(globex, 'none', 'none')),
  );
  expect((await globex.get('approvals')).body).toEqual({ total: 1, approvals: [own] });
  for (const query of ['runId=order-1', 'search=motor'])
    expect((await globex.get(`approvals?${query}`)).body.total).toBe(0);
  expect((await globex.get('runs')).body).toMatchObject([{ runId: own.runId }]);
  for (const list of [
    'runs',
    'approvals',
    'tools',
    'tools/buy',
    'tools/buy/versions',
    'made-tools',
    'breakers',
    'audit',
    'audit.csv',
    'audit.jsonl',
    'usage',
  ]) {
    expect((await globex.get(`${list}?scope=acme`)).status).toBe(403);
  }
  expect((await globex.post('runs', purchase('nut', { scope: 'acme' }))).status).toBe(403);
  expect((await globex.post('runs', purchase('nut', { id: 'order-1' }))).status).toBe(409);

  await as('ana').ask(purchase('chain'));
  expect((await as('both').get('approvals')).body).toEqual({ total: 2, approvals: [theirs, own] });
  expect((await as('both').get('runs')).body).toHaveLength(2);
  expect((await as('both').post('runs', purchase('nut'))).body.error.message).toContain('name one as "scope"');
  expect((await reach(acme, 'order-1', theirs.id)).map(({ status }) => status)).toEqual([...Array(13).fill(200), 202]);
  expect(purchases).toEqual([]);
});

test("a made tool is its scope's alone: in the API, in calls, in programs and in the agent's search", async () => {
  const search = [{ call: 'search_tools', args: { query: 'doubles a number' } }, ({ replies }) => replies[0].text];
  const { as, client } = await served({ models: [scripted(search)] });
  await (await client.tools.add(doubler, { scope: 'acme' })).result();

  const seenBy = async (who) => {
    const replies = await Promise.all(['tools', 'made-tools', 'tools/double', 'tools/double/versions'].map(who.get));
    const [direct, nested, agent] = await Promise.all([
      who.finish(call('double', { n: 4 })),
      who.finish(program('return tools.double({ n: 4 })')),
      who.finish({ kind: 'agent', task: 'Find it' }),
    ]);
    const listed = replies.map(({ status, body }) => status === 200 && JSON.stringify(body).includes('"double"'));
    return [...listed, direct.result === 8, nested.result === 8, agent.result.includes('"double"')];
  };
  expect(await seenBy(as('acme'))).toEqual(Array(7).fill(true));
  expect(await seenBy(as('globex'))).toEqual(Array(7).fill(false));
});

test("a run gets nothing from another scope's cache, errors or breaker", async () => {
  let isUp = true;
  const balance = defineCascade({
    name: 'balance',
    description: 'The balance of the account',
    input: z.object({}),
    effect: 'read',
    strategies: [
      {
        name: 'live',
        level: 'ideal',
        run: (_, { scope }) => (isUp ? `${scope} has 5` : Promise.reject(new ToolError(`no answer about ${scope}`))),
      },
      cached({ level: 'good', maxAge: '1h' }),
    ],
    breaker: { failures: 1, cooldown: '1h' },
  });
  const { as } = await served({ tools: [balance] });
  await as('acme').finish(call('balance'));
  isUp = false;
  await as('acme').finish(call('balance'));
  expect((await as('acme').finish(call('balance'))).result).toMatchObject({
    result: 'acme has 5',
    errors: [{ message: expect.stringMatching(/breaker is open.*no answer about acme/) }],
  });

  const other = await as('globex').finish(call('balance'));
  expect(other).toMatchObject({
    status: 'failed',
    error: { message: expect.stringContaining('no answer about globex') },
  });
  expect(JSON.stringify([other, await as('globex').get(`runs/${other.runId}/events`)])).not.toContain('acme');
});

test("a limited token sees and resets only its own scopes' breakers", async () => {
  const failing = (name, breaker) =>
    defineCascade({
      name,
      description: 'A source that is down',
      input: z.object({}),
      effect: 'read',
      strategies: [{ name: 'live', level: 'ideal', run: () => Promise.reject(new ToolError('down')) }],
      breaker,
    });
  const { as } = await served({ tools: [failing('own'), failing('shared', { key: () => 'eu' })] });
  await Promise.all([
    as('acme').finish(call('own')),
    as('globex').finish(call('own')),
    as('acme').finish(call('shared')),
  ]);
  const seenBy = async (name, query = '') => (await as(name).get(`breakers${query}`)).body.map(({ scope }) => scope);
  expect(await seenBy('ana')).toEqual(['acme', 'globex', undefined]);
  expect(await seenBy('acme')).toEqual(['acme']);
  expect(await seenBy('both', '?scope=globex')).toEqual(['globex']);

  const reset = async (who, name, scope) => (await as(who).post('breakers/reset', { name, scope })).status;
  expect(await reset('approver', 'own/live')).toBe(403);
  expect(await reset('acme', 'own/live', 'globex')).toBe(403);
  expect(await reset('acme', 'shared/live/eu')).toBe(404);
  expect(await reset('acme', 'own/live')).toBe(200);
  expect(await seenBy('ana')).toEqual(['globex', undefined]);
  expect(await reset('ana', 'shared/live/eu')).toBe(200);
  expect(await seenBy('ana')).toEqual(['globex']);
});

test("a write's own key neither returns nor conflicts with another scope's receipt", async () => {
  const refund = defineTool({
    name: 'refund',
    description: 'Refund an order',
    input: z.object({ order: z.string() }),
    effect: 'write',
    key: ({ order }) => order,
    run: (_, { scope, idempotencyKey }) => ({ scope, idempotencyKey }),
  });
  const { as } = await served({ tools: [refund] });
  const results = [];
  for (const name of ['acme', 'acme', 'globex'])
    results.push((await as(name).finish(call('refund', { order: '17' }))).result);
  expect(results[1]).toEqual(results[0]);
  expect(results[2].scope).toBe('globex');
  expect(results[2].idempotencyKey).not.toBe(results[0].idempotencyKey);
});

test("a run cannot read another scope's files, or take over its conversation", async () => {
  const read = { call: 'read_file', args: { path: 'plan.txt' } };
  const model = scripted(({ turn, replies }) => (turn % 2 === 0 ? read : replies[0].text));
  const { as } = await served({ models: [model] });
  const files = [{ path: 'plan.txt', text: 'secret plan' }];
  const { runId } = await as('acme').finish({ kind: 'agent', task: 'Read it', files });
  const again = { kind: 'agent', task: 'Again', continueFrom: runId };
  expect((await as('acme').finish(again)).result).toContain('secret plan');

  const others = await Promise.all([again, call('read_file', read.args)].map(as('globex').finish));
  expect(others).toMatchObject([{ error: { code: 'not_found' } }, { error: { code: 'not_found' } }]);
  expect((await as('globex').finish(call('list_files'))).result).toEqual([]);
});
