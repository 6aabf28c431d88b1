import { expect, test } from '@jest/globals';
import { connect } from '../../src/store/connect.ts';
import { afterTest, harness } from '../support/harness.ts';
import { startShop, statuses } from './shop.ts';

test('when the store is locked as a run starts, its caller still gets the run', async () => {
  const shop = await startShop();
  const { client, settings, startWorker } = await harness(
    { tools: [shop.buy()] },
    { workers: 0, databaseUrl: undefined },
  );
  const { db } = await connect({ home: settings.home });
  afterTest(() => db.destroy());

  const run = await db.transaction().execute(async (locking) => {
    await locking.deleteFrom('locks').execute();
    return client.call('buy', { amount: 1 });
  });
  await startWorker();
  expect([statuses(await run.result()), shop.amounts()]).toEqual([['done'], [1]]);
  expect(await client.runs()).toMatchObject([{ runId: run.id }]);
});
