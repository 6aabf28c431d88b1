import { expect, test } from '@jest/globals';
import { sql } from 'kysely';
import { connect } from '../../src/store/connect.ts';
import { afterTest, harness } from '../support/harness.ts';
import { startShop, statuses } from '../support/shop.ts';

test('when the store is locked as a run starts, its caller still gets the run', async () => {
  const shop = await startShop();
  const { client, settings, startWorker } = await harness(
    { tools: [shop.buy()] },
    { workers: 0, databaseUrl: undefined },
  );
  const { db } = await connect({ home: settings.home });
  afterTest(() => db.destroy());

  // As a lock would, but without the wait for SQLite to give up.
  await sql`create trigger locked before insert on runs begin select raise(abort, 'database is locked'); end`.execute(
    db,
  );
  const run = await client.call('buy', { amount: 1 });
  await sql`drop trigger locked`.execute(db);
  await startWorker();
  expect([statuses(await run.result()), shop.amounts()]).toEqual([['done'], [1]]);
  expect(await client.runs()).toMatchObject([{ runId: run.id }]);
});
