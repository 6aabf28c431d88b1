import { startServer } from '../../src/local/server.ts';
import { startPostgres } from './postgres.ts';

/** One Temporal server serves the whole suite. Tests keep apart by using their own task queues. */
export default async function globalSetup() {
  // With this, each harness has its store in a schema of its own on Postgres.
  if (process.env.TEST_STORE === 'postgres') {
    globalThis.postgresServer = await startPostgres();
    process.env.TEST_POSTGRES_URL = globalThis.postgresServer.url;
  }
  if (process.env.TEST_TEMPORAL_ADDRESS) return;
  globalThis.temporalServer = await startServer();
  process.env.TEST_TEMPORAL_ADDRESS = globalThis.temporalServer.address;
}
