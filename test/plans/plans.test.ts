import { expect, test } from '@jest/globals';
import { z } from '../../src/index.ts';
import { until } from '../support/harness.ts';
import { NO, statuses, YES } from '../support/shop.ts';
import { argsOf, buying, catching, openOffice } from './support.ts';

test('a plan shows every write with its reasons and totals, and one yes makes them all', async () => {
  const events = [];
  const { plan, client, shop } = await openOffice({ onEvent: (event) => events.push(event) });
  const { run, question } = await plan(`${buying(10, 2000, 0.1)} await tools.confirm({ to: 'ops' }); return 'paid';`);

  expect(question).toMatchObject({ kind: 'plan', totals: { buy: { count: 3, cost: 2010.1 }, confirm: { count: 1 } } });
  expect(question.lines).toEqual([
    { line: 1, tool: 'buy', args: { amount: 10 }, reasons: [], cost: 10 },
    { line: 2, tool: 'buy', args: { amount: 2000 }, reasons: ['It costs 2000; 1000 or more needs a yes.'], cost: 2000 },
    { line: 3, tool: 'buy', args: { amount: 0.1 }, reasons: [], cost: 0.1 },
    { line: 4, tool: 'confirm', args: { to: 'ops' }, reasons: [] },
  ]);
  expect(shop.amounts()).toEqual([]);
  const { approval } = await until(() => events.find(({ type }) => type === 'approval.requested'));
  expect(approval.hint).toBe('Make 4 writes: 3 buy (cost 2,010.1), 1 confirm?');
  expect(approval.args).toMatchObject({ count: 4, cost: 2010.1, first: { 1: { preview: '{"amount":2000}' } } });

  expect(await client.decide(question.id, YES)).toBe('accepted');
  const result = await run.result();
  expect(result).toMatchObject({ status: 'completed', result: 'paid', confidence: 'high' });
  expect(result.writes.map(({ approvedBy }) => approvedBy)).toEqual(['ops', 'ops', 'ops', 'ops']);
  expect(shop.amounts()).toEqual([10, 2000, 0.1]);
});

test('a plan that is denied, expires or is cancelled makes no write and leaves no file', async () => {
  const { plan, client, shop } = await openOffice();
  const code = `await tools.write_file({ path: 'a.txt', content: 'a' }); ${catching(1, 2)}`;
  const hasty = await openOffice({ approvals: { timeout: '100ms' } });
  const expired = hasty.exec(code, { plan: true });
  const denied = await plan(code);
  await client.decide(denied.question.id, { ...NO, note: 'Not today' });
  const cancelled = await plan(code);
  await cancelled.run.cancel();

  const error = { code: 'denied', message: 'The plan was denied by ops: Not today.' };
  expect(await denied.run.result()).toMatchObject({ status: 'failed', error, files: [] });
  expect(await cancelled.run.result()).toMatchObject({ status: 'cancelled', files: [] });
  expect(await expired).toMatchObject({ error: { code: 'expired' }, files: [] });
  expect(shop.amounts()).toEqual([]);
  expect(await client.approvals()).toEqual([]);
});

test('a struck line throws denied and an edited one sends the edit, and identical lines match in order', async () => {
  const { plan, client, shop } = await openOffice();
  const { run, question } = await plan(catching(5, 7, 5, 5, 9));
  expect(question.lines[2].reasons).toEqual(['It repeats line 1.']);

  const changes = { strike: [3], edits: { 4: { amount: 6 } } };
  expect(await client.decide(question.id, { ...YES, ...changes })).toBe('accepted');
  const result = await run.result();
  expect(shop.amounts()).toEqual([5, 7, 6, 9]);
  expect(result.result).toEqual(['denied']);
  expect(statuses(result)).toEqual(['done', 'done', 'denied', 'done', 'done']);
  expect(result.writes[3]).toMatchObject({ args: { amount: 6 }, edited: true });
  expect((await client.getApproval(question.id)).settlement).toMatchObject({ status: 'approved', ...changes });
});

test('calls that are made at once keep their own strikes and edits', async () => {
  const { plan, client } = await openOffice({ buy: { repeatable: true, run: ({ amount }) => amount } });
  const code = `return Promise.all([5, 5, 5, 5].map((amount) => tools.buy({ amount }).catch((error) => error.code)));`;
  const { run, question } = await plan(code);
  await client.decide(question.id, { ...YES, strike: [2], edits: { 3: { amount: 8 } } });
  expect((await run.result()).result).toEqual([5, 'denied', 8, 5]);
});

test('a strike that would change other lines writes nothing, and the new plan is asked', async () => {
  const { plan, next, client, shop } = await openOffice();
  const { run, question } = await plan(buying(1, 2, 3));
  await client.decide(question.id, { ...YES, strike: [2] });

  const second = await next(run);
  expect((await client.getApproval(question.id)).settlement).toMatchObject({ status: 'replaced', next: second.id });
  expect(argsOf(second)).toEqual([{ amount: 1 }]);
  expect(second.struck).toEqual([{ tool: 'buy', args: { amount: 2 }, by: 'ops' }]);
  expect(second.incomplete).toMatch(/failed after line 1: .*struck from the plan by ops/);
  expect(shop.amounts()).toEqual([]);
  expect(await client.decide(question.id, YES)).toBe('already_decided');

  await client.decide(second.id, YES);
  expect(await run.result()).toMatchObject({ status: 'failed', error: { code: 'denied' } });
  expect(shop.amounts()).toEqual([1]);
});

test('a strike that would leave none of the other lines is not taken for a yes to them', async () => {
  const { plan, next, client } = await openOffice();
  const { run, question } = await plan(buying(1, 2));
  await client.decide(question.id, { ...YES, strike: [1] });
  expect(await next(run)).toMatchObject({ lines: [], hint: expect.stringMatching(/None of its writes is left/) });
});

test('changes that cannot be made are refused, and the question stays open', async () => {
  const { plan, client, temporal, shop } = await openOffice();
  const { run, question } = await plan(catching(1, 2));
  const { id } = question;
  const refusals = [
    [{ strike: [3] }, /no line 3/],
    [{ strike: '1' }, /a list of line numbers/],
    [{ edits: { first: { amount: 1 } } }, /no line first/],
    [{ strike: [1], edits: { 1: { amount: 3 } } }, /both struck and edited/],
    [{ edits: { 2: { amount: 'ten' } } }, /Line 2: .*amount/],
    [{ edits: { 2: { amount: 2, memo: 'known after line 1' } } }, /memo would be sent as the words/],
    [{ edits: { 2: { amount: Number.NaN } } }, /NaN/],
    [{ args: { amount: 1 } }, /no field "args"/],
    [{ approved: false, strike: [1] }, /no field "strike"/],
  ];
  for (const [changes, message] of refusals)
    await expect(client.decide(id, Object.assign({}, YES, changes))).rejects.toThrow(message);

  const handle = temporal.workflow.getHandle(run.id);
  await handle.signal('decide', { id, approved: true, strike: [9] });
  await handle.signal('decide', { id, approved: true, strike: [1] });
  await run.result();
  expect(shop.amounts()).toEqual([2]);
  expect(await run.timeline()).toContainEqual(expect.objectContaining({ message: expect.stringMatching(/no line 9/) }));
});

test('an answer that comes while an edit is being judged counts, once that edit is rejected', async () => {
  const judging = Promise.withResolvers();
  const input = z.object({ amount: z.number().refine((amount) => amount > 0 || judging.promise) });
  const { plan, client } = await openOffice({ buy: { input } });
  const { run, question } = await plan(catching(1));
  const edit = client.decide(question.id, { ...YES, edits: { 1: { amount: -1 } } }).catch(({ code }) => code);
  await until(async () => (await client.getApproval(question.id)).answer);
  const no = client.decide(question.id, NO);
  setTimeout(() => judging.resolve(false), 200);
  expect([await edit, await no]).toEqual(['invalid_input', 'accepted']);
  expect((await run.result()).error.code).toBe('denied');
});

test('a write that differs from its line is not made, and the rest is a new plan that keeps the edits', async () => {
  const { plan, next, client, shop } = await openOffice();
  let price = 20;
  shop.on('read', () => ({ price }));
  shop.on('buy', () => void (price = 25));
  const code = `await tools.buy({ amount: 1 });
    await tools.buy({ amount: (await tools.read({})).price });
    await tools.buy({ amount: 3, at: Date.now() });
    await tools.buy({ amount: 4, at: new Date() }).catch(() => {});`;
  const { run, question } = await plan(code);
  await client.decide(question.id, { ...YES, strike: [4], edits: { 3: { amount: 33 } } });

  const second = await next(run);
  expect(shop.amounts()).toEqual([1]);
  expect(argsOf(second)).toEqual([{ amount: 25 }, { amount: 33 }]);
  expect(second).toMatchObject({ made: [{ args: { amount: 1 }, status: 'done' }], struck: [{ args: { amount: 4 } }] });
  expect(second.lines[1].edited).toEqual({ by: 'ops', original: question.lines[2].args });
  await client.decide(second.id, YES);
  await run.result();
  expect(shop.amounts()).toEqual([1, 25, 33]);
});

test('a struck write that comes back with other arguments says so, through further changes too', async () => {
  const { plan, next, client, shop } = await openOffice();
  shop.on('read', () => ({ price: 20 + shop.amounts().length }));
  const { run, question } = await plan(`await tools.buy({ amount: 1 });
    await tools.buy({ amount: (await tools.read({})).price }).catch(() => {});
    await tools.confirm({});
    await tools.book({});`);
  await client.decide(question.id, { ...YES, strike: [2] });

  const doubted = {
    lines: {
      0: { args: { amount: 21 }, reasons: ['It is new, and may be the write that an approver struck {"amount":20}.'] },
    },
    struck: { 0: { tool: 'buy', args: { amount: 20 }, by: 'ops' } },
  };
  const second = await next(run);
  expect(second).toMatchObject(doubted);
  await client.decide(second.id, { ...YES, strike: [2] });
  expect(await next(run)).toMatchObject(doubted);
  expect(shop.amounts()).toEqual([1]);
});

test('a program that tries a struck write again does not get it past the approver', async () => {
  const { plan, next, client } = await openOffice();
  const { run, question } = await plan('await tools.buy({ amount: 1 }).catch(() => tools.buy({ amount: 1 }));');
  await client.decide(question.id, { ...YES, strike: [1] });
  expect((await next(run)).lines[0].reasons).toEqual([expect.stringMatching(/struck {"amount":1}, asked for again/)]);
});

test('the clock, random numbers and random defaults repeat the rehearsal, and timers wait real time', async () => {
  const input = z.looseObject({ amount: z.number(), ref: z.string().default(() => crypto.randomUUID()) });
  const { plan, client, sent, workers, startWorker } = await openOffice({ buy: { input } });
  const code = `for (const amount of [1, 2]) {
      await tools.read({ amount });
      await tools.buy({ amount, at: Date.now(), luck: Math.random() });
      await sleep(150);
    }
    return Date.now();`;
  const { run, question } = await plan(code);
  await workers[0].stop();
  await startWorker();
  const approvedAt = Date.now();
  await client.decide(question.id, YES);

  expect((await run.result()).result).toBeGreaterThanOrEqual(approvedAt + 300);
  expect(sent('buy')).toEqual(argsOf(question));
  expect(sent('buy')[1].at - sent('buy')[0].at).toBeGreaterThanOrEqual(150);
});

test.each([
  ['a new version of the tool', { version: 2 }],
  ['a schema that makes something else of it', { input: z.object({ amount: z.number().transform((n) => n * 100) }) }],
  ['a reason that the line did not show', { confirm: () => 'The account is frozen.' }],
])('after a deploy with %s, the plan is asked again', async (_name, changes) => {
  const { plan, next, client, shop, workers, startWorker } = await openOffice();
  const { run, question } = await plan(buying(1));
  await workers[0].stop();
  await startWorker({ tools: [shop.buy(changes)] });
  await client.decide(question.id, YES);

  const second = await next(run);
  expect(shop.amounts()).toEqual([]);
  await client.decide(second.id, YES);
  await run.result();
  expect(shop.amounts()).toEqual([second.lines[0].args.amount]);
});

test('with approvals.plan, a job asks once if any line needs a yes, and otherwise not at all', async () => {
  const { exec, next, client, shop } = await openOffice({ approvals: { plan: true } });
  expect(await exec(buying(1, 2))).toMatchObject({ status: 'completed' });

  const run = await client.exec(buying(3, 1000, 2000));
  const question = await next(run);
  expect(shop.amounts()).toEqual([1, 2]);
  await client.decide(question.id, YES);
  await run.result();
  expect(shop.amounts()).toEqual([1, 2, 3, 1000, 2000]);

  // The rehearsal reads 5, and the real run 5,000.
  shop.on('read', (_args, number) => ({ price: number === 1 ? 5 : 5000 }));
  const dearer = await client.exec(`${buying(4)} await tools.buy({ amount: (await tools.read({})).price });`);
  const late = await next(dearer);
  expect(argsOf(late)).toEqual([{ amount: 5000 }]);
  await client.decide(late.id, NO);
  expect(statuses(await dearer.result())).toEqual(['done', 'denied']);
});

test('a deadline in the program withdraws its plan', async () => {
  const { exec, client, shop } = await openOffice({ approvals: { plan: true } });
  const result = await exec(`return Promise.race([tools.buy({ amount: 5000 }), sleep(1000).then(() => 'late')]);`);
  expect(result).toMatchObject({ status: 'completed', result: 'late', writes: [{ status: 'withdrawn' }] });
  expect(await client.approvals()).toEqual([]);
  expect(shop.amounts()).toEqual([]);
});

test('a single call is a plan of one line', async () => {
  const { next, client, shop } = await openOffice();
  const run = await client.call('buy', { amount: 5 }, { plan: true });
  await client.decide((await next(run)).id, { ...YES, edits: { 1: { amount: 6 } } });
  expect(await run.result()).toMatchObject({ status: 'completed' });
  expect(shop.amounts()).toEqual([6]);
});

test('a write whose key is done is no line, and two lines with one key are one write', async () => {
  const { plan, call, client, shop } = await openOffice({ buy: { key: ({ amount }) => amount } });
  await call('buy', { amount: 1 });
  const { run, question } = await plan(buying(1, 2, 2));
  expect(question.totals).toEqual({ buy: { count: 2, cost: 2 } });
  expect(question.lines[1].note).toMatch(/key of line 1/);
  await client.decide(question.id, YES);
  expect(await run.result()).toMatchObject({ status: 'completed' });
  expect(shop.amounts()).toEqual([1, 2]);
});

test('lines that wait behind an unknown write go on once it is settled, with no new plan', async () => {
  const { plan, next, client, shop } = await openOffice({ buy: { concurrency: 1 } });
  shop.on('buy', (_args, number) => (number === 1 ? 500 : undefined));
  const { run, question } = await plan(`await Promise.all([1, 2, 3].map((amount) => tools.buy({ amount })));`);
  await client.decide(question.id, YES);
  const outcome = await next(run);
  await client.decide(outcome.id, { outcome: 'happened' });
  expect(statuses(await run.result())).toEqual(['done', 'done', 'done']);
  expect(shop.amounts().toSorted((a, b) => a - b)).toEqual([1, 2, 3]);
});

test('a reset after a plan was applied writes nothing again', async () => {
  const { plan, client, shop, reset } = await openOffice();
  const { run, question } = await plan(`for (const amount of [1, 2]) await tools.buy({ amount, at: Date.now() });`);
  await client.decide(question.id, { ...YES, edits: { 2: { amount: 3 } } });
  await run.result();
  expect(await (await reset(run.id)).result()).toMatchObject({ status: 'completed' });
  expect(shop.amounts()).toEqual([1, 3]);
});

test('a plan is carried through continue-as-new at any point', async () => {
  const { plan, next, client, shop, histories } = await openOffice({ worker: { historyEvents: 50 } });
  shop.on('read', () => ({ price: shop.amounts().length === 0 ? 20 : 25 }));
  const code = `await Promise.allSettled([1, 2, 3, 4].map((amount) => tools.buy({ amount })));
    await tools.buy({ amount: (await tools.read({})).price });`;
  const { run, question } = await plan(code);
  await expect(client.decide(question.id, { ...YES, edits: { 1: {} } })).rejects.toThrow(/amount/);
  await client.decide(question.id, { ...YES, strike: [2] });
  await client.decide((await next(run)).id, { ...YES, edits: { 1: { amount: 26 } } });
  await run.result();
  expect(shop.amounts().toSorted((a, b) => a - b)).toEqual([1, 3, 4, 26]);
  expect((await histories(run.id)).length).toBeGreaterThan(3);
});

test('a long plan keeps its lines out of history, and one past the limit is refused', async () => {
  const { plan, exec, histories, shop } = await openOffice({ approvals: { maxPlanLines: 1200 } });
  const many = (lines) => `for (let amount = 1; amount <= ${lines}; amount++) await tools.buy({ amount });`;
  const { run, question } = await plan(many(1200));
  expect(question.lines.at(-1)).toMatchObject({ line: 1200, args: { amount: 1200 } });
  expect(JSON.stringify(await histories(run.id)).length).toBeLessThan(50_000);

  const { error } = await exec(many(Infinity), { plan: true });
  expect(error).toMatchObject({ code: 'limit_exceeded', message: expect.stringMatching(/1,200 lines.*maxPlanLines/) });
  expect(shop.amounts()).toEqual([]);
});

test('approved lines that the job no longer wants are not made, and the timeline names them', async () => {
  const { plan, client, shop } = await openOffice();
  shop.on('read', (_args, number) => ({ due: number === 1 ? [1, 2, 3] : [1, 3] }));
  const { run, question } = await plan(`for (const amount of (await tools.read({})).due) await tools.buy({ amount });`);
  await client.decide(question.id, YES);
  await run.result();
  expect(shop.amounts()).toEqual([1, 3]);
  const message = 'The job ended without making 1 line of its plan: 2.';
  expect(await run.timeline()).toContainEqual(expect.objectContaining({ type: 'notice', message }));
});
