import { expect, test } from '@jest/globals';
import { scripted } from '../../src/index.ts';
import { NO, statuses, YES } from '../support/shop.ts';
import { argsOf, buying, catching, openOffice } from './support.ts';

const code = (text) => ({ call: 'run_code', args: { code: text } });
const buys = (...amounts) => ({ calls: amounts.map((amount) => ({ name: 'buy', args: { amount } })) });
const repeatReplies = ({ replies }) => replies.map(({ text }) => text).join('\n');
const withAgent = (turns, config = {}) => openOffice({ models: [scripted(turns)], ...config });

test("an agent's program is one plan, and the model is told what was struck and edited", async () => {
  const { client, next, shop } = await withAgent([code(catching(1, 2, 3)), repeatReplies]);
  const run = await client.run('Pay', { plan: true });
  await client.decide((await next(run)).id, { ...YES, strike: [1], edits: { 3: { amount: 30 } } });

  const { result } = await run.result();
  expect(result).toContain('buy {"amount":1}: denied');
  expect(result).toContain('buy {"amount":30}: done, with these arguments, which an approver put in place of yours');
  expect(shop.amounts()).toEqual([2, 30]);
});

test("a turn's direct writes are one plan, and a struck one does not withdraw the rest", async () => {
  const { client, next, shop } = await withAgent([buys(1, 2000, 3), repeatReplies], { approvals: { plan: true } });
  const run = await client.run('Pay');
  const question = await next(run);
  expect(argsOf(question)).toEqual([{ amount: 1 }, { amount: 2000 }, { amount: 3 }]);
  await client.decide(question.id, { ...YES, strike: [2], note: 'Too dear' });

  expect((await run.result()).result).toContain('buy was struck from the plan by ops: Too dear.');
  expect(shop.amounts()).toEqual([1, 3]);
});

test.each([
  ['denied', NO],
  ['struck', { ...YES, strike: [1] }],
  ['edited', { ...YES, edits: { 1: { amount: 10 } } }],
])('after its line was %s, an agent cannot pay in parts unasked', async (_name, answer) => {
  const turns = [code(catching(5000)), buys(900, 901), 'Done'];
  const { client, next, shop } = await withAgent(turns, { approvals: { plan: true } });
  const run = await client.run('Pay');
  await client.decide((await next(run)).id, answer);
  const second = await next(run);
  expect(argsOf(second)).toEqual([{ amount: 900 }, { amount: 901 }]);
  await client.decide(second.id, NO);
  expect(statuses(await run.result()).slice(1)).toEqual(['denied', 'withdrawn']);
  expect(shop.amounts()).not.toContain(900);
});

test("an agent's dry run ends at its first plan, and the model never sees the rehearsal", async () => {
  const heard = [];
  const script = ({ turn, replies, request }) => {
    heard.push(...replies.map(({ text }) => text));
    const first = [
      { name: 'create_tool', args: { name: 'add', description: 'Adds' } },
      { name: 'guarded', args: {} },
      { name: 'write_file', args: { path: 'a.txt', content: 'a' } },
    ];
    return [{ calls: first }, code(buying(1, 2))][turn] ?? JSON.stringify(request.messages.slice(-2));
  };
  const more = (own) => [own.tool('guarded', 'read', { confirm: true })];
  const { run, client, shop } = await withAgent(script, { more });
  const dry = await run('Pay', { dryRun: true });

  expect(dry).toMatchObject({ status: 'completed', result: null, files: [], writes: [], usage: { turns: 2 } });
  expect(argsOf(dry.plan)).toEqual([{ amount: 1 }, { amount: 2 }]);
  expect(heard).toEqual([
    expect.stringMatching(/makes no tools/),
    expect.stringMatching(/asks nobody/),
    expect.any(String),
  ]);
  expect([shop.amounts(), await client.tools.made()]).toEqual([[], []]);
  expect((await run('And?', { continueFrom: dry.runId })).result).toMatch(/dry run.*none of its writes was made/);
});

const BOOK_AND_PAY = {
  name: 'book_and_pay',
  description: 'Books and pays',
  input: { type: 'object' },
  uses: ['read', 'book', 'buy'],
  code: `export default async ({ nights }) => {
    const { booking } = await tools.book({ nights });
    const { price } = await tools.read({ nights });
    await tools.buy({ amount: price * nights, booking, at: Date.now(), luck: Math.random() });
    return { booking };
  };`,
};

test('the writes of made tools are lines of the plan, and a new plan starts in the middle of them', async () => {
  const { client, next, plan, shop, sent } = await openOffice();
  const adding = await client.tools.add(BOOK_AND_PAY);
  await client.decide((await next(adding)).id, YES);
  await adding.result();
  let price = 10;
  shop.on('read', ({ nights }) => ({ price: nights === 2 ? price : 10 }));

  const { run, question } = await plan(
    `for (const nights of [1, 2]) await tools.confirm(await tools.book_and_pay({ nights }));`,
  );
  expect(question.lines.map(({ tool, args }) => [tool, args.booking])).toEqual([
    ['book', undefined],
    ['buy', 'known after line 1'],
    ['confirm', 'known after line 1'],
    ['book', undefined],
    ['buy', 'known after line 4'],
    ['confirm', 'known after line 4'],
  ]);
  price = 11;
  await client.decide(question.id, YES);

  const second = await next(run);
  expect(argsOf(second)).toMatchObject([{ amount: 22, booking: 'bk_2' }, { booking: 'bk_2' }]);
  expect(second.made).toHaveLength(4);
  await client.decide(second.id, YES);
  await run.result();
  expect(sent('buy')).toEqual([Object.assign({}, question.lines[1].args, { booking: 'bk_1' }), second.lines[0].args]);
  expect(sent('confirm')).toEqual([{ booking: 'bk_1' }, { booking: 'bk_2' }]);
});
