/**
 * A thread that wakes one frozen worker. The main thread cannot be left to: a worker may freeze with SQLite's lock,
 * and then the client blocks that thread.
 */
import { parentPort, workerData } from 'node:worker_threads';
import { now } from './clock.ts';

export interface Thaw {
  pid: number;
  latestAt: number;
  /** Set to 1 and notified, to wake it sooner. */
  bell: Int32Array;
}

const { pid, latestAt, bell } = workerData as Thaw;
Atomics.wait(bell, 0, 0, latestAt - now());
const wokeAt = now();
process.kill(pid, 'SIGCONT');
// oxlint-disable-next-line unicorn/require-post-message-target-origin -- a thread's port has no origin
parentPort!.postMessage(wokeAt);
