/** The process that owns a home's embedded server, and ends with its last lease. See lease.ts. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import Database from 'better-sqlite3';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import { KEEPER_FILE, type Greeting, type KeeperReport, type LeaseOptions } from './lease.ts';
import { startServer } from './server.ts';

const options = JSON.parse(process.argv[2]!) as LeaseOptions;

/** Two keepers that start together may each block the other once. */
const LOCK_WAIT_MS = 20;

/** Node has no file locks, but SQLite does, and the operating system frees them when their holder dies. */
function lockHome(): Database.Database | undefined {
  // The server's file holds users' data, so a new home is private and stays out of git.
  if (mkdirSync(options.home, { recursive: true, mode: 0o700 })) writeFileSync(join(options.home, '.gitignore'), '*\n');
  const lock = new Database(join(options.home, 'temporal.lock'), { timeout: LOCK_WAIT_MS });
  try {
    return lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
  } catch (error) {
    if (error instanceof Database.SqliteError && error.code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}

async function keep(lock: Database.Database): Promise<void> {
  /** Each holder, with the task queue that it serves. */
  const holders = new Map<Socket, string | undefined>();
  const listener = createServer({ allowHalfOpen: true }, admit);
  const path = join(process.platform === 'win32' ? '\\\\?\\pipe' : tmpdir(), `toolwright-${randomUUID().slice(-12)}`);
  await once(listener.listen(path), 'listening');
  writeFileSync(join(options.home, KEEPER_FILE), path);

  const starting = startServer({ ...options, file: join(options.home, 'temporal.db') });
  const outcome = starting.catch((error: unknown) => ({
    error: error instanceof ToolwrightError ? error.message : messageOf(error),
  }));
  void outcome.then((server) => ('error' in server ? undefined : server.exited.then(end)));
  process.on('disconnect', endIfIdle).on('SIGTERM', () => void end());
  report('listening');
  endIfIdle();

  function admit(socket: Socket): void {
    holders.set(socket, undefined);
    const leave = (): void => {
      holders.delete(socket);
      endIfIdle();
      // The last holder's connection closes with this process, which tells it that nothing is left running.
      if (listener.listening) socket.destroy();
    };
    socket.on('end', leave).on('error', leave);
    createInterface(socket)
      .once('line', (line) => void greet(socket, JSON.parse(line) as Pick<LeaseOptions, 'serves'>))
      .on('error', leave);
  }

  async function greet(socket: Socket, { serves }: Pick<LeaseOptions, 'serves'>): Promise<void> {
    const server = await outcome;
    if (!holders.has(socket)) return;
    const served = [...holders.values()].filter((queue) => queue !== undefined);
    holders.set(socket, serves);
    const greeting: Greeting = 'error' in server ? server : { address: server.address, uiUrl: server.uiUrl, served };
    socket.write(`${JSON.stringify(greeting)}\n`);
  }

  function endIfIdle(): void {
    if (holders.size === 0 && !process.connected) void end();
  }

  async function end(): Promise<void> {
    if (!listener.listening) return;
    listener.close();
    rmSync(join(options.home, KEEPER_FILE), { force: true });
    const server = await outcome;
    if (!('error' in server)) await server.stop();
    lock.close();
    process.exit();
  }
}

function report(message: KeeperReport): void {
  // A starter that has died needs no report.
  process.send?.(message, () => undefined);
}

try {
  const lock = lockHome();
  if (lock) await keep(lock);
  else report('busy');
} catch (error) {
  report({ error: `Cannot keep the embedded server in ${options.home} (${messageOf(error)}); check TOOLWRIGHT_HOME.` });
  process.once('disconnect', () => process.exit(1));
}
