import { chmodSync, existsSync, mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { startServer } from '../../../src/local/server.ts';
import { startPostgres } from '../postgres.ts';

const MEMORY = '/dev/shm';
/** A container has only 64 MB there, unless it is given more. */
const ROOM_BYTES = 2 * 2 ** 30;

const DYNAMIC_CONFIG = {
  // By default no timer fires in less than a second, not even a retry after 10 ms.
  'history.timerProcessorMaxTimeShift': '50ms',
  // Each test has task queues of its own, and the server would keep partitions and metrics for every one.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  'matching.maxTaskQueueIdleTime': '20s',
  'metrics.breakdownByTaskQueue': false,
  'metrics.breakdownByPartition': false,
  // A worker then gets most activities in the reply to its workflow task. The run on Postgres takes the queue's way.
  'system.enableActivityEagerExecution': process.env.TEST_STORE !== 'postgres',
};

/** One Temporal server serves the whole suite. Tests keep apart by using their own task queues. */
export default async function globalSetup() {
  const resources = (globalThis.suiteResources = new AsyncDisposableStack());
  const share = (name, value) => {
    process.env[name] = value;
    resources.defer(() => delete process.env[name]);
  };

  const scratch = mkdtempSync(join(hasRoom(MEMORY) ? MEMORY : tmpdir(), 'toolwright-tests-'));
  resources.defer(() => rmSync(scratch, { recursive: true, force: true }));
  // Postgres may run as another user.
  chmodSync(scratch, 0o711);
  share('TEST_SCRATCH', scratch);

  // Unlike `enableCompileCache()`, this reaches workflow threads and every script that a test starts.
  if (!process.env.NODE_COMPILE_CACHE) share('NODE_COMPILE_CACHE', join(tmpdir(), 'node-compile-cache'));

  // With this, each harness has its store in a schema of its own on Postgres.
  if (process.env.TEST_STORE === 'postgres') {
    share('TEST_POSTGRES_URL', resources.adopt(await startPostgres(), (server) => server.stop()).url);
  }
  if (process.env.TEST_TEMPORAL_ADDRESS) return;
  // Go's runtime then spends less on collecting garbage and on threads that look for work, here and in tests' servers.
  share('GOGC', '400');
  share('GOMAXPROCS', String(Math.ceil(availableParallelism() / 2)));
  const server = resources.adopt(await startServer({ dynamicConfig: DYNAMIC_CONFIG }), (started) => started.stop());
  share('TEST_TEMPORAL_ADDRESS', server.address);
}

function hasRoom(folder) {
  if (!existsSync(folder)) return false;
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize > ROOM_BYTES;
}
