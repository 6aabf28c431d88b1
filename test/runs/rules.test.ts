import { expect, test } from '@jest/globals';
import { createClient } from '../../src/client.ts';
import { scripted, z } from '../../src/index.ts';
import { argsOf, catching, openOffice } from '../plans/support.ts';
import { afterTest, until } from '../support/harness.ts';
import { YES } from '../support/shop.ts';

const confirm = ({ amount }) =>
  amount >= 1000 && { hint: `Pay $${amount}?`, role: 'finance', quorum: amount > 10_000 ? 2 : 1, notRequester: true };
const openBank = ({ buy, ...config } = {}) => openOffice({ buy: { confirm, action: undefined, ...buy }, ...config });
const yes = (by, roles = ['finance']) => ({ approved: true, by, roles });

async function askedFor(amount, config) {
  const bank = await openBank(config);
  const run = await bank.client.call('buy', { amount }, { by: 'sam' });
  const question = await bank.next(run);
  return { ...bank, run, question, vote: (answer) => bank.client.decide(question.id, answer) };
}

test('a quorum takes different people with the role, none of them the requester', async () => {
  const events = [];
  const { client, run, question, vote, shop } = await askedFor(20_000, { onEvent: (event) => events.push(event) });
  const rule = { role: 'finance', quorum: 2, notRequester: true };
  expect(question).toMatchObject({ hint: 'Pay $20000?', rules: [rule], startedBy: 'sam' });

  for (const answer of [yes('kim', ['sales']), yes('sam'), yes(' Sam'), { approved: true, roles: ['finance'] }]) {
    expect(await vote(answer)).toBe('not_eligible');
  }
  expect(await vote({ ...yes('kim', []), approved: false })).toBe('not_eligible');
  expect(await client.relay(question.id, yes('lee'))).toBe('not_eligible');
  for (const by of ['dana', 'dana', 'DANA ', 'dana']) expect(await vote(yes(by))).toBe('recorded');
  expect(await client.getApproval(question.id)).toMatchObject({ needs: [{ voters: ['dana'], missing: 1 }] });
  expect(await until(() => events.find(({ type }) => type === 'approval.voted'))).toMatchObject({ by: 'dana' });
  expect(shop.amounts()).toEqual([]);

  expect(await vote(yes('lee'))).toBe('accepted');
  expect((await run.result()).writes).toMatchObject([
    { status: 'done', approvedBy: 'lee', approvers: ['dana', 'lee'] },
  ]);
});

test('one eligible no denies, whatever the votes so far', async () => {
  const { run, vote } = await askedFor(20_000);
  await vote(yes('dana'));
  expect(await vote({ ...yes('lee'), approved: false })).toBe('accepted');
  expect(await vote(yes('kim'))).toBe('already_decided');
  expect((await run.result()).error.code).toBe('denied');
});

test('a bare signal is no vote under a rule', async () => {
  const { temporal, run, question, vote, shop } = await askedFor(20_000);
  await vote(yes('dana'));
  const handle = temporal.workflow.getHandle(run.id);
  const voters = [yes('dana'), yes('lee')];
  for (const signal of [YES, yes('lee'), { ...YES, voters }, { ...YES, args: { amount: 1 } }, { approved: false }]) {
    await handle.signal('decide', { id: question.id, ...signal });
  }
  expect(await handle.query('settlement', question.id)).toBe('waiting');
  expect(await vote({ ...yes('kim'), approved: false })).toBe('accepted');
  expect([(await run.result()).error.message, shop.amounts()]).toEqual(['buy was denied by kim.', []]);
});

test('at the deadline, the votes that were stored count, and signals do not', async () => {
  const { client, settings, temporal, next, shop } = await openBank({ approvals: { timeout: '10s' } });
  const cutOff = await createClient({ ...settings, namespace: 'elsewhere' });
  afterTest(() => cutOff.close());
  const [voted, signalled] = await Promise.all(
    [2000, 3000].map((amount) => client.call('buy', { amount }, { by: 'sam' })),
  );
  const { id } = await next(voted);
  await expect(cutOff.decide(id, yes('lee'))).rejects.toThrow(/saved and was in time/);
  const other = await next(signalled);
  await temporal.workflow.getHandle(signalled.id).signal('decide', { id: other.id, ...YES });

  expect((await signalled.result()).error.code).toBe('expired');
  await voted.result();
  expect(shop.amounts()).toEqual([2000]);
});

test('an edit after the first vote discards it, and the old question cannot approve the new arguments', async () => {
  const { client, next, run, question, vote, shop } = await askedFor(20_000);
  await vote(yes('dana'));
  expect(await vote({ ...yes('lee'), args: { amount: 30_000 } })).toBe('recorded');
  expect(await vote(yes('dana'))).toBe('already_decided');

  const second = await next(run);
  expect(second).toMatchObject({ args: { amount: 30_000 }, votes: [{ by: 'lee' }] });
  expect((await client.getApproval(question.id)).settlement).toMatchObject({ status: 'replaced', next: second.id });
  expect(await client.decide(second.id, yes('lee'))).toBe('recorded');
  expect(await client.decide(second.id, yes('dana'))).toBe('accepted');
  expect((await run.result()).writes).toMatchObject([
    { args: { amount: 30_000 }, edited: true, approvers: ['lee', 'dana'] },
  ]);
  expect(shop.amounts()).toEqual([30_000]);
});

test('an edit is judged afresh: it may need fewer votes, or a rule that the question did not have', async () => {
  const lowered = await askedFor(20_000);
  expect(await lowered.vote({ ...yes('lee'), args: { amount: 2000 } })).toBe('accepted');
  await lowered.run.result();
  expect(lowered.shop.amounts()).toEqual([2000]);

  const { temporal, next, run, question, shop } = await askedFor(5, {
    buy: { confirm: (args) => confirm(args) || true },
  });
  await temporal.workflow.getHandle(run.id).signal('decide', { id: question.id, ...YES, args: { amount: 5000 } });
  expect(await next(run)).toMatchObject({
    rules: [{ role: 'finance' }],
    votes: [],
    hint: 'Pay $5000? It was edited by ops.',
  });
  expect(shop.amounts()).toEqual([]);
});

test('an edit that is not valid changes nothing, and one that the schema turns into something else is shown first', async () => {
  const input = z.object({ amount: z.number().transform((n) => n * 100), memo: z.string().default('none') });
  const { client, next, run, question, vote, sent } = await askedFor(5, { buy: { input, confirm: true } });
  expect(question).toMatchObject({ args: { amount: 500 }, given: { amount: 5 }, inputs: { buy: { type: 'object' } } });
  await expect(vote({ ...YES, args: { memo: 'x' } })).rejects.toThrow(/amount.*all the arguments/);
  await expect(vote({ ...YES, args: { amount: 5, mem: 'x' } })).rejects.toThrow(/mem/);

  await vote({ ...YES, args: { amount: 500 } });
  const second = await next(run);
  expect([second.args.amount, sent('buy')]).toEqual([50_000, []]);
  expect(second.hint).toContain('The schema has made amount 50000, which the edit did not say.');
  await client.decide(second.id, { ...YES, args: { amount: 500, memo: 'rent' } });
  await run.result();
  expect(sent('buy')).toEqual([{ amount: 50_000, memo: 'rent' }]);
});

test('an edited call is made once through a reset, and the model is told of the edit', async () => {
  const turns = [{ call: 'buy', args: { amount: 5000 } }, ({ replies }) => replies[0].text];
  const { client, next, reset, shop } = await openBank({ models: [scripted(turns)] });
  const run = await client.run('Pay', { by: 'sam' });
  await client.decide((await next(run)).id, { ...yes('lee'), args: { amount: 50 } });
  expect((await run.result()).result).toMatch(/"amount":50}: done, with these arguments/);
  await (await reset(run.id)).result();
  expect(shop.amounts()).toEqual([50]);
});

test('notRequester fails a call whose starter nobody vouched for, whatever its input claims', async () => {
  const { client, call, exec, temporal, settings, next, histories } = await openBank();
  const refused = { error: { code: 'not_allowed', message: expect.stringMatching(/--token/) } };
  expect(await call('buy', { amount: 5000 })).toMatchObject(refused);
  expect(await exec(catching(1, 5000), { plan: true })).toMatchObject({ ...refused, writes: [] });
  expect((await exec(catching(5000), { dryRun: true })).plan.lines[0].note).toMatch(/real run is refused/);

  const honest = await client.call('buy', { amount: 5000 }, { by: 'sam' });
  await next(honest);
  await honest.cancel();
  await honest.result();
  const [{ events }] = await histories(honest.id);
  const copied = JSON.parse(
    Buffer.from(events[0].workflowExecutionStartedEventAttributes.input.payloads[0].data).toString(),
  );
  const forgeries = [
    ['other-id', copied],
    [honest.id, copied],
    ['other-name', { ...copied, starter: { ...copied.starter, by: 'kim' } }],
  ];
  for (const [workflowId, input] of forgeries) {
    const handle = await temporal.workflow.start('call', { workflowId, taskQueue: settings.taskQueue, args: [input] });
    await expect(handle.result()).rejects.toMatchObject({ cause: { type: 'not_allowed' } });
  }
});

test('a continued run keeps out every starter of its lineage', async () => {
  const script = ({ request }) =>
    request.messages.at(-1).text === 'Pay' ? { call: 'buy', args: { amount: 5000 } } : 'Done';
  const { client, run, next } = await openBank({ models: [scripted(script)] });
  const first = await run('Hello', { by: 'dana' });
  const second = await client.run('Pay', { by: 'sam', continueFrom: first.runId });
  const { id } = await next(second);
  for (const by of ['dana', 'sam']) expect(await client.decide(id, yes(by))).toBe('not_eligible');
  expect(await client.decide(id, yes('lee'))).toBe('accepted');

  const nameless = await run('Hello');
  expect((await run('Pay', { by: 'sam', continueFrom: nameless.runId })).writes).toEqual([]);
});

test("a schedule's runs are its creator's, and can be plans", async () => {
  const { client, temporal, settings, shop } = await openBank();
  const id = `monthly-${settings.taskQueue}`;
  const work = { code: catching(5000), files: [{ path: 'a.txt', data: 'a' }], context: { team: 'ap' } };
  expect(await client.schedules.create(id, { ...work, cron: '@yearly', plan: true, by: 'dana' })).toMatchObject({
    createdBy: 'dana',
  });
  afterTest(() => client.schedules.delete(id));
  await temporal.schedule.getHandle(id).trigger();

  const question = await until(async () => (await client.approvals())[0]);
  expect(question).toMatchObject({ kind: 'plan', startedBy: 'dana' });
  expect(await client.decide(question.id, yes('dana'))).toBe('not_eligible');
  await client.decide(question.id, yes('lee'));
  await (await client.getRun(question.runId)).result();
  expect(shop.amounts()).toEqual([5000]);
});

test('a plan needs what each of its lines needs, and only those who may approve a line may edit it', async () => {
  const more = (own) => [own.tool('confirm', 'write', { confirm: { role: 'legal' } })];
  const { client, plan, next, shop } = await openBank({ more });
  const { run, question } = await plan(`await tools.confirm({}); ${catching(20_000, 7, 2000)}`, { by: 'sam' });
  const vote = (id, answer) => client.decide(id, answer);
  expect(await vote(question.id, { ...yes('kim', ['legal']), edits: { 2: { amount: 5 } } })).toBe('not_eligible');
  expect(await vote(question.id, yes('kim', ['legal']))).toBe('recorded');
  expect(await vote(question.id, { ...yes('dana'), strike: [3] })).toBe('recorded');

  const second = await next(run);
  expect(second.needs).toMatchObject([
    { role: 'legal', missing: 1 },
    { role: 'finance', voters: ['dana'], missing: 1 },
  ]);
  expect(await vote(second.id, yes('lee'))).toBe('recorded');
  expect(await vote(second.id, yes('kim', ['legal']))).toBe('accepted');
  expect((await run.result()).writes[0].approvers).toEqual(['dana', 'lee', 'kim']);
  expect(shop.amounts()).toEqual([20_000, 2000]);
});

test('a real result that needs more votes than the plan had is asked again', async () => {
  const simulate = () => ({ booking: 'preview', total: 2000 });
  const buy = { confirm: (args) => ({ ...confirm(args), hint: 'Pay?' }) };
  const { client, plan, next, shop } = await openBank({
    buy,
    more: (own) => [own.tool('book', 'write', { simulate })],
  });
  shop.on('book', () => ({ total: 20_000 }));
  const { run, question } = await plan('await tools.buy({ amount: (await tools.book({})).total });', { by: 'sam' });
  await client.decide(question.id, yes('dana'));
  const second = await next(run);
  expect([argsOf(second), second.rules[0].quorum, shop.amounts()]).toEqual([[{ amount: 20_000 }], 2, []]);
});

test('a rule that a deploy adds holds for a call that already waits', async () => {
  const { next, run, vote, shop, workers, startWorker } = await askedFor(5000, {
    buy: { confirm: () => 'Pay $5000?' },
  });
  await workers[0].stop();
  await startWorker({ tools: [shop.buy({ confirm, action: undefined })] });
  await vote(YES);
  expect((await next(run)).rules).toHaveLength(1);
  expect(shop.amounts()).toEqual([]);
});

test('a rule that cannot be read fails the call, since asking would let anyone answer', async () => {
  const buy = { confirm: ({ amount }) => (amount === 1 ? { roles: ['finance'] } : amount.no.such) };
  const { call, shop } = await openBank({
    buy,
    serve: { tokens: { dana: { secret: undefined, roles: ['finance'] } } },
  });
  expect((await call('buy', { amount: 1 })).error).toMatchObject({
    code: 'not_allowed',
    message: expect.stringMatching(/roles/),
  });
  expect((await call('buy', { amount: 2 })).error.message).toMatch(/not known who may approve it/);
  expect(shop.amounts()).toEqual([]);
});

test("the policy can give a rule, and a tool's own question has the rules of its call", async () => {
  const run = (_args, ctx) => (ctx.confirmation ? 'done' : ctx.requestConfirmation('All 150 rows?'));
  const buy = { confirm: false, action: () => ({ type: 'delete' }), run };
  const { client, next, vote, run: call } = await askedFor(1, { buy, approvals: { policy: () => ({ role: 'dba' }) } });
  expect(await vote(yes('dana', ['dba']))).toBe('accepted');
  const { id } = await next(call);
  expect(await client.decide(id, yes('lee'))).toBe('not_eligible');
  await expect(client.decide(id, { ...yes('kim', ['dba']), args: {} })).rejects.toThrow(/cannot be edited/);
  await client.decide(id, yes('kim', ['dba']));
  expect((await call.result()).writes[0].approvers).toEqual(['dana', 'kim']);
});

test('registering a tool and settling a write can have rules, also after the run has ended', async () => {
  const approvals = { register: { role: 'dev' }, settle: { role: 'finance', quorum: 2 } };
  const { client, settings, next, shop } = await openBank({ approvals });
  const manifest = { name: 'pay_one', description: 'Pays', input: { type: 'object' }, uses: ['buy'] };
  const adding = await client.tools.add({ ...manifest, code: 'export default () => tools.buy({ amount: 1 });' });
  const review = await next(adding);
  expect(await client.decide(review.id, yes('dana'))).toBe('not_eligible');
  expect(await client.decide(review.id, yes('kim', ['dev']))).toBe('accepted');

  shop.on('buy', () => 500);
  const word = (by, outcome) => ({ outcome, by, roles: ['finance'] });
  const run = await client.call('buy', { amount: 1 });
  const { id } = await next(run);
  expect(await client.decide(id, word('dana', 'happened'))).toBe('recorded');
  expect(await client.decide(id, word('lee', 'not-happened'))).toBe('recorded');
  expect(await client.decide(id, { ...word('lee', 'happened'), result: 7 })).toBe('recorded');
  expect((await client.getApproval(id)).votes).toMatchObject([{ by: 'dana' }, { by: 'lee', result: 7 }]);
  await run.cancel();
  const [{ key }] = (await run.result()).writes;

  const bare = await createClient(settings);
  afterTest(() => bare.close());
  expect(await bare.relay(key, word('dana', 'happened'))).toBe('not_eligible');
  expect(await bare.decide(key, word('dana', 'happened'))).toBe('recorded');
  expect(await bare.decide(key, word('lee', 'happened'))).toBe('accepted');
  expect((await run.result()).writes[0].status).toBe('done');
});
