/** A zod schema's refinements are code in this process. Workers hand agents' answers over through the store. */
import { LRUCache } from 'lru-cache';
import { messageOf } from '../domain/errors.ts';
import type { Store } from '../store/store.ts';
import type { Schema } from '../tools/schema/schema.ts';

const POLL_MS = 100;
const MOST_STOPPED = 1000;

export class Refinements {
  readonly #store: Store;
  readonly #schemas = new Map<string, Schema>();
  /** Those of runs that have failed or been cancelled, for the runs that resume them. */
  readonly #stopped = new LRUCache<string, Schema>({ max: MOST_STOPPED });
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
    if (this.#schemas.size + this.#stopped.size === 0) return;
    const { answerChecks, blobs } = this.#store;
    for (const check of await answerChecks.waiting()) {
      const schema = this.#schemas.get(check.execution) ?? (await this.#inherited(check.execution));
      if (!schema) continue;
      const checked = await schema
        .check(await blobs.unpackValue(check.answer))
        .catch((error: unknown) => ({ ok: false as const, problem: messageOf(error) }));
      await answerChecks.judge(check, checked.ok ? null : checked.problem);
    }
    if (this.#schemas.size > 0) await this.#forgetOne();
  }

  async #inherited(execution: string): Promise<Schema | undefined> {
    const { job = execution } = (await this.#store.runs.byExecution(execution)) ?? {};
    return this.#schemas.get(job) ?? this.#stopped.get(job);
  }

  /** Runs take turns at being looked up, so that many cost no more than one. */
  async #forgetOne(): Promise<void> {
    const [execution, schema] = this.#schemas.entries().next().value!;
    const { finishedAt, status } = (await this.#store.runs.byExecution(execution)) ?? {};
    this.#schemas.delete(execution);
    if (finishedAt === undefined) this.#schemas.set(execution, schema);
    else if (status !== 'completed') this.#stopped.set(execution, schema);
  }
}
