// Tool calls and timers: the only things that a program can wait for.
import { type Failure, messageOf } from '../../domain/errors.ts';
import { decodeValue, encodeArguments, type Wire, WireError } from '../../domain/wire.ts';
import { clock } from './determinism.ts';
import { originOf, toError } from './failures.ts';
import { fail, nextId, pack, send } from './outbox.ts';
import { settledBy, TrackedPromise } from './promise.ts';
import { current, type Fate, judge, unseen, within, Work } from './work.ts';

type Callback = (...args: unknown[]) => void;

/** The last moment that a `Date` can hold. */
const END_OF_TIME = 8.64e15;

const STOPS_A_TIMER = /\bclear(Interval|Timeout)\b/;

export interface Request {
  work: Work;
  settle(error?: string, value?: Wire): void;
  /** A timer has none. */
  tool?: string;
  /** When a timer is due. A call has none. */
  at?: number;
  /** Asked when its answer comes. If it says so, the request is `held`, and stays unanswered. */
  holdBack?: () => boolean;
  held?: boolean;
}

export const pending = new Map<number, Request>();

/** The host knows which line calls these. */
export const placedTools = new Set<string>();

/** The request that each timer now waits on. An interval keeps its first id as its handle. */
const timerRequests = new Map<unknown, number>();

const answeredTools = new Set<string>();
let hasTimerFired = false;

/**
 * Tells fates as they are now. Rivals in a race call different tools. A call that was outrun by its like is one of a pool,
 * which races only to find a free place, and is still wanted.
 */
export function judgeRequests(): (request: Request) => Exclude<Fate, 'outrun'> {
  const fateOf = judge();
  return ({ work, tool }) => {
    const fate = fateOf(work);
    if (fate !== 'outrun') return fate;
    return tool !== undefined && answeredTools.has(tool) ? 'loose' : 'lost';
  };
}

export function answer(id: number, now: number, error?: string, value?: Wire): void {
  const request = pending.get(id);
  if (!request) return;
  request.held = request.holdBack?.();
  if (request.held) return;
  pending.delete(id);
  clock.now = now;
  current.turn++;
  current.byCall = request.tool !== undefined;
  if (request.tool === undefined) hasTimerFired = true;
  else {
    if (hasTimerFired && judge()(request.work) === 'lost') unseen.set(current.turn, id);
    answeredTools.add(request.tool);
  }
  try {
    request.settle(error, value);
  } catch (thrown) {
    fail(thrown);
  }
}

function argumentsOf(tool: string, args: unknown): Wire {
  try {
    return encodeArguments(args, `the arguments of ${tool}`);
  } catch (error) {
    throw error instanceof WireError ? toError({ code: 'invalid_input', message: messageOf(error) }) : error;
  }
}

function call(tool: string, given: unknown): Promise<unknown> {
  const site = new Error();
  const from = placedTools.has(tool) ? undefined : originOf(site);
  return new TrackedPromise((resolve, reject) => {
    const args = pack(argumentsOf(tool, given), `The input to ${tool}`);
    const id = nextId();
    const work = settledBy(resolve)!;
    work.kind = 'call';
    pending.set(id, {
      work,
      tool,
      settle(error, value) {
        if (error === undefined) resolve(value && decodeValue(value));
        else reject(toError(decodeValue({ json: error }) as Failure, site));
      },
    });
    send({ kind: 'call', id, tool, args, from });
  });
}

/** Any name makes a call: which tools exist and are granted is for the host to say. */
export const tools = new Proxy(Object.freeze({}), {
  get(_target, name) {
    // `await` and `JSON.stringify` probe for these two.
    if (typeof name !== 'string' || name === 'then' || name === 'toJSON') return undefined;
    return (args: unknown = {}) => call(name, args);
  },
});

function startTimer(callback: Callback, delay: unknown, args: unknown[], repeats: boolean, handle?: number): number {
  if (typeof callback !== 'function') throw new TypeError('A timer needs a function to call.');
  const at = Math.min(clock.now + Math.max(0, Math.ceil(Number(delay)) || 0), END_OF_TIME);
  const id = nextId();
  const key = handle ?? id;
  timerRequests.set(key, id);
  const work = workOfTimer(callback, repeats);
  // What an endless interval's tick begins is endless too, or slow ticks that overlap would keep a script going.
  const owner = work.kind === 'interval' ? work : (work.owner ?? work);
  pending.set(id, {
    work,
    at,
    settle() {
      within(owner, callback, ...args);
      if (timerRequests.delete(key) && repeats) within(work.owner, startTimer, callback, delay, args, true, key);
    },
  });
  send({ kind: 'timer', id, at });
  return key;
}

function workOfTimer(callback: Callback, repeats: boolean): Work {
  const work = new Work();
  work.settles = settledBy(callback);
  if (work.settles) work.settles.kind ??= 'race';
  work.owner?.noteTimer();
  // An interval that clears itself is a loop with an end, like any other.
  if (repeats && !STOPS_A_TIMER.test(String(callback))) work.kind = 'interval';
  return work;
}

function clearTimer(handle: unknown): void {
  const id = timerRequests.get(handle);
  timerRequests.delete(handle);
  if (id === undefined) return;
  const request = pending.get(id);
  pending.delete(id);
  // To the host, one that is held has fired.
  if (request && !request.held) send({ kind: 'clear-timer', id });
}

function sleep(ms: unknown): Promise<unknown> {
  current.owner?.noteTimer();
  return new TrackedPromise((resolve) => {
    // `sleep('3d')` must not quietly mean no wait at all.
    if (typeof ms !== 'number' || Number.isNaN(ms)) throw new TypeError('sleep takes a number of milliseconds.');
    startTimer(resolve, ms, [], false);
  });
}

export const timers = {
  sleep,
  setTimeout: (callback: Callback, delay?: number, ...args: unknown[]): number =>
    startTimer(callback, delay, args, false),
  setInterval: (callback: Callback, delay?: number, ...args: unknown[]): number =>
    startTimer(callback, delay, args, true),
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
  queueMicrotask: (callback: () => void): void =>
    void TrackedPromise.resolve()
      .then(() => {
        callback();
      })
      .catch(fail),
};
