// A worker that reports on its own event loop and memory, for tables.ts.
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { DefaultLogger } from '@temporalio/worker';
import { createWorker } from '../dist/index.js';

/** Since it was last asked. */
export interface Usage {
  stallMs: number;
  /** The most CPU time of the main thread between two turns of its loop, which a busy machine hardly changes. */
  busyMs: number;
  /** The peak of its resident size, threads included, over what that was then. */
  addedBytes: number;
}

const [address, home] = process.argv.slice(2);
const config = { limits: { memoryMb: 1024 } };
const worker = await createWorker({ address, home, config, logger: new DefaultLogger('ERROR') });
const delay = monitorEventLoopDelay({ resolution: 5 });
let before = 0;
let [busyMs, cpuMs] = [0, 0];
delay.enable();
setInterval(() => {
  const { user, system } = process.threadCpuUsage();
  const now = (user + system) / 1000;
  [busyMs, cpuMs] = [Math.max(busyMs, now - cpuMs), now];
}, 5).unref();

process.on('message', (message) => {
  if (message === 'stop') return void worker.shutdown();
  const addedBytes = process.resourceUsage().maxRSS * 1024 - before;
  process.send!({ stallMs: delay.max / 1e6, busyMs, addedBytes } satisfies Usage);
  delay.reset();
  busyMs = 0;
  before = process.memoryUsage.rss();
});
await worker.run();
process.disconnect();
