import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { defineCascade, defineTool, scripted, ToolError } from '../../src/index.ts';
import { harness, until } from '../support/harness.ts';
import { answer, bank, ended, payAll, statuses, undone } from './support.ts';

test('an undo asks with its list, goes newest first, and names what has no undo', async () => {
  const { tools, log, keys } = bank();
  const h = await harness({ tools });
  const run = await ended(h.client.exec(`await tools.notify({ text: 'hi' }); ${payAll('a', 'b')}`));
  const list = {
    undo: [{ args: { to: 'b' } }, { args: { to: 'a' } }],
    left: [{ tool: 'notify', reason: 'notify has no undo.' }],
  };
  expect(await run.previewUndo()).toMatchObject(list);

  const undo = await run.undo();
  const [question] = await h.questions(undo);
  expect(question).toMatchObject({ kind: 'undo', args: { count: 2, left: 1 }, ...list });
  expect(log).toHaveLength(3);
  await expect(run.undo()).rejects.toThrow(`Run "${undo.id}" is undoing`);
  await h.client.decide(question!.id, { approved: true, by: 'ops' });

  const result = await undo.result();
  expect(log.slice(3)).toEqual(['undo id-b', 'undo id-a']);
  expect(new Set(keys).size).toBe(5);
  expect(result).toMatchObject({
    status: 'completed',
    confidence: 'low',
    undo: { undone: list.undo, left: list.left },
  });
  expect(result.reason).toContain('notify {"text":"hi"}: notify has no undo.');
  expect(result.writes).toMatchObject([2, 1].map((at) => ({ tool: 'undo:pay', undoes: keys[at], approvedBy: 'ops' })));
  expect(statuses(await run.result())).toEqual(['done', 'undone', 'undone']);

  expect((await ended(run.undo())).end.undo).toMatchObject({ undone: [], left: list.left });
  expect(log).toHaveLength(5);
});

test('a denied undo undoes nothing, and one that fails is named and can be tried again', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  const run = await ended(h.client.exec(payAll('a', 'b')));
  const denied = await run.undo();
  await answer(h, denied, { approved: false });
  expect(await denied.result()).toMatchObject({ error: { code: 'denied' }, undo: { undone: [] }, writes: [] });

  refuse.add('undo id-b');
  expect(await undone(h, run)).toMatchObject({
    status: 'failed',
    undo: { undone: [{ args: { to: 'a' } }], left: [{ reason: 'Its undo failed: The bank refused undo id-b.' }] },
  });
  expect(statuses(await run.result())).toEqual(['undone', 'done']);
  refuse.clear();
  expect(await undone(h, run)).toMatchObject({ status: 'completed', confidence: 'high' });
  expect(log).toEqual(['a', 'b', 'undo id-a', 'undo id-b']);
});

test('an unknown write is settled first, and an unknown undo is not sent again or reported as done', async () => {
  const { tools, log, lose } = bank({ key: ({ to }: { to: string }) => to, timeout: '200ms' });
  const h = await harness({ tools });
  lose.add('a').add('undo id-a');
  const run = await h.client.exec(payAll('a'));
  await h.questions(run);
  await run.cancel();
  await run.result();

  const undo = await run.undo();
  expect((await answer(h, undo, { outcome: 'happened', result: { id: 'id-a' } })).kind).toBe('outcome');
  expect((await answer(h, undo)).kind).toBe('undo');
  expect(await h.questions(undo)).toMatchObject([{ kind: 'outcome', tool: 'undo:pay' }]);
  await undo.cancel();
  const { undo: report, writes } = await undo.result();
  expect(report).toMatchObject({
    undone: [],
    left: [{ reason: expect.stringContaining('whether its undo happened') }],
  });
  expect((await h.call('pay', { to: 'a' })).error?.message).toContain('Settle the undo first');

  expect(await h.client.decide(writes[0]!.key, { outcome: 'happened' })).toBe('accepted');
  expect(statuses(await run.result())).toEqual(['undone']);
  expect(log).toEqual(['a', 'undo id-a']);
});

test('a write whose result was lost is undone only once it has been given one', async () => {
  const { tools, log, lose } = bank();
  const h = await harness({ tools });
  lose.add('a');
  const run = await h.client.call('pay', { to: 'a' });
  await answer(h, run, { outcome: 'happened' });
  await run.result();
  expect((await ended(run.undo())).end.undo?.left).toMatchObject([
    { reason: expect.stringContaining('result was lost') },
  ]);
  expect(log).toEqual(['a']);

  const { key } = (await run.result()).writes[0]!;
  expect(await h.client.complete(key, { result: { id: 'found' } })).toBe('accepted');
  expect(await h.client.complete(key, { result: { id: 'other' } })).toBe('already_completed');
  await undone(h, run);
  expect(log).toEqual(['a', 'undo found']);
});

test('an own key gets a new generation, and a run that only reused it has nothing to undo', async () => {
  const { tools, log, keys } = bank({ key: ({ to }: { to: string }) => to });
  const h = await harness({ tools });
  const first = await ended(h.client.call('pay', { to: 'a' }));
  const second = await ended(h.client.call('pay', { to: 'a' }));
  expect((await ended(second.undo())).end.undo).toEqual({ undone: [], left: [] });

  const undo = await first.undo();
  expect(await h.questions(undo)).toMatchObject([{ undo: [{ reusedBy: [second.id] }] }]);
  const third = await ended(h.client.call('pay', { to: 'a' }));
  await answer(h, undo);
  expect((await answer(h, undo)).hint).toContain(third.id);
  await undo.result();

  const again = await h.call('pay', { to: 'a' });
  expect(again.writes).toEqual([{ tool: 'pay', args: { to: 'a' }, key: keys[2], status: 'done' }]);
  expect((await h.call('pay', { to: 'a' })).writes[0]).toMatchObject({ key: keys[2], reused: true });
  expect(log).toEqual(['a', 'undo id-a', 'a']);
  expect(keys[2]).not.toBe(keys[0]);
});

test('the strategy that wrote is undone, with the parsed arguments and the bare result', async () => {
  class Cents {
    value: number;
    constructor(value: number) {
      this.value = value;
    }
  }
  const seen: unknown[] = [];
  const book = defineCascade({
    name: 'book',
    description: 'Book a room',
    effect: 'write',
    input: z.object({
      on: z.coerce.date(),
      price: z.number().transform((n) => new Cents(n * 100)),
      ref: z.string().default(() => crypto.randomUUID()),
    }),
    strategies: [
      {
        name: 'direct',
        level: 'ideal',
        run: () => Promise.reject(new ToolError('full')),
        undo: () => seen.push('direct'),
      },
      {
        name: 'agency',
        level: 'good',
        run: (args, ctx) => (seen.push(args, ctx.idempotencyKey), 'B7'),
        undo: (args, result, ctx) => seen.push(args, ctx.originalKey, result),
      },
    ],
  });
  const h = await harness({ tools: [book] });
  const result = await undone(h, await ended(h.client.call('book', { on: '2027-03-01', price: 5 })));
  expect(result).toMatchObject({ confidence: 'high', undo: { undone: [{ strategy: 'agency' }] } });
  expect(seen[0]).toMatchObject({ on: new Date('2027-03-01'), price: new Cents(500) });
  expect(seen.slice(2)).toStrictEqual([seen[0], seen[1], 'B7']);
});

test('an atomic agent takes back what it wrote inside a made tool, and no model can undo', async () => {
  const { tools, log } = bank();
  const script = scripted([
    { calls: [{ name: 'pay_two', args: {} }] },
    { calls: [{ name: 'undo:pay', args: { to: 'a' } }] },
    () => {
      expect(log).toEqual(['a', 'b']);
      throw new Error('The model is gone.');
    },
  ]);
  const h = await harness({ tools, models: [script], modelPatience: { outage: '10ms' } });
  const adding = await h.client.tools.add({
    name: 'pay_two',
    description: 'Pay a and b',
    input: { type: 'object' },
    uses: ['pay'],
    code: payAll('a', 'b'),
    examples: [],
  });
  await answer(h, adding);
  await adding.result();
  const result = await h.run('Pay both', { atomic: true });
  expect(result).toMatchObject({ status: 'failed', error: { code: 'model_failed' }, undo: { left: [] } });
  expect(log).toEqual(['a', 'b', 'undo id-b', 'undo id-a']);
});

test('an atomic run keeps its writes when it completes, and says what it undid when it fails', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  expect((await h.exec(payAll('x'), { atomic: true })).undo).toBeUndefined();
  refuse.add('c');
  const result = await h.exec(payAll('a', 'b', 'c'), { atomic: true });
  expect(result.reason).toBe('The bank refused c. Undone: 2 × pay.');
  expect(statuses(result)).toEqual(['undone', 'undone', 'failed', 'done', 'done']);
  expect(log).toEqual(['x', 'a', 'b', 'undo id-b', 'undo id-a']);
});

test('a cancelled atomic run undoes itself through continue-as-new, and still ends as cancelled', async () => {
  const { tools, log } = bank();
  const h = await harness({ tools, worker: { historyEvents: 100 } });
  const names = Array.from({ length: 20 }, (_, index) => `n${index}`);
  const run = await h.client.exec(`for (const to of input.names) await tools.pay({ to }); await sleep(3_600_000);`, {
    atomic: true,
    input: { names },
  });
  await until(() => log.length === 20);
  const before = (await h.histories(run.id)).length;
  await run.cancel();
  expect(await run.result()).toMatchObject({ status: 'cancelled', undo: { left: [] } });
  expect(log.slice(20)).toEqual(names.toReversed().map((name) => `undo id-${name}`));
  expect((await h.histories(run.id)).length).toBeGreaterThan(before);
  const handle = h.temporal.workflow.getHandle(run.id);
  await handle.result().catch(() => undefined);
  expect((await handle.describe()).status.name).toBe('CANCELLED');
});

test('a rule says who may undo, for an atomic run too', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools, approvals: { undo: { role: 'finance', notRequester: true } } });
  expect((await h.exec(payAll('x'), { atomic: true })).error?.code).toBe('not_allowed');
  refuse.add('b');
  const atomic = await h.client.exec(payAll('a', 'b'), { atomic: true, by: 'sam' });
  await answer(h, atomic, { approved: false, by: 'dana', roles: ['finance'] });
  expect((await atomic.result()).undo?.left).toMatchObject([{ reason: 'The undo was denied by dana.' }]);

  await expect(atomic.undo()).rejects.toThrow('it must be known who asks');
  const undo = await atomic.undo({ by: 'lee' });
  const [{ id }] = (await h.questions(undo)) as [{ id: string }];
  for (const vote of [{ by: 'sam', roles: ['finance'] }, { by: 'lee', roles: ['finance'] }, { by: 'dana' }]) {
    expect(await h.client.decide(id, { approved: true, ...vote })).toBe('not_eligible');
  }
  await h.client.decide(id, { approved: true, by: 'dana', roles: ['finance'] });
  expect((await undo.result()).writes).toMatchObject([{ approvers: ['dana'], status: 'done' }]);
  expect(log).toEqual(['a', 'undo id-a']);
});

test('a reset does not make an undone write again, and a follow-up is told of the undo', async () => {
  const { tools, log } = bank();
  const heard: string[] = [];
  const model = scripted(({ request: { messages } }) => {
    heard.push(JSON.stringify(messages));
    return messages.length === 1 ? { calls: [{ name: 'pay', args: { to: 'a' } }] } : 'Done.';
  });
  const h = await harness({ tools, models: [model] });
  const run = await ended(h.client.run('Pay a'));
  await undone(h, run);
  await h.run('Is a paid?', { continueFrom: run.id });
  expect(heard.at(-1)).toContain('1 write of this conversation has been undone');
  await (await h.reset(run.id)).result();
  expect(heard.at(-1)).toContain('has since been undone');
  expect(log).toEqual(['a', 'undo id-a']);
});

test('only a write, or a strategy of one, has an undo', () => {
  const common = { name: 't', description: 'd', input: z.object({}), undo() {} };
  expect(() => defineTool({ ...common, effect: 'read', run() {} })).toThrow('only a write has an undo');
  const strategies = [{ name: 's', level: 'ideal' as const, run() {} }];
  expect(() => defineCascade({ ...common, effect: 'write', strategies })).toThrow('belongs on each strategy');
});

test('the undo of a write in conflict does not pass for a clean one', async () => {
  const { tools, keys } = bank();
  const h = await harness({ tools });
  const run = await ended(h.client.call('pay', { to: 'a' }));
  expect(await h.client.complete(keys[0]!, { error: 'Returned' })).toBe('conflict');
  const undo = await run.undo();
  expect((await answer(h, undo)).hint).toContain('In conflict');
  expect(await undo.result()).toMatchObject({ confidence: 'low', undo: { undone: [{ conflict: true }] } });
});

test('an atomic run that is reset does not undo, unasked, the run that resumed it', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  refuse.add('b');
  const run = await ended(h.client.exec(payAll('a', 'b'), { atomic: true }));
  refuse.clear();
  const resumed = await ended(run.resume({ code: payAll('a', 'b') }));
  await h.reset(run.id);
  await until(async () => (await run.status()) === 'waiting');
  expect((await answer(h, run, { approved: false })).hint).toContain(resumed.id);
  await run.result();
  expect(log).toEqual(['a', 'undo id-a', 'a', 'b']);
});
