// `node test/upgrade/record.ts RELEASE` saves what the built checkout in the folder RELEASE leaves behind while runs wait:
// the dev server's file and the store, once for each engine. It needs `temporal`, `postgres` and `pg_dump` on PATH.
// Saved ones are never changed or removed. They stand for users' runs in flight.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { join, resolve } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { brotliCompressSync } from 'node:zlib';
import { startPostgres } from '../support/postgres.ts';
import { office } from './office.js';

const release = resolve(process.argv[2]);
const { version } = JSON.parse(readFileSync(join(release, 'package.json'), 'utf8'));
const target = join(import.meta.dirname, 'fixtures', version);

// Workers and clients put the host's name in their identities and queues.
const host = os.hostname();
os.hostname = () => 'host';
syncBuiltinESMExports();
const toolwright = await import(pathToFileURL(join(release, 'dist/index.js')));
const { startServer } = await import(pathToFileURL(join(release, 'dist/local/server.js')));

/** These workflows of the server's own would save the host's name too. */
const NO_SCANNERS = { 'worker.taskQueueScannerEnabled': false, 'worker.historyScannerEnabled': false };

/** The server's own workers name their sticky queues after the host, and take new ones at each start. */
const FORGET_HOST = ['task_queues', 'task_queues_v2'].map(
  (table) => `delete from ${table} where instr(task_queue_id, cast('${host}:' as blob)) > 0`,
);

/** Pays before and after a question, each time for long enough to continue as new, and then does `last`. */
const payments = (name, last) => `
  for (let n = 1; n <= 4; n++) await tools.pay({ to: '${name}-before', amount: n });
  await tools.pay({ to: '${name}-asked', amount: 5000 });
  for (let n = 1; n <= 4; n++) await tools.pay({ to: '${name}-after', amount: n });
  ${last}`;

const manifest = {
  name: 'tip',
  description: 'Pays a tip',
  input: { type: 'object', properties: { to: { type: 'string' } }, required: ['to'] },
  uses: ['pay'],
  code: 'return tools.pay({ to: input.to, amount: 2 });',
  examples: [{ input: { to: 'a' }, output: 'paid', mocks: { pay: 'paid' } }],
};

async function leaveRuns(client) {
  await (
    await client.call('refund', { order: 'A1' }, { id: 'keyed', scope: 'acme', context: { user: 'ann' } })
  ).result();
  const waiting = [
    await client.exec(payments('program', `return 'paid';`), { id: 'program' }),
    await client.exec(payments('failing', `throw new Error('no stock');`), { id: 'failing' }),
    await client.exec(payments('stopped', `await tools.pay({ to: 'nobody', amount: 5000 });`), { id: 'stopped' }),
    await client.run('Pay all three', { id: 'agent' }),
    await client.tools.add(manifest, { id: 'review' }),
    await client.call('purge', { table: 'logs' }, { id: 'confirming' }),
    await client.call('wire', { to: 'bank' }, { id: 'unknown' }),
    await client.call('pay', { to: 'nobody', amount: 5000 }, { id: 'denied' }),
    await client.call('pay', { to: 'nobody', amount: 5000 }, { id: 'cancelled' }),
  ];
  while ((await client.approvals()).length < waiting.length) await sleep(100);
  return Object.fromEntries((await client.approvals()).map(({ runId, id }) => [runId, id]));
}

/** Until then a step may be in flight, whose delivery would be timed from the day of the recording. */
async function untilAtRest(address, runIds) {
  const isBusy = (id) =>
    /"pending(Activities|WorkflowTask)"/.test(
      execFileSync('temporal', ['workflow', 'describe', '--address', address, '-w', id, '-o', 'json']),
    );
  while (runIds.some(isBusy)) await sleep(100);
}

/** The file with its log folded in, and nothing left of the rows that `statements` delete. */
function whole(file, statements = []) {
  const database = new DatabaseSync(file, { enableDoubleQuotedStringLiterals: true });
  for (const statement of [...statements, 'vacuum']) database.exec(statement);
  database.close();
  return readFileSync(file);
}

/** Only statements, which any client can run on any version of Postgres. */
function dumped(url) {
  const dump = execFileSync('pg_dump', ['--inserts', '--no-owner', '--no-privileges', url], { maxBuffer: Infinity });
  return Buffer.from(String(dump).replaceAll(/^(\\(un)?restrict |SET |--).*\n/gm, ''));
}

async function record(engine) {
  const home = mkdtempSync(join(os.tmpdir(), 'upgrade-'));
  const postgres = engine === 'postgres' ? await startPostgres() : undefined;
  // The server saves the name of its file as it was given.
  process.chdir(home);
  const server = await startServer({ file: 'temporal.db', dynamicConfig: NO_SCANNERS });
  process.chdir(os.tmpdir());
  const config = office(toolwright, join(home, 'book.txt'));
  const options = { config, home, address: server.address, databaseUrl: postgres?.url };
  const [client, worker] = [await toolwright.createClient(options), await toolwright.createWorker(options)];
  const running = worker.run();
  const questions = await leaveRuns(client);
  await untilAtRest(server.address, Object.keys(questions));
  await Promise.all([client.close(), worker.shutdown(), running]);
  await server.stop();

  const files = {
    'temporal.db': whole(join(home, 'temporal.db'), FORGET_HOST),
    ...(postgres ? { 'store.sql': dumped(postgres.url) } : { 'store.db': whole(join(home, 'store.db')) }),
    'book.txt': readFileSync(join(home, 'book.txt')),
    'questions.json': Buffer.from(JSON.stringify(questions)),
  };
  await postgres?.stop();
  rmSync(home, { recursive: true });
  for (const [name, bytes] of Object.entries(files)) {
    const leaked = [`@${host}`, `${host}:`, release, home, import.meta.dirname, 'node_modules/'].find(
      (text) => bytes.includes(text) || bytes.includes(Buffer.from(text).toString('hex')),
    );
    if (leaked) throw new Error(`${name} holds "${leaked}", which belongs to this machine.`);
  }
  return files;
}

const recorded = { sqlite: await record('sqlite'), postgres: await record('postgres') };
for (const [engine, files] of Object.entries(recorded)) {
  mkdirSync(join(target, engine), { recursive: true });
  for (const [name, bytes] of Object.entries(files)) {
    writeFileSync(join(target, engine, `${name}.br`), brotliCompressSync(bytes), { flag: 'wx' });
  }
}
