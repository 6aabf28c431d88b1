import { expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { agency, doubler, purchase, refusal, secretOf, served, TRIP, trip } from './support.ts';

test('runs are searched, filtered and paged, and stay a plain list', async () => {
  const { as } = await agency();
  const ana = as('ana');
  const failed = await as('backend').finish(trip());
  const later = [];
  for (const code of ['return 1', 'return 2']) later.unshift((await ana.finish({ kind: 'program', code })).runId);
  const found = async (query) => (await ana.get(`runs?${query}`)).body.map(({ runId }) => runId);
  for (const query of ['search=CAR%20left', 'status=failed', 'startedBy=backend&kind=program&since=1h']) {
    expect(await found(query)).toEqual([failed.runId]);
  }
  expect([await found('kind=call'), await found('until=2020-01-01')]).toEqual([[], []]);

  const { body: first } = await ana.get('runs?limit=2');
  expect(first.map(({ runId }) => runId)).toEqual(later);
  expect((await ana.get(`runs?after=${encodeURIComponent(first[1].cursor)}`)).body).toMatchObject([
    { runId: failed.runId, error: { code: 'tool_failed', message: expect.stringContaining('No car is left') } },
  ]);
  for (const query of ['since=soon', 'after=nonsense', 'kind=job']) {
    expect(await ana.get(`runs?${query}`)).toMatchObject(refusal(400, query.split('=')[0]));
  }
});

test("a run's writes, files, logs and code can be read while it waits", async () => {
  const { as } = await agency();
  const ana = as('ana');
  const code = `console.log('starting'); await tools.write_file({ path: 'a.txt', content: 'hi' });\n${TRIP.replace('20', '5000')}`;
  const { runId } = await ana.ask({ kind: 'program', code });
  const [writes, files, logs, ran] = await Promise.all(
    ['writes?search=FLIGHT', 'files', 'logs', 'code'].map(
      async (part) => (await ana.get(`runs/${runId}/${part}`)).body,
    ),
  );
  expect(writes).toMatchObject({ total: 1, writes: [{ status: 'done', line: 3, cost: 120 }] });
  expect([files, logs]).toEqual([[{ path: 'a.txt', bytes: 2 }], ['starting']]);
  expect(ran.programs).toMatchObject([{ source: code, writes: writes.writes }]);
});

test("the audit is the same as pages, JSON lines and CSV, within the token's scopes, and usage sums it", async () => {
  const { as } = await agency();
  const [ana, acme] = [as('ana'), as('acme')];
  await as('globex').finish(trip());
  const id = `=HYPERLINK("${crypto.randomUUID()}")`;
  const question = await acme.ask(purchase('motor', { id }));
  await as('dana').post(`approvals/${question.id}/decision`, { approved: true });
  await acme.result(encodeURIComponent(id));

  const { body: page } = await ana.get('audit?limit=3');
  const { body: rest } = await ana.get(`audit?after=${encodeURIComponent(page.next)}`);
  const all = [...page.writes, ...rest.writes];
  expect([all.length, rest.next]).toEqual([5, undefined]);
  expect(all[0]).toMatchObject({ runId: id, startedBy: 'acme', approvers: ['dana'] });
  expect(
    (await ana.get('audit.jsonl')).body
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual(all);
  const rows = async (who, query = '') =>
    parse((await who.get(`audit.csv?${query}`)).body, { columns: true, bom: true });
  expect((await rows(ana)).map(({ key }) => key)).toEqual(all.map(({ key }) => key));
  expect(await rows(acme)).toMatchObject([{ runId: `'${id}` }]);
  expect(await rows(ana, 'approver=dana&tool=buy&status=done&since=1h')).toHaveLength(1);
  expect([(await acme.get('audit?tool=book')).body.writes, (await acme.get('audit.jsonl?tool=book')).body]).toEqual([
    [],
    '',
  ]);
  expect(await ana.get('audit.csv?since=soon')).toMatchObject(refusal(400, 'since'));

  expect((await as('globex').get('usage?by=scope')).body.rows).toMatchObject([
    { scope: 'globex', runs: 1, writes: 3, cost: 240 },
  ]);
  expect(await ana.get('usage?by=scope,week')).toMatchObject(refusal(400, 'by'));
  expect(await ana.get('usage?timeZone=Mars')).toMatchObject(refusal(400, 'timeZone'));
});

test('an audit is sent as it is read, and breaks off if the store fails, so no part passes for the whole', async () => {
  const { url, client, warnings } = await served({}, { workers: 0 });
  const outage = Promise.withResolvers();
  client.auditAll = async function* () {
    yield { tool: 'buy' };
    await outage.promise;
  };
  const response = await fetch(`${url}/api/audit.jsonl`, { headers: { authorization: `Bearer ${secretOf('ana')}` } });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  expect((await reader.read()).value).toBe('{"tool":"buy"}\n');
  outage.reject(new Error('The store is gone'));
  await expect(reader.read()).rejects.toThrow('terminated');
  expect(warnings).toEqual(['GET /api/audit.jsonl failed: The store is gone']);
});

test('every version of a made tool can be read, with what it changed', async () => {
  const { as, client } = await served();
  for (const code of [doubler.code, 'return input.n + input.n;'])
    await (await client.tools.add({ ...doubler, code })).result();
  const [first, current, missing] = await Promise.all(
    ['?version=1', '', '?version=3'].map((query) => as('ana').get(`tools/double${query}`)),
  );
  expect([first.body.code, first.body.changes, missing.status]).toEqual([doubler.code, undefined, 404]);
  expect(current.body.changes).toEqual({ from: 1, diff: expect.stringContaining('+return input.n + input.n;') });
});
