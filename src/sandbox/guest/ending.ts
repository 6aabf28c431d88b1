// When a program is over, and what it leaves unfinished.
//
// A program that returns is over at once. A script that runs off its end is over when its work is, as in Node, except
// that it never waits for what it gave up on, or for an interval that nothing would stop.
import type { GuestFailure, GuestReport, Leftovers } from '../protocol.ts';
import { toFailure } from './failures.ts';
import { fail, failAsStuck, finish, hasEnded, hasReturned, newestId, sentUpTo } from './outbox.ts';
import { unhandled, watch } from './promise.ts';
import { answer, judgeRequests, pending, type Request } from './requests.ts';
import { type Fate, unseen } from './work.ts';

const MAX_UNHANDLED = 10;
/** Timers that set timers are followed this far. */
const MAX_TRIED_TIMERS = 100;

let isScript = false;
/** What a script's last line has given so far. */
let lastValue: unknown;
/** Set while the rest of a script's work is seen through. */
let script: { reviewed: boolean } | undefined;
let closing: Pick<GuestReport, 'unhandled' | 'left'> | undefined;
/** The ids of the timers yet to be tried, the last id before the trial, and the last whose request was looked at. */
let trial: { queue: number[]; tried: number; from: number; seen: number } | undefined;

/** The compiled program calls this when it gets to its last line without a `return`. */
export function ranToEnd(value?: unknown): void {
  isScript = true;
  if (value !== undefined) noteValue(value);
}

export function onResult(value: unknown): void {
  if (!isScript) return finish(value);
  ranToEnd(value);
  script = { reviewed: false };
}

/** A promise counts for what it comes to, and so does each of a list, as from a last line that maps ids to calls. */
function noteValue(value: unknown): void {
  if (value instanceof Promise) return watch(value, noteValue);
  lastValue = value;
  if (!Array.isArray(value) || !value.some((item) => item instanceof Promise)) return;
  const items: unknown[] = (lastValue = [...value]);
  for (const [index, item] of items.entries()) {
    if (!(item instanceof Promise)) continue;
    items[index] = undefined;
    watch(item, (result) => (items[index] = result));
  }
}

/** Called once microtasks have drained, before each delivery and report, so the grouping of steps changes nothing. */
export function review(): void {
  if (script && !hasEnded()) reviewScript(script);
  if (!hasEnded() && pending.size === 0) failAsStuck();
  if (!hasEnded() || closing) return;
  const missed: GuestFailure[] = [...unhandled.values()].slice(0, MAX_UNHANDLED).map(toFailure);
  closing = { unhandled: missed, left: hasReturned() ? leftovers() : undefined };
}

export function closingReport(): Pick<GuestReport, 'unhandled' | 'left'> | undefined {
  return closing;
}

/**
 * A timer that is left over matters only if it leads to a call. After the end nothing leaves the isolate, so this
 * finds out by firing them, one each time that it is called. Tells whether it fired one.
 */
export function tryTimer(): boolean {
  const left = closing?.left;
  if (!trial || !left) return false;
  while (trial.seen < newestId()) {
    const request = pending.get(++trial.seen);
    if (request?.at !== undefined) trial.queue.push(trial.seen);
    else if (request) left.more = true;
  }
  const id = trial.queue[trial.tried++];
  if (left.more || id === undefined) return false;
  if (trial.tried > MAX_TRIED_TIMERS) {
    left.more = id <= trial.from;
    return false;
  }
  answer(id, pending.get(id)?.at ?? 0);
  return true;
}

function isGivenUp(fate: Fate): boolean {
  return fate === 'lost' || fate === 'stranded';
}

function reviewScript(state: NonNullable<typeof script>): void {
  for (const [promise, reason] of unhandled) {
    unhandled.delete(promise);
    return fail(reason);
  }
  const mayGoOn = state.reviewed || setAsideGivenUp();
  state.reviewed = true;
  if (!mayGoOn || !hasWork()) finish(lastValue);
}

/**
 * Going on past the last line must not let what the script gave up on happen after all. Such a timer is held back.
 * Such a call may be a write that waits for a yes, and only the program's end withdraws that, so this gives `false`.
 */
function setAsideGivenUp(): boolean {
  const fateOf = judgeRequests();
  const givenUp = [...pending.values()].filter((request) => isGivenUp(fateOf(request)));
  for (const request of givenUp) request.holdBack = (): boolean => isGivenUp(judgeRequests()(request));
  return givenUp.every(({ at }) => at !== undefined);
}

/** Newest first, as the losers of earlier races pile up. */
function hasWork(): boolean {
  const fateOf = judgeRequests();
  for (let id = newestId(); id > 0 && pending.size > 0; id--) {
    const request = pending.get(id);
    if (request && !request.held && ['awaited', 'loose'].includes(fateOf(request))) return true;
  }
  return false;
}

function leftovers(): Leftovers {
  const fateOf = judgeRequests();
  const left: Leftovers = { unawaited: [], stranded: [], givenUp: [...unseen.values()], more: false };
  const timers: [number, Request][] = [];
  for (const [id, request] of pending) {
    const fate = fateOf(request);
    if (fate === 'lost' && request.tool !== undefined) left.givenUp.push(id);
    if (fate === 'lost') continue;
    if (request.at !== undefined) timers.push([id, request]);
    else if (id > sentUpTo()) left.more = true;
    else left[fate === 'stranded' ? 'stranded' : 'unawaited'].push(id);
  }
  const queue = timers.sort(([, a], [, b]) => a.at! - b.at!).map(([id]) => id);
  trial = { queue, tried: 0, from: newestId(), seen: newestId() };
  return left;
}
