import { expect, test } from '@jest/globals';
import { until } from '../support/harness.ts';
import { agency, refusal, TRIP, trip, uniqueId } from './support.ts';

const questionOf = (who, runId) => until(async () => (await who.get(`approvals?runId=${runId}`)).body.approvals[0]);
const whats = (writes) => writes.map(({ args }) => args.what ?? args.part);

test('an undo is previewed, asks about that list, and then takes the writes back, newest first', async () => {
  const { as, cancelled } = await agency();
  const [backend, approver] = [as('backend'), as('approver')];
  const { runId } = await as('ana').finish(trip());
  const { body: preview } = await approver.get(`runs/${runId}/undo`);
  expect([whats(preview.undo), whats(preview.left), preview.refusal]).toEqual([
    ['hotel', 'flight'],
    ['guide'],
    undefined,
  ]);
  expect(await approver.post(`runs/${runId}/undo`)).toMatchObject(refusal(403, '"start"'));
  expect(await backend.post(`runs/${runId}/undo`, { by: 'the boss' })).toMatchObject(refusal(400, '"by"'));

  const id = uniqueId('undo');
  const started = { runId: id, kind: 'undo', undoes: runId, startedBy: 'backend' };
  for (const attached of [false, true]) {
    expect(await backend.post(`runs/${runId}/undo`, { id })).toMatchObject({
      status: 202,
      body: { ...started, attached },
    });
  }
  const question = (await approver.get(`approvals/${(await questionOf(approver, id)).id}`)).body;
  expect(question).toMatchObject({ kind: 'undo', undo: preview.undo, left: preview.left });
  expect(cancelled).toEqual([]);
  await approver.post(`approvals/${question.id}/decision`, { approved: true });
  const { undo } = await backend.result(id);
  expect([whats(undo.undone), whats(undo.left), cancelled]).toEqual([
    ['hotel', 'flight'],
    ['guide'],
    ['hotel-1', 'flight-1'],
  ]);
});

test('a failed run is resumed once, with no body or with corrected code, and repeats no write', async () => {
  const { as, booked, purchases, soldOut } = await agency();
  const ana = as('ana');
  const { runId } = await ana.finish(trip());
  const { body: preview } = await ana.get(`runs/${runId}/resume`);
  expect([new Set(whats(preview.done)), preview.code]).toEqual([new Set(['flight', 'guide', 'hotel']), 'optional']);

  const { body: second } = await as('backend').post(`runs/${runId}/resume`);
  expect(second).toMatchObject({ resumes: runId, startedBy: 'backend' });
  expect((await ana.result(second.runId)).status).toBe('failed');
  expect((await ana.post(`runs/${runId}/resume`)).status).toBe(409);
  expect((await ana.get(`runs/${runId}/resume`)).body.refusal.code).toBe('conflict');

  soldOut.add('flight');
  const { body: third } = await ana.post(`runs/${second.runId}/resume`, { code: TRIP.replace('car', 'train') });
  expect(await ana.result(third.runId)).toMatchObject({ result: 'booked' });
  expect([booked, purchases.length]).toEqual([['flight', 'hotel', 'train'], 1]);
  expect((await ana.get(`runs/${runId}/lineage`)).body.map(({ parent }) => parent)).toEqual([
    undefined,
    runId,
    second.runId,
  ]);
});

test("a token can neither undo nor resume another scope's run, or one that lacks the context that it fixes", async () => {
  const { as } = await agency();
  const [ana, shop] = [as('ana'), as('shop')];
  const car = (more) => ({ kind: 'call', tool: 'book', args: { what: 'car' }, ...more });
  const others = [await ana.finish(trip({ context: { tier: 'gold' } })), await ana.finish(car())];
  for (const sequel of ['undo', 'resume']) {
    for (const { runId } of others) {
      expect(await shop.post(`runs/${runId}/${sequel}`)).toMatchObject(refusal(403, 'fixes "tier"'));
      expect((await shop.get(`runs/${runId}/${sequel}`)).body.refusal.message).toContain('fixes "tier"');
      expect((await as('acme').post(`runs/${runId}/${sequel}`)).status).toBe(404);
    }
  }
  expect((await ana.get('runs')).body).toHaveLength(2);

  const own = await shop.finish(car({ context: { user: 'u1' } }));
  expect((await shop.post(`runs/${own.runId}/resume`)).body.context).toEqual({ user: 'u1', tier: 'basic' });
});

test('an atomic run undoes itself when it fails', async () => {
  const { as, cancelled } = await agency();
  const { runId, status, undo } = await as('operator').finish(trip({ atomic: true }));
  expect([status, whats(undo.left), cancelled]).toEqual(['failed', ['guide'], ['hotel-1', 'flight-1']]);
  const { body } = await as('operator').get(`runs/${runId}?brief=true`);
  expect([body.atomic, body.result, body.temporalUrl]).toEqual([true, undefined, expect.stringContaining(runId)]);
});

test('a pending write is completed by a token that may, and a repeat succeeds too', async () => {
  const { as, tickets } = await agency();
  const [ana, airline] = [as('ana'), as('airline')];
  const issue = async () => {
    const { runId } = (await ana.post('runs', { kind: 'call', tool: 'ticket' })).body;
    await until(async () => (await ana.get(`runs/${runId}/writes`)).body.counts.pending);
    return { runId, path: `writes/${tickets.at(-1)}/complete` };
  };
  const { runId, path } = await issue();
  expect(await as('operator').post(path, { result: 1 })).toMatchObject(refusal(403, '"complete"'));
  expect((await as('acme').post(path, { result: 1 })).status).toBe(404);
  expect(await airline.post('writes/none/complete', { result: 1 })).toMatchObject(refusal(404, 'no write'));
  for (const body of [{}, { result: 1, error: 'No' }]) {
    expect(await airline.post(path, body)).toMatchObject(refusal(400, 'either result or error'));
  }
  for (const verdict of ['accepted', 'already_completed']) {
    expect(await airline.post(path, { result: { number: 'T1' } })).toEqual({ status: 200, body: { verdict } });
  }
  expect(await ana.result(runId)).toMatchObject({ result: { number: 'T1' }, writes: [{ status: 'done' }] });
  expect((await ana.get(`runs/${runId}/events`)).body).toContainEqual(
    expect.objectContaining({ type: 'write.completed', by: 'airline' }),
  );

  const refused = await issue();
  await airline.post(refused.path, { error: { message: 'No such passenger', details: { code: 7 } } });
  expect((await ana.result(refused.runId)).error).toMatchObject({ details: { code: 7 } });
  expect(await airline.post(refused.path, { result: null })).toMatchObject(refusal(409, 'contradicts'));
});

test('a completion cannot stand in for the vote that settling a write needs', async () => {
  const { as } = await agency({ approvals: { settle: { role: 'finance' } } });
  const { runId } = await as('ana').ask({ kind: 'call', tool: 'wire', args: { amount: 5 } });
  const [{ key }] = (await as('ana').get(`runs/${runId}/writes`)).body.writes;
  expect(await as('airline').post(`writes/${key}/complete`, { result: 1 })).toMatchObject(refusal(403, 'a rule'));
  expect((await as('ana').get(`runs/${runId}/writes`)).body.counts).toEqual({ unknown: 1 });
});
