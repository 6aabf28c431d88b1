// Who waits for what. It tells work that a program gave up on from work that it forgot to await.
//
// Every promise and timer is a `Work`. Its waiters are the promises that follow from it. One with no waiter belongs to
// the async function or `new Promise` in which it was made, and shares that one's fate while that is undecided.

/**
 * - `awaited`: an async function that has not been given up is waiting for it.
 * - `loose`: nothing waits for it, or only a chain of `then` that leads nowhere.
 * - `lost`: it lost to a deadline, or in a `Promise.any`.
 * - `outrun`: it lost a `Promise.race` to a call.
 * - `stranded`: its `Promise.all` has rejected.
 * - `endless`: it is an interval that nothing is left to stop, or one of its ticks began it.
 */
export type Fate = 'awaited' | 'loose' | 'lost' | 'outrun' | 'stranded' | 'endless';

/** The compiler writes an async function as a `new Promise` whose executor starts a generator. */
const STARTS_GENERATOR = /\.apply\([\w$]+, ?[\w$]+\)\)\.next\(\)/;

/** `turn` counts deliveries, of a call's result if `byCall`. `owner` is absent while the engine acts for itself. */
export const current: { turn: number; byCall: boolean; owner?: Work } = { turn: 0, byCall: false };

/** The calls that were answered after their deadline, by the turn, until the program looks at what that turn decided. */
export const unseen = new Map<number, number>();

export class Work {
  owner = current.owner;
  executor: unknown;
  waiters: Work[] | undefined;
  /** Of a promise that `then` made: the promise whose `resolve` or `reject` was its handler. */
  settles: Work | undefined;
  /** `aside` is a `catch` or a `finally`, which shows no wish for the result. */
  kind: 'call' | 'aside' | 'all' | 'any' | 'race' | 'interval' | undefined;
  /** It set a timer while it was undecided, so it may be a hand-made deadline. */
  timed = false;
  readonly bornIn = current.turn;
  /** The turn in which it was resolved or rejected. */
  decidedIn: number | undefined;
  decidedByCall = false;
  #over = false;

  add(waiter: Work): void {
    if (!this.#over) (this.waiters ??= []).push(waiter);
  }

  decide(): void {
    if (this.decidedIn !== undefined) return;
    this.decidedIn = current.turn;
    this.decidedByCall = current.byCall;
  }

  /** Lets go of its neighbours, or a long loop would keep every promise that it ever made. */
  end(): void {
    this.decide();
    this.#over = true;
    this.owner = this.waiters = this.settles = undefined;
    if (!this.timed) this.executor = undefined;
  }

  noteTimer(): void {
    if (this.decidedIn === undefined) this.timed = true;
  }

  get isAsyncFunction(): boolean {
    return STARTS_GENERATOR.test(String(this.executor));
  }
}

export function within<Args extends unknown[], Result>(
  owner: Work | undefined,
  action: (...args: Args) => Result,
  ...args: Args
): Result {
  const outer = current.owner;
  current.owner = owner;
  try {
    return action(...args);
  } finally {
    current.owner = outer;
  }
}

/** Gives a function that tells fates as they are now. It does not recurse, as a chain of `then` can be of any length. */
export function judge(): (work: Work) => Fate {
  const fates = new Map<Work, Fate | undefined>();
  return (work) => {
    const stack = fates.has(work) ? [] : [{ work, opened: false }];
    for (let top = stack.pop(); top; top = stack.pop()) {
      if (top.opened) fates.set(top.work, fateOf(top.work, fates));
      if (fates.has(top.work)) continue;
      fates.set(top.work, undefined);
      stack.push({ work: top.work, opened: true });
      const { waiters = [], settles, owner } = top.work;
      for (const next of waiters) stack.push({ work: next, opened: false });
      for (const next of [settles, owner]) {
        if (next && next.decidedIn === undefined) stack.push({ work: next, opened: false });
      }
    }
    return fates.get(work) ?? 'loose';
  };
}

/** `undefined` has no say. Short of `awaited`, the latest waiter decides: a race, or a `then` that came after it. */
function fateOf(work: Work, fates: Map<Work, Fate | undefined>): Fate | undefined {
  const { waiters = [], settles } = work;
  let fate: Fate | undefined;
  for (const waiter of waiters) if (fate !== 'awaited') fate = fates.get(waiter) ?? fate;
  if (fate === 'awaited') return fate;
  if (settles && settles.decidedIn === undefined) return fates.get(settles) ?? 'loose';
  if (settles?.kind === 'race') return settles.decidedByCall ? 'outrun' : 'lost';
  if (settles?.kind === 'any') return 'lost';
  if (settles?.kind === 'all') return 'stranded';
  return fate ?? (work.kind === 'aside' ? undefined : fateByOwner(work, fates));
}

function fateByOwner({ owner, kind, bornIn }: Work, fates: Map<Work, Fate | undefined>): Fate {
  if (owner && owner.decidedIn === undefined) {
    const fate = fates.get(owner) ?? 'loose';
    return fate === 'loose' && owner.isAsyncFunction ? 'awaited' : fate;
  }
  // What began in the very turn that met the deadline was no rival of it, and a bare call cannot settle anything.
  if (owner?.timed && owner.decidedIn !== bornIn && kind !== 'call' && !owner.isAsyncFunction) return 'lost';
  return kind === 'interval' ? 'endless' : 'loose';
}
