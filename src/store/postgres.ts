/** What Postgres needs so that it behaves as SQLite does, and so that its restart is only a pause. */
import { setTimeout as sleep } from 'node:timers/promises';
import { PostgresDialect, PostgresQueryCompiler, type Dialect, type QueryCompiler } from 'kysely';
import { Pool, TypeOverrides, types, type PoolClient } from 'pg';
import { messageOf } from '../domain/errors.ts';

const CONNECT_TIMEOUT_MS = 10_000;
/** How long a query waits for a server that was there before. */
const RESTART_PATIENCE_MS = 30_000;
const RETRY_MS = 200;
/** The last is Postgres's own "starting up" or "shutting down". */
const RESTARTING = ['ECONNREFUSED', 'ECONNRESET', '57P03'];
/** Frees the locks of a machine that vanished in the middle of a transaction. TCP alone would take hours. */
const ABANDONED_TRANSACTION_MS = 60_000;

/** Postgres text cannot hold a NUL. What we keep is JSON, so one can only be in a name that is looked up and not there. */
class Compiler extends PostgresQueryCompiler {
  protected override addParameter(parameter: unknown): void {
    super.addParameter(typeof parameter === 'string' ? parameter.replaceAll('\0', '\ufffd') : parameter);
  }
}

class Postgres extends PostgresDialect {
  override createQueryCompiler(): QueryCompiler {
    return new Compiler();
  }
}

export function postgres(connectionString: string): Dialect {
  const overrides = new TypeOverrides();
  overrides.setTypeParser(types.builtins.INT8, Number);
  const pool = new Pool({
    connectionString,
    types: overrides,
    fallback_application_name: 'toolwright',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idle_in_transaction_session_timeout: ABANDONED_TRANSACTION_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: CONNECT_TIMEOUT_MS,
  });
  let wasReached = false;
  // A dropped connection fails its query, which Temporal retries. Unheard, the event would end the process.
  pool.on('error', () => {});
  pool.on('connect', (client) => {
    wasReached = true;
    client.on('error', () => {});
  });

  async function connect(): Promise<PoolClient> {
    for (const until = Date.now() + RESTART_PATIENCE_MS; ; await sleep(RETRY_MS)) {
      try {
        return await pool.connect();
      } catch (error) {
        if (!wasReached) throw error;
        if (Date.now() < until && RESTARTING.includes((error as { code: string }).code)) continue;
        throw new Error(`The store is not answering: ${messageOf(error)}`);
      }
    }
  }

  return new Postgres({ pool: { connect, end: () => pool.end(), options: pool.options } });
}
