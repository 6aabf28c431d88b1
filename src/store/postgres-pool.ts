/** The connections to Postgres, or to a pooler before it. */
import { Pool, TypeOverrides, types } from 'pg';

export interface Server {
  pool: Pool;
  /** A pooler such as PgBouncer answers, so each transaction may get another session. */
  isPooled: boolean;
  /** The URL's `search_path`, where no session can hold it. */
  searchPath?: string;
}

const CONNECT_TIMEOUT_MS = 10_000;
/** Within the URL's `options`, where a backslash escapes a space. */
const SEARCH_PATH = /(?:^|\s)(?:-c\s*|--)search[_-]path=((?:\\.|\S)+)/;

/** Connects once, to learn what answers. A pooler would refuse the URL's `search_path`, or drop it without a word. */
export async function reach(connectionString: string): Promise<Server> {
  const { bare, searchPath } = withoutSearchPath(connectionString);
  const pool = poolFor(bare);
  const isPooled = await answersForAnother(pool).catch(async (error: unknown) => {
    await pool.end();
    throw error;
  });
  if (isPooled || searchPath === undefined) return { pool, isPooled, searchPath };
  await pool.end();
  return { pool: poolFor(connectionString), isPooled };
}

/** A pooler greets its client with a process id of its own making. */
async function answersForAnother(pool: Pool): Promise<boolean> {
  const client = await pool.connect();
  try {
    const { rows } = await client.query<{ pid: number }>('select pg_backend_pid() as pid');
    return rows[0]!.pid !== Reflect.get(client, 'processID');
  } finally {
    client.release();
  }
}

function withoutSearchPath(connectionString: string): { bare: string; searchPath?: string } {
  const url = new URL(connectionString);
  const options = url.searchParams.get('options') ?? '';
  const [setting, path] = SEARCH_PATH.exec(options) ?? [];
  if (setting === undefined) return { bare: connectionString };
  url.searchParams.set('options', options.replace(setting, '').trim());
  return { bare: url.href, searchPath: path!.replaceAll(/\\(.)/g, '$1') };
}

function poolFor(connectionString: string): Pool {
  const overrides = new TypeOverrides();
  overrides.setTypeParser(types.builtins.INT8, Number);
  const pool = new Pool({
    connectionString,
    types: overrides,
    fallback_application_name: 'toolwright',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: CONNECT_TIMEOUT_MS,
  });
  // A dropped connection fails its query. Unheard, the event would end the process.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  return pool;
}
