// The guest runtime: the first script in every isolate. It is a convenience and not a barrier, as the parent checks
// again whatever it reports. The host takes its entry points from `guest`, which is gone before the program runs.
import { decodeInput, decodeValue } from '../../domain/wire.ts';
import type { GuestApi, GuestSettings } from '../protocol.ts';
import { guestConsole } from './console.ts';
import { clock, seedRandom, tameGlobals } from './determinism.ts';
import { closingReport, onResult, ranToEnd, review, tryTimer } from './ending.ts';
import { parseWithEveryDigit } from './json.ts';
import { define, installWebGlobals, runProgram } from './modules.ts';
import { begin, fail, hasEnded, take } from './outbox.ts';
import { TrackedPromise } from './promise.ts';
import { answer, placedTools, timers, tools } from './requests.ts';

function start(settings: string, json: string, binaries: Parameters<GuestApi['start']>[2]): void {
  const { now, seed, limits, lossy, placed = [] } = decodeValue({ json: settings }) as GuestSettings;
  for (const name of ['guest', 'define']) Reflect.deleteProperty(globalThis, name);
  clock.now = clock.origin = now;
  seedRandom(seed);
  begin(limits);
  for (const tool of placed) placedTools.add(tool);
  installWebGlobals();
  Object.assign(globalThis, { input: decodeInput({ json, binaries, lossy }) });
  new TrackedPromise((resolve) => resolve(runProgram(ranToEnd))).then(onResult, fail);
}

const guest: GuestApi = {
  start,
  deliver(id, now, error, json, binaries) {
    review();
    if (!hasEnded()) answer(id, now, error, json === undefined ? undefined : { json, binaries });
  },
  take() {
    review();
    return tryTimer() ? null : take(closingReport());
  },
};

tameGlobals();
JSON.parse = parseWithEveryDigit;
Object.assign(globalThis, { guest, define, tools, console: guestConsole, Promise: TrackedPromise, ...timers });
