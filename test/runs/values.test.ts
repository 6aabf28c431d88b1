/** Values through whole runs: the client, the API, Temporal, the sandbox, made tools, questions and the store. */
import { expect, test } from '@jest/globals';
import { defineTool, z } from '../../src/index.ts';
import { scripted } from '../../src/testing.ts';
import { served } from '../http/support.ts';
import { harness } from '../support/harness.ts';
import { expectEqual, expectRefused, samples, texts, values } from '../values/samples.ts';
import { openShop, statuses, YES } from './shop.ts';

const ID = '2512292042121000001';
const tool = (name, effect, run, options) =>
  defineTool({ name, description: name, input: z.object({ v: z.unknown() }), effect, expose: 'both', run, ...options });
const isBad = ({ bad }) => bad.length > 0;
const together = (all) => ({ sent: all.map(({ sent }) => sent), arrives: all.map(({ arrives }) => arrives) });

test('a value crosses every step of a run equal, or is refused with its path', async () => {
  const all = await samples(values, 120);
  const good = all.filter((sample) => !isBad(sample));
  const got = [];
  const { client, questions, workers, startWorker } = await harness({
    tools: [
      tool('save', 'write', ({ v }) => (got.push(v), v), { confirm: true }),
      tool('give', 'read', ({ v }) => all[v].sent),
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
    for (const each of [question.args.v, got.at(-1), writes[0].args.v, result]) expectEqual(each, sample);
  }

  const giving = `return Promise.all(Array.from({ length: ${all.length} }, (_, v) => tools.give({ v }).catch(String)))`;
  const { result } = await (await client.exec(giving)).result();
  for (const [index, sample] of all.entries()) {
    if (!isBad(sample)) expectEqual(result[index], sample);
    else if (sample.bad[0].length === 0) expect(result[index]).toContain('not valid: the result is');
    else expectRefused(result[index], sample);
  }

  for (const sample of all.filter(isBad)) {
    const v = { v: sample.sent };
    for (const starting of [
      () => client.call('save', v),
      () => client.exec('1', { input: v }),
      () => client.exec('1', { context: v }),
    ]) {
      expectRefused(await starting().catch(({ message }) => message), sample, 'v');
    }
  }
  expect(got).toHaveLength(2);
});

test('JSON sent to the API arrives equal, or is refused with its path', async () => {
  const all = await samples(texts, 60);
  const api = (await served({ tools: [tool('echo', 'read', ({ v }) => v)] })).as('ana');
  const body = (sent) => `{"kind":"call","tool":"echo","args":{"v":${sent}}}`;
  const good = together(all.filter((sample) => !isBad(sample)));
  expectEqual((await api.finish(body(`[${good.sent.join()}]`))).result, good);
  for (const sample of all.filter(isBad)) {
    expectRefused((await api.post('runs', body(sample.sent))).body.error.message, sample, 'args', 'v');
  }
});

test('an undefined condition deletes nothing, from a program or the library', async () => {
  const input = z.object({ where: z.record(z.string(), z.string()), note: z.string().optional() });
  const { client, shop } = await openShop({ input, action: undefined });
  const results = [
    await client.exec('await tools.buy({ where: { id: input.id } })'),
    await client.exec(`await tools.buy({ where: { id: input.id }, note: '${'x'.repeat(3000)}' })`),
    await client.call('buy', { where: { id: undefined } }),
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
