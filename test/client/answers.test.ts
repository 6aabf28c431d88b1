/** An answer counts from when it was given, and means only what it says. */
import { expect, test } from '@jest/globals';
import { until } from '../support/harness.ts';
import { openShop, statuses, YES } from '../support/shop.ts';

test('with no worker until after the deadline, an answer in time counts and a later one does not', async () => {
  const { client, questions, shop, temporal, workers, startWorker } = await openShop(
    {},
    { approvals: { timeout: '10s' } },
  );
  const runs = await Promise.all([1000, 2000, 3000].map((amount) => client.call('buy', { amount })));
  const [[byClient], [bySignal], [late]] = await Promise.all(runs.map((run) => questions(run)));
  await workers[0].stop();
  const signal = ({ id, runId }) => temporal.workflow.getHandle(runId).signal('decide', { id, ...YES });

  const verdict = client.decide(byClient.id, YES);
  await signal(bySignal);
  await until(() => [byClient, bySignal, late].every(({ expiresAt }) => Date.now() > Date.parse(expiresAt) + 1000));
  await signal(late);
  await startWorker();

  const results = await Promise.all(runs.map((run) => run.result()));
  expect(results.map(({ writes }) => writes)).toMatchObject([
    [{ status: 'done', approvedBy: 'ops' }],
    [{ status: 'done', approvedBy: 'ops' }],
    [{ status: 'denied' }],
  ]);
  expect(results[2].error.code).toBe('expired');
  expect([await verdict, shop.amounts().toSorted((a, b) => a - b)]).toEqual(['accepted', [1000, 2000]]);
});

test('an answer with a field that would be ignored is refused by name, as a signal too', async () => {
  const { client, questions, shop, temporal } = await openShop();
  const run = await client.call('buy', { amount: 5000 });
  const [{ id }] = await questions(run);
  await expect(client.decide(id, { approved: true, amount: 1 })).rejects.toMatchObject({
    code: 'invalid_input',
    message: expect.stringContaining('"amount"'),
  });
  const handle = temporal.workflow.getHandle(run.id);
  await handle.signal('decide', { id, approved: true, amount: 1 });
  expect([(await handle.query('pendingApprovals')).length, shop.amounts()]).toEqual([1, []]);
  expect([await client.decide(id, YES), statuses(await run.result())]).toEqual(['accepted', ['done']]);
});

test('an option of a run that would be ignored is refused by name', async () => {
  const { client } = await openShop();
  await expect(client.call('buy', { amount: 1 }, { dry_run: true })).rejects.toThrow('dry_run');
  expect(await client.runs()).toEqual([]);
});
