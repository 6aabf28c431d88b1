/** Empty stores on either engine, for one test file. */
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { connect } from '../../src/store/connect.ts';
import { openStore } from '../../src/store/store.ts';
import { emptySchema, startPgBouncer, startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';

export const ENGINES = ['sqlite', 'postgres', 'pgbouncer'];

export function useEngines() {
  const folder = scratchFolder('stores');
  const closers = [];
  let server;
  let pooler;
  beforeAll(async () => void (server = await startPostgres()));
  afterEach(() => Promise.all(closers.splice(0).map((close) => close())));
  afterAll(async () => {
    await (await pooler?.catch(() => undefined))?.stop();
    await server?.stop();
    rmSync(folder, { recursive: true });
  });

  const urlOf = async (engine) => (engine === 'postgres' ? server : await (pooler ??= startPgBouncer(server.url))).url;
  const locate = async (engine) => ({
    home: mkdtempSync(join(folder, 'home-')),
    databaseUrl: engine === 'sqlite' ? undefined : await emptySchema(await urlOf(engine)),
  });
  async function open(location) {
    const store = await openStore(location);
    closers.push(() => store.close());
    return store;
  }
  return {
    server: () => server,
    locate,
    open,
    fresh: async (engine) => open(await locate(engine)),
    /** Past the store's own classes. */
    tables: async (location) => {
      const { db } = await connect(location);
      closers.push(() => db.destroy());
      return db;
    },
  };
}

export const times = (count, work) => Promise.all(Array.from({ length: count }, (_, index) => work(index)));

export function runRecord(name, fields = {}) {
  const plain = { scope: 'default', kind: 'call', title: name, context: {}, settings: {}, startedAt: Date.now() };
  return { execution: name, runId: name, ...plain, ...fields };
}

export function ledgerRow(key, execution, fields = {}) {
  const flags = { own_key: 0, ambiguous: 0, conflict: 0, deadline: 0, unapproved_cost: 0, updated_at: Date.now() };
  const call = { path: '0', tool: 'buy', args_hash: key, token: 't', strategy: null, result: null };
  const place = {
    root: execution,
    caller: null,
    raw_hash: null,
    essence_hash: null,
    epoch: 0,
    step: 0,
    stranded: null,
  };
  return { key, execution, status: 'started', ...place, ...call, ...flags, ...fields };
}

export function writeLine(key, fields = {}) {
  return { callKey: key, key, path: '0', tool: 'buy', args: { value: {} }, ...fields };
}
