import { current, unseen, within, Work } from './work.ts';

/** The reason of each promise that is rejected and so far has no handler, oldest first. */
export const unhandled = new Map<object, unknown>();

const SETTLES = Symbol('settles');

const nativeThen = Reflect.get(Promise.prototype, 'then');

let watching = false;

type Executor<T> = ConstructorParameters<typeof Promise<T>>[0];
type Handler<Value, Result> = ((value: Value) => Result | PromiseLike<Result>) | null | undefined;

/** The work of the promise that `callback` resolves or rejects, if it is such a function. */
export function settledBy(callback: unknown): Work | undefined {
  return typeof callback === 'function' ? (callback as { [SETTLES]?: Work })[SETTLES] : undefined;
}

/** The guest's `Promise`. Programs and libraries are compiled so that `async` functions use it too. */
export class TrackedPromise<T> extends Promise<T> {
  #handled = false;
  readonly #work: Work | undefined;

  constructor(executor: Executor<T>) {
    // Watching makes a promise of its own, which cannot reject and must not be watched in turn.
    const work = watching ? undefined : new Work();
    super(work ? TrackedPromise.#tracking(executor, work) : executor);
    if (!work) return;
    this.#work = work;
    watching = true;
    try {
      void super.then(
        () => work.end(),
        (reason: unknown) => {
          work.end();
          if (!this.#handled) unhandled.set(this, reason);
        },
      );
    } finally {
      watching = false;
    }
  }

  static override all(values: Iterable<unknown>): Promise<never> {
    return TrackedPromise.#marked(super.all(values) as Promise<never>, 'all');
  }

  static override any(values: Iterable<unknown>): Promise<never> {
    return TrackedPromise.#marked(super.any(values) as Promise<never>, 'any');
  }

  /** Inside a promise of ours, since the engine's handlers do not show which promise they settle. */
  static override allSettled(values: Iterable<unknown>): Promise<never> {
    return new this((resolve, reject) => void (super.allSettled(values) as Promise<never>).then(resolve, reject));
  }

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<A = T, B = never>(onFulfilled?: Handler<T, A>, onRejected?: Handler<unknown, B>): Promise<A | B> {
    this.#handled = true;
    if (unhandled.size > 0) unhandled.delete(this);
    const decidedIn = this.#work?.decidedIn;
    if (onFulfilled && decidedIn !== undefined && decidedIn < current.turn) unseen.delete(decidedIn);
    const { owner } = current;
    // The engine is making one promise follow another, which `resolve` has noted.
    if (!owner) return super.then(onFulfilled, onRejected);

    const next = super.then(owned(owner, onFulfilled), owned(owner, onRejected));
    const work = TrackedPromise.#workOf(next);
    if (!work) return next;
    this.#work?.add(work);
    const raced = settledBy(onFulfilled);
    if (raced) raced.kind ??= 'race';
    work.settles = raced ?? settledBy(onRejected);
    if (!onFulfilled) work.kind = 'aside';
    return next;
  }

  override finally(onFinally?: (() => void) | null): Promise<T> {
    return TrackedPromise.#marked(super.finally(onFinally), 'aside');
  }

  static #workOf(value: unknown): Work | undefined {
    return typeof value === 'object' && value !== null && #work in value ? value.#work : undefined;
  }

  static #marked<P>(promise: P, kind: Work['kind']): P {
    const work = TrackedPromise.#workOf(promise);
    if (work) work.kind = kind;
    return promise;
  }

  static #tracking<T>(executor: Executor<T>, work: Work): Executor<T> {
    work.executor = executor;
    return (fulfil, fail) => {
      const resolve = (value: T | PromiseLike<T>): void => {
        if (work.decidedIn === undefined) TrackedPromise.#workOf(value)?.add(work);
        work.decide();
        fulfil(value);
      };
      const reject = (reason?: unknown): void => {
        work.decide();
        fail(reason);
      };
      resolve[SETTLES] = work;
      reject[SETTLES] = work;
      within(work, executor, resolve, reject);
    };
  }
}

/** Learns a promise's value without waiting for it or handling its rejection. */
export function watch(promise: Promise<unknown>, onValue: (value: unknown) => void): void {
  watching = true;
  try {
    void nativeThen.call(promise, onValue, () => {});
  } finally {
    watching = false;
  }
}

function owned<Value, Result>(owner: Work, handler: Handler<Value, Result>): Handler<Value, Result> {
  return typeof handler === 'function' ? (value) => within(owner, handler, value) : handler;
}

Reflect.defineProperty(TrackedPromise, 'name', { value: 'Promise' });
