/** What the ledger should say of each key, with no database and no clock. `ledger-world.ts` holds the real one to it. */
import type { LedgerStatus } from '../../src/store/ledger.ts';

/** Every change of status that there may be. A key that has no row is `none`. */
export const TRANSITIONS = Object.entries({
  none: ['started', 'failed'],
  started: ['done', 'failed', 'retrying', 'unknown', 'pending'],
  retrying: ['started', 'done', 'failed', 'unknown'],
  pending: ['done', 'failed', 'unknown'],
  unknown: ['done', 'failed'],
  failed: ['started', 'done', 'unknown'],
  done: ['undone'],
}).flatMap(([from, all]) => all.map((to) => `${from} → ${to}`));

export interface Call {
  root: string;
  execution: string;
  path: string;
  args: string;
  /** Its key, in the first generation. */
  first: string;
  hasOwnKey: boolean;
  undoes?: string;
  isApproved: boolean;
}

/** Temporal's delivery of a call to a worker. One that is allowed to send is an attempt. */
export interface Delivery {
  call: Call;
  activity: number;
  /** Later deliveries have higher numbers. */
  number: number;
  strategy: string | null;
  idempotent: boolean;
  /** An earlier attempt's outcome was open when it was sent. */
  isResend?: boolean;
}

export interface Entry {
  status: LedgerStatus;
  holder: Delivery;
  strategy: string | null;
  result?: string;
  conflict?: boolean;
  /** Its attempt can no longer land, or its service should have answered by now. */
  isDue?: boolean;
  /** Its service knows the key. */
  isAccepted?: boolean;
  isCompleted?: boolean;
  /** An attempt under this key was said not to have happened, and not by itself or its service. */
  wasCleared?: boolean;
  wasSent?: boolean;
  /** More than one strategy has sent it. */
  wasHandedOn?: boolean;
}

const is = (entry: Entry | undefined, ...statuses: LedgerStatus[]) => statuses.includes(entry?.status as never);
const isOut = (entry?: Entry) => is(entry, 'started', 'retrying');
export const isOpen = (entry?: Entry) => isOut(entry) || is(entry, 'unknown', 'pending');
export const hasHappened = (entry?: Entry) => is(entry, 'done', 'undone');
export const isSpent = (entry?: Entry) => is(entry, 'undone') || (is(entry, 'failed') && entry!.isAccepted === true);

/** Its service would answer both from one record. */
const isSameWrite = (attempt: Delivery, { holder, strategy }: Entry) =>
  attempt === holder || (attempt.idempotent && attempt.strategy === strategy);
const isOverruled = (attempt: Delivery, entry: Entry) => is(entry, 'failed') || !isSameWrite(attempt, entry);
const mayBeSecond = (entry: Entry, result: string) =>
  entry.wasCleared === true && hasHappened(entry) && entry.result !== result;

export class Model {
  readonly entries = new Map<string, Entry>();
  /** The last delivery of each call to have held a key that another call then took. */
  readonly #ousted = new Map<Call, Delivery>();

  claim(key: string, delivery: Delivery): string {
    const { call } = delivery;
    const entry = this.entries.get(key);
    const isOwn = entry?.holder.call === call;
    const last = isOwn ? entry.holder : entry && this.#ousted.get(call);
    if (last && last.number > delivery.number) return 'superseded';
    if (isSpent(entry))
      return isOwn && (is(entry, 'undone') || entry.strategy === delivery.strategy) ? 'recorded' : 'busy';
    if ((!isOwn || is(entry, 'failed')) && last?.activity === delivery.activity) return 'busy';
    if (!isOwn && isOut(entry) && !entry!.isDue) return 'busy';
    if (is(entry, 'done')) {
      const undo = this.undosOf(key).find(isOpen);
      return !undo ? 'recorded' : undo.isDue ? 'maybe-undone' : 'busy';
    }
    if (isOut(entry) && !isSameWrite(delivery, entry!)) entry!.status = 'unknown';
    if (is(entry, 'unknown', 'pending')) return entry!.status;

    delivery.isResend = isOut(entry);
    if (!(isOwn && delivery.isResend)) {
      if (call.undoes !== undefined && !is(this.entries.get(call.undoes), 'done')) return 'recorded';
      if (!call.isApproved && this.#isRepeat(call)) return 'ask';
    }
    const wasHandedOn = entry?.wasHandedOn || (entry?.wasSent && entry.strategy !== delivery.strategy);
    this.#give(key, delivery, {
      status: 'started',
      strategy: delivery.strategy,
      isDue: false,
      wasSent: true,
      wasHandedOn,
    });
    return 'send';
  }

  /** A call ends with no attempt's answer. What it has out is unknown, and its stale deliveries are shut out. */
  drop(key: string, delivery: Delivery): void {
    const entry = this.entries.get(key);
    if (isOut(entry) && entry!.holder.call === delivery.call) entry!.status = 'unknown';
    if (!entry || (is(entry, 'failed') && !isSpent(entry))) this.#give(key, delivery, { status: 'failed' });
  }

  succeed(key: string, attempt: Delivery, result: string): boolean {
    const entry = this.entries.get(key)!;
    const conflict = isOverruled(attempt, entry) || (entry.isCompleted === true && mayBeSecond(entry, result));
    entry.conflict ||= conflict;
    if (!hasHappened(entry)) this.#finish(entry, { result, strategy: attempt.strategy });
    return conflict;
  }

  /** An attempt speaks only for itself. */
  fail(key: string, attempt: Delivery): boolean {
    return !attempt.isResend && this.#move(key, attempt, ['started', 'unknown'], { status: 'failed' });
  }

  retry(key: string, attempt: Delivery): boolean {
    return this.#move(key, attempt, ['started'], { status: 'retrying', isDue: false });
  }

  pend(key: string, attempt: Delivery): boolean {
    this.entries.get(key)!.isAccepted = true;
    return (
      !this.#move(key, attempt, ['started'], { status: 'pending', isDue: false }) && this.doubt(key, attempt, true)
    );
  }

  doubt(key: string, attempt: Delivery, mayHaveSent: boolean): boolean {
    const entry = this.entries.get(key)!;
    if (entry.isCompleted && isSameWrite(attempt, entry)) return false;
    const conflict = mayHaveSent && isOverruled(attempt, entry);
    const open = { status: 'unknown', isDue: entry.isDue && !mayHaveSent } as const;
    entry.conflict ||= conflict;
    if (conflict && is(entry, 'failed')) Object.assign(entry, open);
    else this.#move(key, attempt, ['started', 'retrying', 'unknown'], open);
    return conflict;
  }

  /** The service's word: a result, or with none, a failure. */
  complete(key: string, result?: string): string {
    const entry = this.entries.get(key)!;
    const wasOpen = isOpen(entry);
    const conflict = result === undefined ? hasHappened(entry) : is(entry, 'failed') || mayBeSecond(entry, result);
    entry.conflict ||= conflict;
    entry.isAccepted = true;
    if (result !== undefined && !hasHappened(entry)) this.#finish(entry, { result, isCompleted: true });
    // It may be the failure of an earlier attempt.
    else if (wasOpen && (entry.wasCleared || entry.wasHandedOn))
      Object.assign(entry, { status: 'unknown', isDue: entry.isDue || is(entry, 'pending') });
    else if (wasOpen) Object.assign(entry, { status: 'failed', isCompleted: true });
    return conflict ? 'conflict' : wasOpen ? 'accepted' : 'already_completed';
  }

  /** A person's word on the attempt that they were asked about: a result, or with none, that it has not happened. */
  settle(key: string, asked: Delivery, result?: string): void {
    const entry = this.entries.get(key)!;
    if (!isOpen(entry) || entry.holder !== asked) return;
    if (result !== undefined) this.#finish(entry, { result, wasCleared: false });
    else if (entry.isDue) Object.assign(entry, { status: 'failed', wasCleared: true });
  }

  expire(key: string): void {
    const entry = this.entries.get(key)!;
    if (is(entry, 'pending') && entry.isDue) entry.status = 'unknown';
  }

  outwaitEveryDeadline(): void {
    for (const entry of this.entries.values()) entry.isDue = true;
  }

  undosOf(key: string): Entry[] {
    return [...this.entries.values()].filter(({ holder }) => holder.call.undoes === key);
  }

  #isRepeat({ root, args }: Call): boolean {
    const standing = [...this.entries.values()].filter((entry) => !is(entry, 'failed', 'undone'));
    return standing.some(({ holder: { call } }) => call.root === root && call.args === args);
  }

  #give(key: string, holder: Delivery, state: Partial<Entry> & Pick<Entry, 'status'>): void {
    const before = this.entries.get(key)?.holder;
    if (before && before.call !== holder.call) this.#ousted.set(before.call, before);
    this.entries.set(key, { strategy: null, ...this.entries.get(key), holder, ...state });
  }

  #move(key: string, attempt: Delivery, from: LedgerStatus[], to: Partial<Entry>): boolean {
    const entry = this.entries.get(key)!;
    return entry.holder === attempt && is(entry, ...from) && Boolean(Object.assign(entry, to));
  }

  #finish(entry: Entry, how: Partial<Entry>): void {
    Object.assign(entry, how, { status: 'done' });
    const { undoes } = entry.holder.call;
    if (undoes !== undefined) this.entries.get(undoes)!.status = 'undone';
  }
}
