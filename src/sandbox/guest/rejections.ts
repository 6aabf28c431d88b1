/** The reason of each promise that is rejected and so far has no handler, oldest first. */
export const unhandled = new Map<object, unknown>();

let watching = false;

type Executor<T> = ConstructorParameters<typeof Promise<T>>[0];

/** The guest's `Promise`. Programs and libraries are compiled so that `async` functions use it too. */
export class TrackedPromise<T> extends Promise<T> {
  #handled = false;

  constructor(executor: Executor<T>) {
    super(executor);
    // Watching makes a promise of its own, which cannot reject and must not be watched in turn.
    if (watching) return;
    watching = true;
    try {
      void super.then(undefined, (reason: unknown) => {
        if (!this.#handled) unhandled.set(this, reason);
      });
    } finally {
      watching = false;
    }
  }

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<A = T, B = never>(
    onFulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    onRejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.#handled = true;
    if (unhandled.size > 0) unhandled.delete(this);
    return super.then(onFulfilled, onRejected);
  }
}

Reflect.defineProperty(TrackedPromise, 'name', { value: 'Promise' });
