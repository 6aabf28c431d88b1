import { expect, test } from '@jest/globals';
import { defineCascade, z } from '../../src/index.ts';
import { standInFor } from '../../src/plans/stand-in.ts';
import { YES } from '../support/shop.ts';
import { argsOf, buying, openOffice } from './support.ts';

const output = z.object({ booking: z.string(), total: z.number(), status: z.string().default('ok') });
const simulated = (shop) => [
  shop.tool('book', 'write', { output, simulate: () => ({ booking: 'preview', total: 360 }) }),
];

test('a dry run makes no write, asks nobody, skips sleeps and leaves no file', async () => {
  const { dry, client, shop } = await openOffice();
  const result = await dry(`await tools.write_file({ path: 'n.txt', content: '5000' });
    await sleep(86_400_000);
    await tools.buy({ amount: Number(await tools.read_file({ path: 'n.txt' })) });
    console.log('paid');
    return 'paid';`);
  expect(result).toMatchObject({
    status: 'completed',
    result: null,
    logs: [],
    files: [],
    writes: [],
    confidence: 'high',
  });
  expect(argsOf(result.plan)).toEqual([{ amount: 5000 }]);
  expect(shop.amounts()).toEqual([]);
  expect((await client.getRun(result.runId)).started.dryRun).toBe(true);

  expect(await dry('return 7;')).toMatchObject({ result: 7, plan: { lines: [] } });
  expect(await dry('return (;')).toMatchObject({ status: 'failed', error: { code: 'program_error' } });
  const single = await (await client.call('buy', { amount: 1 }, { dryRun: true })).result();
  expect(single).toMatchObject({ plan: { totals: { buy: { count: 1 } } }, writes: [] });
  await expect(client.tools.repair('any', { dryRun: true })).rejects.toThrow(/dryRun/);
});

test.each([
  ['stand-ins', undefined],
  ['simulated results', simulated],
])('%s that are passed on are known after their own line, and real results take their place', async (_name, more) => {
  const { plan, client, sent } = await openOffice({ more });
  const code = `const stays = [await tools.book({ nights: 1 }), await tools.book({ nights: 2 })];
    for (const { booking, total } of stays) await tools.confirm({ booking, total, fee: 360, other: 137 });
    await tools.confirm({ whole: stays[0] });
    return stays[1].booking;`;
  const { run, question } = await plan(code);
  const after = (line) => ({
    booking: `known after line ${line}`,
    total: `known after line ${line}`,
    fee: 360,
    other: 137,
  });
  expect(argsOf(question).slice(2)).toEqual([after(1), after(2), { whole: 'known after line 1' }]);

  await client.decide(question.id, { ...YES, edits: { 4: { ...after(2), fee: 1 } } });
  expect((await run.result()).result).toBe('bk_2');
  expect(sent('confirm')).toMatchObject([
    { booking: 'bk_1', total: 400, fee: 360 },
    { booking: 'bk_2', total: 400, fee: 1 },
    { whole: { booking: 'bk_1' } },
  ]);
});

test('an edit that keeps a result shows the real one, when it is asked again after that write', async () => {
  const { plan, next, client, shop, sent } = await openOffice({ more: simulated });
  shop.on('read', () => ({ price: sent('book').length }));
  const { run, question } = await plan(`const { booking } = await tools.book({});
    await tools.buy({ amount: (await tools.read({})).price });
    await tools.confirm({ booking, fee: 1 });`);
  await client.decide(question.id, { ...YES, edits: { 3: { booking: 'known after line 1', fee: 2 } } });

  const second = await next(run);
  expect(second.lines[1].args).toEqual({ booking: 'bk_1', fee: 2 });
  expect(second.lines[1].given).toBeUndefined();
  await client.decide(second.id, YES);
  await run.result();
  expect(sent('confirm')).toEqual([{ booking: 'bk_1', fee: 2 }]);
});

test('a total says how many lines it leaves out, because their cost rests on a stand-in', async () => {
  const { plan } = await openOffice();
  const { question } = await plan(`${buying(10)} await tools.buy({ amount: (await tools.book({})).total });`);
  expect(question.hint).toBe('Make 3 writes: 2 buy (cost 10, plus 1 line of unknown cost), 1 book?');
});

test('a field that the program branches on does not hide where the others come from', async () => {
  const { dry } = await openOffice({ more: simulated });
  const { plan } = await dry(`const { status, booking } = await tools.book({});
    if (status !== 'ok') throw new Error('No room');
    await tools.confirm({ booking });`);
  expect(plan.lines[1].unknown).toEqual([{ path: ['booking'], line: 1 }]);
});

test.each([
  ['a text', '`Booked ${booking}`', 'Booked bk_1'],
  ['a number', 'Math.round(total * 2)', 800],
])('%s that is worked out from a result is asked again once it is known', async (_name, expression, real) => {
  const { plan, next, client, sent } = await openOffice({ more: simulated });
  const { run, question } = await plan(`const { booking, total } = await tools.book({});
    await tools.confirm({ value: ${expression} });`);
  expect(question.lines[1]).toMatchObject({
    args: { value: 'known after line 1' },
    unknown: [{ line: 1, rehearsed: expect.anything() }],
  });
  await client.decide(question.id, YES);

  const second = await next(run);
  expect(sent('confirm')).toEqual([]);
  expect(argsOf(second)).toEqual([{ value: real }]);
  await client.decide(second.id, YES);
  await run.result();
  expect([sent('book').length, sent('confirm')]).toEqual([1, [{ value: real }]]);
});

test('a real result is judged again: a hint may name the real id, but another amount asks', async () => {
  const more = (shop) => [
    ...simulated(shop),
    shop.tool('confirm', 'write', { confirm: ({ booking }) => `Confirm ${booking}?` }),
  ];
  const { plan, next, client, shop, sent } = await openOffice({ more });
  shop.on('book', () => ({ booking: 'bk_1', total: 9000 }));
  const { run, question } = await plan(`const { booking, total } = await tools.book({});
    await tools.confirm({ booking });
    await tools.buy({ amount: total });`);
  await client.decide(question.id, YES);

  expect((await next(run)).lines).toMatchObject([{ args: { amount: 9000 }, reasons: [expect.stringMatching(/9000/)] }]);
  expect([sent('confirm'), shop.amounts()]).toEqual([[{ booking: 'bk_1' }], []]);
});

test.each([
  ['a read takes a stand-in', 'await tools.read({ id: stay.booking })', /read needs the real result/],
  ['a read takes a made-up number', 'await tools.read({ id: stay.total })', /read needs the real result/],
  ['a read needs a yes', 'await tools.guarded({})', /guarded needs a yes/],
  ['the program throws', 'stay.rooms.length', /failed after line 1/],
  [
    'a write refuses a stand-in',
    'await tools.strict({ id: stay.booking }).catch(() => {})',
    /Give that tool a simulate/,
  ],
  ['the program polls', 'while (!(await tools.read({})).ready) await sleep(60_000)', /waits for read/],
])('the plan ends, and says so, where %s', async (_name, step, reason) => {
  const more = (shop) => [
    shop.tool('guarded', 'read', { confirm: true }),
    shop.tool('strict', 'write', { input: z.object({ id: z.string().startsWith('bk_') }) }),
  ];
  const { dry, sent } = await openOffice({ more });
  const result = await dry(`const stay = await tools.book({}); ${step}; ${buying(1)}`);
  expect(result).toMatchObject({
    confidence: 'low',
    plan: { lines: [{ tool: 'book' }], incomplete: expect.stringMatching(reason) },
  });
  expect(sent('read').filter((args) => 'id' in args)).toEqual([]);
  expect(sent('guarded')).toEqual([]);
});

test('a read that only happens to take an equal value is made', async () => {
  const { dry, sent } = await openOffice();
  const { plan } = await dry(`await tools.book({}); await tools.read({ page: 137 }); ${buying(1)}`);
  expect([plan.lines.length, plan.incomplete, sent('read')]).toEqual([2, undefined, [{ page: 137 }]]);
});

test('row numbers that keep meeting simulated totals do not end a plan', async () => {
  const more = (shop) => [
    shop.tool('book', 'write', { simulate: ({ n }) => ({ total: n * 2 }) }),
    shop.tool('read', 'read', { run: () => ({}) }),
  ];
  const { dry } = await openOffice({ more });
  const { plan } = await dry('for (let n = 1; n <= 150; n++) { await tools.read({ n }); await tools.book({ n }); }');
  expect([plan.lines.length, plan.incomplete]).toEqual([150, undefined]);
});

test('lines that differ only in an earlier result are found in any order', async () => {
  const { plan, client, shop, sent } = await openOffice();
  shop.on('read', () => ({ order: sent('book').length === 0 ? [0, 1, 2, 3, 4] : [3, 0, 4, 1] }));
  const { run, question } = await plan(`const stays = [];
    for (let n = 0; n < 5; n++) stays.push(await tools.book({ n }));
    for (const n of (await tools.read({})).order) await tools.confirm({ booking: stays[n].booking });`);
  await client.decide(question.id, YES);
  await run.result();
  expect(sent('confirm').map(({ booking }) => booking)).toEqual(['bk_4', 'bk_1', 'bk_5', 'bk_2']);
});

test('what comes after the end of a plan is asked in the next', async () => {
  const { plan, next, client, shop } = await openOffice();
  shop.on('read', ({ id }) => ({ price: id === 'bk_1' ? 7 : 0 }));
  const { run, question } = await plan(`const { booking } = await tools.book({});
    await tools.buy({ amount: (await tools.read({ id: booking })).price });`);
  await client.decide(question.id, YES);
  const second = await next(run);
  expect(argsOf(second)).toEqual([{ amount: 7 }]);
  await client.decide(second.id, YES);
  expect(await run.result()).toMatchObject({ status: 'completed' });
});

test('cascades are read down their strategies, and a write cascade is one line', async () => {
  const cascade = (shop, name, effect) =>
    defineCascade({
      name,
      description: name,
      input: z.looseObject({}),
      output: z.object({ id: z.string() }),
      effect,
      expose: 'both',
      strategies: [
        { name: 'first', level: 'ideal', run: shop.send('down') },
        { name: 'second', level: 'good', run: shop.send(name) },
      ],
    });
  const { plan, client, shop, sent } = await openOffice({
    more: (own) => [cascade(own, 'quote', 'read'), cascade(own, 'order', 'write')],
  });
  shop.on('down', () => 400);
  shop.on('quote', () => ({ id: 'q1' }));
  shop.on('order', () => ({ id: 'o1' }));
  const { run, question } = await plan(`const order = await tools.order((await tools.quote({})).result);
    await tools.confirm({ order: order.result.id });`);
  expect(argsOf(question)).toEqual([{ id: 'q1' }, { order: 'known after line 1' }]);
  await client.decide(question.id, YES);
  await run.result();
  expect([sent('order'), sent('confirm')]).toEqual([[{ id: 'q1' }], [{ order: 'o1' }]]);
});

test('a stand-in fits the schema that shapes it', () => {
  const Node = z.object({
    id: z.uuid(),
    get children() {
      return z.array(Node);
    },
  });
  const schemas = [
    z.object({
      at: z.iso.datetime(),
      mail: z.email(),
      url: z.url(),
      rate: z.number().min(0).max(1),
      n: z.int().min(500),
    }),
    z.object({ state: z.enum(['a', 'b']), maybe: z.string().nullable(), pair: z.tuple([z.boolean(), z.literal(3)]) }),
    z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('x'), id: z.string() }),
      z.object({ kind: z.literal('y') }),
    ]),
    z.array(z.string()).min(3),
    z.string(),
    z.null(),
    Node,
  ];
  for (const schema of schemas) expect(schema.safeParse(standInFor(z.toJSONSchema(schema), 1)).error).toBeUndefined();
});
