/** A zod schema's refinements are code in this process. Workers hand agents' answers over through the store. */
import { messageOf } from '../domain/errors.ts';
import type { Store } from '../store/store.ts';
import type { Schema } from '../tools/schema/schema.ts';

const POLL_MS = 100;

export class Refinements {
  readonly #store: Store;
  readonly #schemas = new Map<string, Schema>();
  #timer: NodeJS.Timeout | undefined;
  #looking: Promise<void> | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Checks this run's answers until it ends, or the client closes. */
  serve(execution: string, schema: Schema): void {
    this.#schemas.set(execution, schema);
    this.#timer ??= setInterval(() => {
      // A store that is down is met again at the next look.
      this.#looking ??= this.#look()
        .catch(() => undefined)
        .finally(() => (this.#looking = undefined));
    }, POLL_MS).unref();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#looking;
  }

  async #look(): Promise<void> {
    if (this.#schemas.size === 0) return;
    const { answerChecks, blobs } = this.#store;
    for (const check of await answerChecks.waiting()) {
      const schema = this.#schemas.get(check.execution);
      if (!schema) continue;
      const checked = await schema
        .check(await blobs.unpackValue(check.answer))
        .catch((error: unknown) => ({ ok: false as const, problem: messageOf(error) }));
      await answerChecks.judge(check, checked.ok ? null : checked.problem);
    }
    await this.#forgetOne();
  }

  /** Runs take turns at being looked up, so that many cost no more than one. */
  async #forgetOne(): Promise<void> {
    const [execution, schema] = this.#schemas.entries().next().value!;
    const isOver = (await this.#store.runs.byExecution(execution))?.finishedAt !== undefined;
    this.#schemas.delete(execution);
    if (!isOver) this.#schemas.set(execution, schema);
  }
}
