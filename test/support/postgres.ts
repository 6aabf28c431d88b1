/** Real Postgres and PgBouncer on loopback, in temporary folders. Neither outlives the process that started it. */
import { execFile, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

const NOBODY = 65_534;
const USER = 'toolwright';

/** Runs its other arguments until its stdin closes, and then sends them the signal that the first names. */
const TETHER =
  'signal=$1; shift; exec 3<&0; "$@" & server=$!; { read -r _ <&3; kill -$signal $server; } >/dev/null 2>&1 & wait $server';

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), 'postgres-'));
  const password = randomBytes(12).toString('hex');
  writeFileSync(join(folder, 'password'), password);
  const { prefix, ids } = unprivileged(folder);
  const options = { cwd: folder, ...ids };
  const [program, ...args] = [...prefix, 'initdb', '-D', 'data', '-U', USER, '-E', 'UTF8', '--no-locale', '--no-sync'];
  await promisify(execFile)(program!, [...args, '--auth', 'scram-sha-256', '--pwfile', 'password'], options);

  const port = await freePort();
  // Only the process ever crashes, so what it wrote survives with no fsync.
  const settings = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    max_connections: 200,
    fsync: 'off',
  };
  const command = ['postgres', '-D', 'data', ...Object.entries(settings).map(([name, is]) => `--${name}=${is}`)];
  // SIGQUIT is Postgres's immediate stop: the next start recovers as from a crash.
  const server = await serve([...prefix, ...command], options, {
    ready: 'ready to accept connections',
    signal: 'QUIT',
  });
  return { url: `postgres://${USER}:${password}@127.0.0.1:${port}/postgres`, ...server };
}

/** A real PgBouncer in transaction mode before that server. What `settings` does not name has its default. */
export async function startPgBouncer(serverUrl: string, settings: Record<string, string | number> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'pgbouncer-'));
  const url = new URL(serverUrl);
  const port = await freePort();
  const all = {
    pool_mode: 'transaction',
    listen_addr: '127.0.0.1',
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'scram-sha-256',
    auth_file: 'users',
    ...settings,
  };
  const lines = Object.entries(all).map(([name, is]) => `${name} = ${is}`);
  const databases = ['[databases]', `* = host=127.0.0.1 port=${url.port}`];
  writeFileSync(join(folder, 'config'), [...databases, '[pgbouncer]', ...lines, ''].join('\n'));
  writeFileSync(join(folder, 'users'), `"${url.username}" "${url.password}"\n`);
  // It too refuses to run as root, but changes its user by itself.
  const isRoot = process.getuid?.() === 0;
  if (isRoot) chownSync(folder, NOBODY, NOBODY);
  const command = ['pgbouncer', ...(isRoot ? ['-u', 'nobody'] : []), 'config'];
  const server = await serve(command, { cwd: folder }, { ready: 'process up', signal: 'KILL' });
  url.port = String(port);
  return { url: url.href, ...server };
}

async function serve(command: string[], options: { cwd: string }, { ready, signal }: Record<string, string>) {
  let crash = async () => {};

  async function start() {
    const child = spawn('/bin/sh', ['-c', TETHER, 'sh', signal!, ...command], { ...options, detached: true });
    const closed = once(child, 'close');
    crash = async () => {
      child.stdin.destroy();
      await closed;
    };
    let log = '';
    await new Promise<void>((resolve, reject) => {
      child.stderr.setEncoding('utf8').on('data', (text) => {
        log = (log + text).slice(-4000);
        if (log.includes(ready!)) resolve();
      });
      closed.then(() => reject(new Error(`${command.join(' ')} did not start:\n${log}`)), reject);
    });
  }

  await start();
  return {
    /** Stops it at once, dropping every connection. */
    crash: () => crash(),
    /** After `crash`, on the same port and data. */
    start,
    async stop() {
      await crash();
      rmSync(options.cwd, { recursive: true, force: true });
    },
  };
}

/** The URL of an empty schema on that server. A schema is much quicker to make than a database. */
export async function emptySchema(serverUrl: string) {
  const schema = `test_${randomBytes(8).toString('hex')}`;
  const client = new pg.Client(serverUrl);
  await client.connect();
  await client.query(`create schema ${schema}`).finally(() => client.end());
  return `${serverUrl}?options=${encodeURIComponent(`-c search_path=${schema}`)}`;
}

/** Postgres refuses to run as root. */
function unprivileged(folder: string) {
  if (process.getuid?.() !== 0) return { prefix: [], ids: {} };
  const ids = { uid: NOBODY, gid: NOBODY };
  const initdb = spawnSync('/bin/sh', ['-c', 'command -v initdb'], { encoding: 'utf8' }).stdout.trim();
  if (spawnSync(initdb, ['--version'], { ...ids, cwd: '/' }).status !== 0) {
    // It is installed where only root can read. A user namespace changes the id and keeps root's own files readable.
    return { prefix: ['unshare', `--map-user=${NOBODY}`, `--map-group=${NOBODY}`], ids: {} };
  }
  for (const path of [folder, join(folder, 'password')]) chownSync(path, NOBODY, NOBODY);
  return { prefix: [], ids };
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await probe[Symbol.asyncDispose]();
  return port;
}
