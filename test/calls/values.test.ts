/** Values through whole runs: the client, the API, Temporal, the sandbox, made tools, questions and the store. */
import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { defineTool, z } from '../../src/index.ts';
import { scripted } from '../../src/testing.ts';
import { served } from '../http/support.ts';
import { harness } from '../support/harness.ts';
import { fault, isBad, outcomeOf, samples, texts, together, values } from '../support/samples.ts';
import { openShop, statuses, YES } from '../support/shop.ts';

const ID = '2512292042121000001';
const tool = (name, effect, run, options) =>
  defineTool({ name, description: name, input: z.object({ v: z.unknown() }), effect, expose: 'both', run, ...options });

test('a value crosses every step of a run equal, or is refused with its path', async () => {
  const all = await samples(values, 120);
  const good = all.filter((sample) => !isBad(sample));
  const got = [];
  const { client, questions, workers, startWorker } = await harness({
    tools: [
      tool('save', 'write', ({ v }) => (got.push(v), v), { confirm: true }),
      tool('give', 'read', ({ v }) => ({ v: all[v].sent })),
    ],
  });
  const code = 'export default async ({ v }) => v';
  const made = await client.tools.add({
    name: 'pass_on',
    description: 'Passes on',
    code,
    examples: [
      { input: { v: 1 }, output: 1 },
      { input: { v: 'a' }, output: 'a' },
    ],
  });
  expect((await made.result()).status).toBe('completed');

  // Together they are a blob, and the small ones ride in history.
  const small = good.filter(({ arrives }) => JSON.stringify(arrives).length < 60).slice(0, 30);
  for (const sample of [together(good), together(small)]) {
    const run = await client.exec('return tools.save({ v: await tools.pass_on({ v: input.v }) })', {
      input: { v: sample.sent },
    });
    const [question] = await questions(run);
    await workers.at(-1).stop();
    await startWorker();
    await client.decide(question.id, YES);
    const { result, writes } = await run.result();
    for (const value of [question.args.v, got.at(-1), writes[0].args.v, result])
      expect(fault(sample, { value })).toBeUndefined();
  }

  const giving = `return Promise.all(Array.from({ length: ${all.length} }, (_, v) =>
    tools.give({ v }).then(({ v }) => ({ value: v }), ({ message }) => ({ message }))))`;
  const { result } = await (await client.exec(giving)).result();
  expect(all.flatMap((sample, index) => fault(sample, result[index], 'v') ?? [])).toEqual([]);

  for (const sample of all.filter(isBad)) {
    const v = { v: sample.sent };
    for (const starting of [
      () => client.call('save', v),
      () => client.exec('1', { input: v }),
      () => client.exec('1', { context: v }),
    ]) {
      expect(fault(sample, await outcomeOf(starting), 'v')).toBeUndefined();
    }
  }
  expect(got).toHaveLength(2);
});

test('JSON sent to the API arrives equal, or is refused with its path', async () => {
  const all = await samples(texts, 60);
  const api = (await served({ tools: [tool('echo', 'read', ({ v }) => v)] })).as('ana');
  const body = (sent) => `{"kind":"call","tool":"echo","args":{"v":${sent}}}`;
  const good = together(all.filter((sample) => !isBad(sample)));
  expect(fault(good, { value: (await api.finish(body(`[${good.sent.join()}]`))).result })).toBeUndefined();
  for (const sample of all.filter(isBad)) {
    expect(fault(sample, (await api.post('runs', body(sample.sent))).body.error, 'args', 'v')).toBeUndefined();
  }
});

test('an undefined condition deletes nothing, from a program or the library', async () => {
  const input = z.object({ where: z.record(z.string(), z.string()), note: z.string().optional() });
  const { client, shop } = await openShop({ input, action: undefined });
  const results = [
    await client.exec('await tools.buy({ where: { id: input.id } })'),
    await client.exec(`await tools.buy({ where: { id: input.id }, note: '${'x'.repeat(3000)}' })`),
    await client.call('buy', { where: { id: undefined } }),
    await client.exec('await tools.buy(input)', { input: { where: { id: undefined } } }),
  ].map((run) => run.result());
  for (const { error } of await Promise.all(results)) {
    expect(error).toMatchObject({ code: 'invalid_input', message: expect.stringContaining('where.id is undefined') });
  }
  await (await client.exec(`await tools.buy({ where: { id: 'a' }, note: undefined })`)).result();
  expect(shop.requests('buy').map(({ args }) => args)).toEqual([{ where: { id: 'a' } }]);
});

test('a write that returns NaN is done, and its caller is told that the result is not valid', async () => {
  const { client } = await openShop({ run: () => ({ fee: NaN }) });
  const result = await (await client.call('buy', { amount: 1 })).result();
  expect([statuses(result), result.error.message]).toEqual([
    ['done'],
    expect.stringContaining('fee in the result is NaN'),
  ]);
});

test('the result that a person states for a write is held to the same rules', async () => {
  const { client, questions, shop } = await openShop();
  shop.on('buy', () => 500);
  const run = await client.call('buy', { amount: 1 });
  const [{ id }] = await questions(run);
  for (const bad of [NaN, Number(ID), new Uint8Array(1)]) {
    await expect(client.decide(id, { outcome: 'happened', result: { id: bad } })).rejects.toThrow(
      'id in the result is',
    );
  }
  await client.decide(id, { outcome: 'happened', result: { id: BigInt(ID) } });
  expect((await run.result()).result).toEqual({ id: ID });
});

test("a number that another language's client sends, and that was rounded when it was read, goes no further", async () => {
  const { client, temporal, settings, questions, shop } = await openShop({ action: undefined });
  const start = (kind, input) =>
    temporal.workflow.execute(kind, { workflowId: randomUUID(), taskQueue: settings.taskQueue, args: [input] });
  const id = Number(ID);
  for (const starting of [
    () => start('call', { tool: 'buy', args: { amount: 1, id } }),
    () => start('program', { code: 'return input', input: { id } }),
  ]) {
    const { error } = await starting().catch(({ cause }) => cause.details[0]);
    expect(error).toMatchObject({ code: 'invalid_input', message: expect.stringMatching(/id in .* rounded/) });
  }
  shop.on('buy', () => 500);
  const run = await client.call('buy', { amount: 2 });
  const [question] = await questions(run);
  await temporal.workflow.getHandle(run.id).signal('decide', { id: question.id, outcome: 'happened', result: { id } });
  expect([(await run.result()).error.code, shop.amounts()]).toEqual(['invalid_output', [2]]);
});

test("a model's null and its list as text are read as meant, and its answer keeps a long id", async () => {
  const input = z.object({ tags: z.array(z.string()), note: z.string().optional() });
  const model = scripted([{ call: 'buy', args: { tags: '["a"]', note: null } }, `{"id":${ID}}`]);
  const { client, shop } = await openShop({ input, action: undefined }, { models: [model] });
  const { result, writes } = await (await client.run('Tag it', { output: z.object({ id: z.string() }) })).result();
  expect([shop.requests('buy')[0].args, writes[0].args, result]).toEqual([
    { tags: ['a'] },
    { tags: ['a'] },
    { id: ID },
  ]);
});
