import { expect, test } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { defineTool, z } from '../../src/index.ts';
import { invoice, payRun, purchase, served } from './support.ts';

const refusal = (status, text) => ({ status, body: { error: { message: expect.stringContaining(text) } } });
const SMALL = [invoice(1, 'Acme', 100), invoice(2, '=Électricité', 2000), invoice(3, 'Bolt', 300)];

/** Checks replies against the OpenAPI document, where a field that it does not name is a fault. */
async function documented(api) {
  const close = (_key, value) => (value?.properties ? { additionalProperties: false, ...value } : value);
  const { components } = JSON.parse(JSON.stringify((await api.get('openapi.json')).body), close);
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  return (name, value) => {
    const validate = ajv.compile({ $ref: `#/components/schemas/${name}`, components });
    expect(validate(value) || validate.errors).toBe(true);
    return value;
  };
}

test('a plan is read whole, in brief and as CSV, and a yes may strike and edit its lines', async () => {
  const { as, payments } = await served();
  const ana = as('ana');
  const fits = await documented(ana);
  const { id, runId } = fits('ListedApproval', await ana.ask(payRun(SMALL)));
  expect(fits('Approval', (await ana.get(`approvals/${id}`)).body)).toMatchObject({
    kind: 'plan',
    startedBy: 'ana',
    lines: SMALL.map((args) => ({ args })),
    totals: { pay: { count: 3, cost: 2400 } },
    inputs: { pay: { type: 'object' } },
  });
  const brief = (await ana.get(`approvals/${id}?brief=true`)).body;
  expect([brief.args.count, brief.lines, brief.inputs]).toEqual([3, undefined, undefined]);
  expect((await ana.get(`approvals/${id}/plan.csv`)).body).toContain(`2,pay,INV-2,'=Électricité,2000,2000,`);

  const decide = (body) => ana.post(`approvals/${id}/decision`, body);
  for (const [body, text] of [
    [{ approved: true, strike: [4] }, '4'],
    [{ approved: true, strike: ['1'] }, 'strike[0]'],
    [{ approved: false, strike: [1] }, 'go only with'],
    [{ approved: true, args: {} }, '"args"'],
    [{ approved: true, roles: ['finance'] }, '"roles"'],
    [{ approved: true, edits: { 1: { amount: 5 } } }, 'invoice'],
    ['{"approved":true,"edits":{"1":{"amount":1.000000000000000001}}}', 'cannot keep exactly'],
  ]) {
    expect(await decide(body)).toMatchObject(refusal(400, text));
  }
  expect(payments).toEqual([]);

  const edit = invoice(3, 'Bolt', 30);
  expect((await decide({ approved: true, strike: [1], edits: { 3: edit } })).body).toEqual({ verdict: 'accepted' });
  expect(fits('RunResult', await ana.result(runId)).writes.at(-1)).toMatchObject({ args: edit, edited: true });
  expect(payments).toEqual([SMALL[1], edit]);
  expect(fits('Approval', (await ana.get(`approvals/${id}`)).body).settlement).toMatchObject({ strike: [1] });
  expect((await ana.get(`approvals/${id}/plan.csv`)).body).toContain('1,pay,INV-1,Acme,100,100,,struck');
});

test("a vote counts by the token's name and roles, and a strike leads to a new question", async () => {
  const { as, payments } = await served();
  const fits = await documented(as('ana'));
  const { id, runId } = await as('ana').ask(payRun([invoice(1, 'Acme', 100), invoice(2, 'Bolt', 20_000)]));
  const decide = (who, question, more) => as(who).post(`approvals/${question}/decision`, { approved: true, ...more });
  expect(await decide('approver', id)).toMatchObject(refusal(403, 'approver lacks the role'));
  const stillOne = { status: 200, body: { verdict: 'recorded', needs: [{ voters: ['dana'], missing: 1 }] } };
  expect(await decide('dana', id)).toMatchObject(stillOne);
  expect(await decide('dana', id)).toMatchObject(stillOne);

  const changed = fits('DecideReply', (await decide('omar', id, { strike: [1] })).body);
  expect(changed).toMatchObject({ verdict: 'recorded', next: expect.any(String), needs: [{ voters: ['omar'] }] });
  expect(await decide('dana', id)).toMatchObject(
    refusal(409, `already changed by omar. Read and answer "${changed.next}"`),
  );
  expect(fits('Approval', (await as('ana').get(`approvals/${changed.next}`)).body).struck).toHaveLength(1);
  expect(payments).toEqual([]);
  expect((await decide('dana', changed.next)).body).toEqual({ verdict: 'accepted' });
  expect(fits('RunResult', await as('ana').result(runId)).writes.at(-1).approvers).toEqual(['omar', 'dana']);

  const own = await as('dana').ask({ kind: 'call', tool: 'pay', args: invoice(3, 'Bolt', 20_000) });
  expect(await decide('dana', own.id)).toMatchObject(refusal(403, 'dana started this run'));
});

test("a call's arguments can be edited, and a brief reply leaves out long ones", async () => {
  const { as, purchases } = await served();
  const ana = as('ana');
  const { id, runId } = await ana.ask(purchase('big'.padEnd(3000, '.')));
  expect((await ana.get(`approvals/${id}?brief=true`)).body).not.toHaveProperty('args');
  expect(await ana.get(`approvals/${id}/plan.csv`)).toMatchObject(refusal(404, 'only a plan'));
  await ana.post(`approvals/${id}/decision`, { approved: true, args: { part: 'nut', amount: 1200 } });
  await ana.result(runId);
  expect(purchases).toEqual([{ part: 'nut', amount: 1200 }]);
});

test('a dry run gives its plan and writes nothing, and no other scope can read or change a plan', async () => {
  const { as, payments } = await served();
  const [acme, globex] = [as('acme'), as('globex')];
  const { runId, plan } = await acme.finish(payRun(SMALL, { plan: undefined, dryRun: true }));
  expect(plan.lines).toHaveLength(3);
  expect((await documented(acme))('Run', (await acme.get(`runs/${runId}`)).body)).toMatchObject({ dryRun: true });
  const { id } = await acme.ask(payRun(SMALL));
  for (const path of [`runs/${runId}/plan.csv`, `approvals/${id}/plan.csv`, `approvals/${id}?brief=true`])
    expect([(await acme.get(path)).status, (await globex.get(path)).status]).toEqual([200, 404]);
  expect((await globex.post(`approvals/${id}/decision`, { approved: true, strike: [1] })).status).toBe(404);
  expect(payments).toEqual([]);
});

test('a token fixes who started a run and its own fields of the context, and only one with no limits is linked to Temporal', async () => {
  const { as } = await served({}, { workers: 0 });
  const start = { kind: 'program', code: 'return 1', context: { tier: 'gold', user: 'u1' }, scope: 'acme' };
  expect(await as('shop').post('runs', { ...start, by: 'dana' })).toMatchObject(refusal(400, '"by"'));
  const { body } = await as('shop').post('runs', start);
  expect([body.startedBy, body.context]).toEqual(['shop', { tier: 'basic', user: 'u1' }]);

  const linked = [];
  for (const name of ['ana', 'acme', 'backend', 'approver', 'shop'])
    if ((await as(name).get(`runs/${body.runId}`)).body.temporalUrl) linked.push(name);
  expect(linked).toEqual(['ana']);
});

test('a voter cannot edit a line whose own rule keeps them out', async () => {
  const notify = defineTool({
    name: 'notify',
    description: 'Tell the suppliers',
    input: z.object({}),
    effect: 'write',
    expose: 'both',
    confirm: { quorum: 1 },
    run: () => null,
  });
  const { as } = await served({ tools: [notify] });
  const code = 'await tools.pay(input[0]); await tools.notify({});';
  const { id } = await as('ana').ask(payRun([invoice(1, 'Acme', 20_000)], { code }));
  const answer = { approved: true, edits: { 1: invoice(1, 'Acme', 5) } };
  expect(await as('approver').post(`approvals/${id}/decision`, answer)).toMatchObject(
    refusal(403, 'this answer edits'),
  );
});
