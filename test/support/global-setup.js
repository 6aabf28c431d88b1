import { startServer } from '../../src/local/server.ts';

/** One Temporal server serves the whole suite. Tests keep apart by using their own task queues. */
export default async function globalSetup() {
  if (process.env.TEST_TEMPORAL_ADDRESS) return;
  globalThis.temporalServer = await startServer();
  process.env.TEST_TEMPORAL_ADDRESS = globalThis.temporalServer.address;
}
