/** Stores that earlier versions wrote (see make-fixture.ts) must open, and all in them must still be readable. */
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import { defineTool, scripted, z } from '../../src/index.ts';
import { connect } from '../../src/store/connect.ts';
import { sha256 } from '../../src/store/hash.ts';
import { openStore } from '../../src/store/store.ts';
import { afterTest, harness } from '../support/harness.ts';

const RELEASED = [2];

async function schemaOf(location) {
  const { db } = await connect(location);
  const query = db.selectFrom('sqlite_master').select(['name', 'sql']).orderBy('name');
  const rows = await query.execute().finally(() => db.destroy());
  return rows.map(({ name, sql }) => [name, sql?.replaceAll(/\s+/g, ' ')]);
}

test.each(RELEASED)('a store saved at version %i is migrated, read whole and carried on', async (version) => {
  const home = mkdtempSync(join(tmpdir(), 'saved-'));
  afterTest(() => rm(home, { recursive: true }));
  const saved = readFileSync(new URL(`fixtures/version-${version}.db.gz`, import.meta.url));
  writeFileSync(join(home, 'saved.db'), gunzipSync(saved));
  const location = { home, databaseUrl: `sqlite:${join(home, 'saved.db')}` };
  // This is what fails when a released migration has been edited.
  expect(await schemaOf(location)).toEqual(await schemaOf({ home }));

  const buy = defineTool({
    name: 'buy',
    description: 'Buy an order',
    input: z.object({ order: z.string() }),
    effect: 'write',
    key: ({ order }) => order,
    run: () => 'bought again',
  });
  const models = [scripted(({ request }) => JSON.stringify(request.messages))];
  const { client, call, run } = await harness({ tools: [buy], models }, location);

  const statuses = Object.fromEntries((await client.runs()).map(({ runId, status }) => [runId, status]));
  expect(statuses).toEqual({
    made: 'completed',
    agent: 'completed',
    done: 'completed',
    unknown: 'waiting',
    waiting: 'waiting',
  });
  for (const id of Object.keys(statuses)) {
    expect((await (await client.getRun(id)).timeline())[0]).toMatchObject({ type: 'run.started' });
  }
  expect(await (await client.getRun('agent')).result()).toMatchObject({
    result: 'The rate is 1.25.',
    confidence: 'medium',
  });
  expect(await client.approvals({ runId: 'unknown' })).toMatchObject([{ kind: 'outcome', args: { order: 'lost' } }]);
  expect(await client.approvals({ runId: 'waiting' })).toMatchObject([{ kind: 'call', args: { order: 'large' } }]);
  expect(Buffer.from(await (await client.getRun('waiting')).readFile('order.txt')).toString()).toBe('large');
  expect(await client.breakers.list()).toMatchObject([{ name: 'get_rate/bank', lastError: 'the bank is closed' }]);

  const store = await openStore(location);
  const { db } = await connect(location);
  afterTest(() => Promise.all([store.close(), db.destroy()]));
  for (const { hash } of await db.selectFrom('blob_owners').select('hash').distinct().execute()) {
    expect(sha256(await store.blobs.get(hash))).toBe(hash);
  }
  const { key } = await db.selectFrom('cache').select('key').executeTakeFirstOrThrow();
  expect(await store.cache.get(key)).toMatchObject({ value: { json: '1.25' } });

  expect(await call('buy', { order: 'small' })).toMatchObject({
    result: 'receipt for small',
    writes: [{ reused: true }],
  });
  expect(await call('double', { n: 21 })).toMatchObject({ result: 42 });
  expect(await run('And now?', { continueFrom: 'agent', scope: 'acme', context: { user: 7 } })).toMatchObject({
    result: expect.stringContaining('What is the rate?'),
    confidence: 'medium',
  });
});
