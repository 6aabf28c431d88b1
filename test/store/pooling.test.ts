import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { sql } from 'kysely';
import pg from 'pg';
import { defineTool, z } from '../../src/index.ts';
import { afterTest, harness } from '../support/harness.ts';
import { emptySchema, startPgBouncer } from '../support/postgres.ts';
import { runRecord, times, useEngines } from './engines.ts';

const { open, tables, server } = useEngines();

async function ask(url, statement) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(statement).finally(() => client.end())).rows;
}

/** An empty database behind a PgBouncer of its own. */
async function pooled(settings) {
  const database = `test_${randomUUID().slice(0, 8)}`;
  await ask(server().url, `create database ${database}`);
  const direct = server().url.replace(/postgres$/, database);
  const pooler = await startPgBouncer(direct, settings);
  afterTest(() => pooler.stop());
  return { pooler, direct, location: { home: '.', databaseUrl: pooler.url } };
}

test('processes that start together behind a pooler migrate once, and leave no lock', async () => {
  const { location, direct } = await pooled();
  const script = `
    const { openStore } = await import(${JSON.stringify(new URL('../../src/store/store.ts', import.meta.url))});
    const store = await openStore(${JSON.stringify(location)});
    console.log(store.id);
    await store.close();`;
  const ended = await times(3, () => promisify(execFile)(process.execPath, ['--input-type=module', '-e', script]));
  expect(ended.map(({ stdout }) => stdout.trim())).toEqual(Array(3).fill((await open(location)).id));
  expect(await ask(direct, "select 1 from pg_locks where locktype = 'advisory'")).toEqual([]);
});

test('each transaction has a limit on idling, and the next user of the session inherits nothing', async () => {
  const { pooler, direct } = await pooled({ default_pool_size: 1 });
  const settings = `select current_setting('idle_in_transaction_session_timeout') as idle, current_schema() as schema`;
  for (const url of [pooler.url, direct]) {
    const db = await tables({ home: '.', databaseUrl: await emptySchema(url) });
    const { rows } = await db.transaction().execute((transaction) => sql.raw(settings).execute(transaction));
    expect(rows).toEqual([{ idle: '1min', schema: expect.stringMatching(/^test_/) }]);
  }
  expect(await ask(pooler.url, settings)).toEqual([{ idle: '0', schema: 'public' }]);
});

test("the URL's schema holds behind a pooler that would drop it, and the store is the same without the pooler", async () => {
  const { pooler, direct } = await pooled({ ignore_startup_parameters: 'options' });
  const databaseUrl = await emptySchema(pooler.url);
  const { id } = await open({ home: '.', databaseUrl });
  expect((await open({ home: '.', databaseUrl: direct + new URL(databaseUrl).search })).id).toBe(id);
  expect(await ask(direct, "select 1 from pg_tables where schemaname = 'public'")).toEqual([]);
});

test.each(['Postgres', 'PgBouncer'])(
  'a crash of %s is only a pause for reads, writes and transactions',
  async (name) => {
    const { pooler, location } = await pooled({ server_login_retry: 0.3 });
    const { runs, blobs } = await open(location);
    const hash = await blobs.putValue('kept', 'r');
    const crashing = name === 'Postgres' ? server() : pooler;
    await crashing.crash();
    const waiting = Promise.all([blobs.getValue(hash), runs.open(runRecord('late')), blobs.putValue('late', 'r')]);
    // Once a newcomer is turned away, so are they.
    await expect(ask({ connectionString: pooler.url, query_timeout: 500 }, 'select 1')).rejects.toBeDefined();
    const [[value, , late]] = await Promise.all([waiting, crashing.start()]);
    expect([value, await blobs.getValue(late), (await runs.byId('late')).status]).toEqual(['kept', 'late', 'running']);
  },
);

test('on one pooled connection, a run asks, outlasts a crash of Postgres in its write, and writes once', async () => {
  const { location } = await pooled({ default_pool_size: 1, server_login_retry: 0.3 });
  const paid = [];
  const pay = defineTool({
    name: 'pay',
    description: 'Pay someone',
    input: z.object({ to: z.string() }),
    effect: 'write',
    expose: 'both',
    confirm: ({ to }) => `Pay ${to}?`,
    async run({ to }) {
      await server().crash();
      paid.push(server().start());
      return `paid ${to}`;
    },
  });
  const { client, questions } = await harness({ tools: [pay] }, { databaseUrl: location.databaseUrl });
  const run = await client.exec('return tools.pay({ to: "Acme" })');
  const [{ id }] = await questions(run);
  expect(await client.decide(id, { approved: true })).toBe('accepted');
  expect(await run.result()).toMatchObject({ result: 'paid Acme', writes: [{ status: 'done' }] });
  expect(await Promise.all(paid)).toHaveLength(1);
});
