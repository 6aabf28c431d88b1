import { createHash, randomBytes } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { ENGINES, ledgerRow, runRecord, times, useEngines, writeLine } from './engines.ts';

const { fresh, locate, open, tables } = useEngines();
const DAY = 86_400_000;

/** As if asked `days` from now, for what is over a day old. */
function later(store, days = 2, dryRun = false) {
  const now = Date.now() + days * DAY;
  return store.prune({ before: now - DAY, now, dryRun });
}

async function finished(store, name) {
  await store.runs.open(runRecord(name));
  await store.runs.close(name, { status: 'completed', result: await store.blobs.putValue(`of ${name}`, name) });
}

const has = (store, hash) => store.blobs.get(hash).then(Boolean, () => false);

describe.each(ENGINES)('on %s', (engine) => {
  test('a run goes once it is old enough, and leaves only the mark that it wrote', async () => {
    const location = await locate(engine);
    const [store, db] = [await open(location), await tables(location)];
    await finished(store, 'r');
    await store.ledger.locked(['r', 'k'], (ledger) => ledger.put(ledgerRow('k', 'r', { status: 'done' })));
    await store.ledger.report('r', writeLine('k'));
    await store.events.add('r', 'e', { type: 'notice', message: '' }, false);
    await store.approvals.open('r', { id: 'q', kind: 'call', tool: 'buy', args: { value: 1 }, hint: '' }, 1, 2);
    await store.files.put('r', {
      path: 'a',
      bytes: 1,
      written: false,
      hash: await store.blobs.putValue(1, 'upload:r'),
    });

    expect(await later(store, 0.5)).toEqual({ runs: 0, writes: 0, cacheEntries: 0, blobs: 0, bytes: 0, keptRuns: 0 });
    expect(await later(store)).toMatchObject({ runs: 1, writes: 1, blobs: 2 });
    for (const table of [
      'run_words',
      'audit_index',
      'runs',
      'ledger',
      'run_writes',
      'events',
      'approvals',
      'files',
      'blobs',
      'blob_owners',
    ]) {
      expect([table, await db.selectFrom(table).selectAll().execute()]).toEqual([table, []]);
    }
    expect(await db.selectFrom('locks').selectAll().where('name', 'not like', 'blobs:%').execute()).toEqual([]);
    expect(await store.runs.wasPruned('r')).toBe(true);
  });

  test('runs stay that are unfinished, have an unknown write, or have an undelivered event', async () => {
    const store = await fresh(engine);
    await store.runs.open(runRecord('unfinished'));
    for (const name of ['unknown', 'reuser', 'undelivered']) await finished(store, name);
    await store.ledger.put(ledgerRow('k', 'unknown', { status: 'unknown', own_key: 1 }));
    await store.ledger.report('reuser', writeLine('k', { reused: true }));
    await store.events.add('undelivered', 'e', { type: 'notice', message: '' }, true);
    expect(await later(store, 1000)).toMatchObject({ runs: 0, blobs: 0, keptRuns: 3 });
  });

  test.each([4, 9])('a blob of %d MB is kept in pieces, which are shared and pruned as one', async (mb) => {
    const location = await locate(engine);
    const [store, db] = [await open(location), await tables(location)];
    const data = randomBytes(mb * 2 ** 20);
    await store.runs.open(runRecord('heir'));
    const [hash] = await Promise.all([store.blobs.put(data, 'upload:a'), store.blobs.put(data, 'upload:b')]);
    expect(hash).toBe(createHash('sha256').update(data).digest('hex'));
    expect(await later(store, 2, true)).toMatchObject({ blobs: 1, bytes: data.length });
    await store.blobs.share(hash, 'heir');
    expect(await later(store)).toMatchObject({ blobs: 0 });
    expect(data.equals(await store.blobs.get(hash))).toBe(true);

    await db.deleteFrom('blobs').where('hash', '=', `${hash}.1`).execute();
    expect(await has(store, hash)).toBe(false);
    // As a crash leaves it, before the first piece is written.
    await db.deleteFrom('blobs').where('hash', '=', `${hash}.0`).execute();
    await store.blobs.put(data, 'heir');
    expect(data.equals(await store.blobs.get(hash))).toBe(true);

    await store.runs.close('heir', { status: 'completed', result: hash });
    expect(await later(store)).toMatchObject({ blobs: 1, bytes: data.length });
  });

  test('a lineage goes whole, or not at all', async () => {
    const store = await fresh(engine);
    await finished(store, 'parent');
    await store.runs.open(runRecord('child'));
    await store.lineages.join('child', await store.runs.byExecution('parent'));
    expect(await later(store)).toMatchObject({ runs: 0 });
    await store.runs.close('child', { status: 'completed', result: await store.blobs.putValue(1, 'child') });
    expect(await later(store)).toMatchObject({ runs: 2 });
  });

  test("a tool's own key, its result and made tools outlive their run", async () => {
    const store = await fresh(engine);
    await finished(store, 'r');
    await store.ledger.put(ledgerRow('order', 'r', { status: 'done', own_key: 1 }));
    const receipt = await store.blobs.putValue('receipt', 'key:order');
    await store.madeTools.add('s', { manifest: { name: 'sum' } }, 'r:0');
    expect(await later(store, 1000)).toMatchObject({ runs: 1, blobs: 1 });
    expect(await store.ledger.get('order')).toMatchObject({ status: 'done' });
    expect(await store.blobs.getValue(receipt)).toBe('receipt');
    expect(await store.madeTools.current('s', 'sum')).toMatchObject({ version: 1 });
  });

  test('a cached result stays for as long as it may be served', async () => {
    const store = await fresh(engine);
    await finished(store, 'r');
    await store.cache.put('k', { value: { json: '1' } }, 'r', 90 * DAY);
    expect(await later(store, 89)).toMatchObject({ runs: 1, cacheEntries: 0 });
    expect(await store.cache.get('k')).toMatchObject({ value: { json: '1' } });
    expect(await later(store, 91)).toMatchObject({ cacheEntries: 1, blobs: 1 });
  });

  test('an upload with no run yet is safe for an hour, however little age is asked for', async () => {
    const store = await fresh(engine);
    await store.blobs.putValue('early', 'upload:soon');
    await store.blobs.putValue('scheduled', 'schedule:s');
    const after = (minutes) => {
      const now = Date.now() + minutes * 60_000;
      return store.prune({ before: now, now, dryRun: false });
    };
    expect([(await after(30)).blobs, (await after(61)).blobs]).toEqual([0, 1]);
    await store.blobs.release('schedule:s');
    expect([(await after(30)).blobs, (await after(61)).blobs]).toEqual([0, 1]);
  });

  test('exactly the blobs with no living owner go, and a dry run says the same and removes nothing', async () => {
    const living = ['live', 'upload:live', 'key:k', 'schedule:s'];
    const owners = fc.subarray([...living, 'old', 'upload:old', 'upload:never', 'vanished'], {
      minLength: 1,
      maxLength: 3,
    });
    const property = fc.asyncProperty(fc.array(owners, { minLength: 1, maxLength: 8 }), async (ownersOf) => {
      const store = await fresh(engine);
      await store.runs.open(runRecord('live'));
      await finished(store, 'old');
      const hashes = [];
      for (const [n, some] of ownersOf.entries())
        for (const one of some) hashes[n] = await store.blobs.putValue(n, one);
      const present = () => Promise.all(hashes.map((hash) => has(store, hash)));

      const foreseen = await later(store, 2, true);
      expect(await present()).not.toContain(false);
      expect(await later(store)).toEqual(foreseen);
      expect(await present()).toEqual(ownersOf.map((some) => some.some((one) => living.includes(one))));
    });
    await fc.assert(property, { seed: 7, numRuns: 6 });
  });

  test('a blob that is put again while two prunes sweep it is there afterwards', async () => {
    const location = await locate(engine);
    const store = await open(location);
    // Two SQLite connections in one process would block its only thread.
    const pruner = engine === 'sqlite' ? store : await open(location);
    await store.runs.open(runRecord('live'));
    for (let round = 0; round < 25; round++) {
      const put = (owner) => times(8, (n) => store.blobs.putValue([round, n], owner));
      await put('old');
      await finished(store, 'old');
      const sweeping = times(2, () => later(pruner));
      while (await store.runs.byExecution('old'));
      const [hashes] = await Promise.all([put('live'), sweeping]);
      expect(await Promise.all(hashes.map((hash) => has(store, hash)))).not.toContain(false);
    }
  });
});
