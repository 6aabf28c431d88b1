import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, type Failure } from '../domain/errors.ts';
import type { RunEvent } from '../domain/events.ts';
import { failedRun, type RunResult, type RunStatus, type RunSummary } from '../domain/run.ts';
import { runFiles } from '../runtime/run-files.ts';
import { resultOf } from '../store/results.ts';
import { summaryOf, type RunRecord, type StoredRun } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { isNamed, notOnServer, type Link } from './link.ts';

const POLL_MS = { first: 15, most: 250 };

/** A run, started by this client or by any other. */
export class Run {
  /** Also its workflow's id. */
  readonly id: string;
  /** The call that gave this started nothing, because a run had its `id` already. That run may be other work. */
  readonly attached: boolean;
  readonly #store: Store;
  readonly #link: Link;
  readonly #execution: string;

  /** @internal */
  constructor(store: Store, link: Link, { runId, execution }: RunRecord, attached = false) {
    this.attached = attached;
    this.id = runId;
    this.#store = store;
    this.#link = link;
    this.#execution = execution;
  }

  /** Waits for the end. A run that failed or was cancelled still resolves: look at `status`. */
  async result(): Promise<RunResult> {
    await this.#finished();
    return (await resultOf(this.#store, await this.#stored())) ?? this.result();
  }

  async status(): Promise<RunStatus> {
    return (await this.#stored()).status;
  }

  async summary(): Promise<RunSummary> {
    return summaryOf(await this.#stored());
  }

  /** Its events so far, or those after the one with the id `after`. */
  timeline({ after }: { after?: number } = {}): Promise<RunEvent[]> {
    return this.#store.events.list(this.#execution, after);
  }

  /** Its events from the first, live, until it ends. Throws when `signal` aborts. */
  async *events({ signal }: { signal?: AbortSignal } = {}): AsyncGenerator<RunEvent> {
    const done = new AbortController();
    const finished = this.#finished(done.signal).then(() => true);
    finished.catch(() => undefined);
    try {
      for (let seen = 0, waitMs = POLL_MS.first, isOver = false; ; waitMs = Math.min(waitMs * 1.5, POLL_MS.most)) {
        for (const event of await this.#store.events.list(this.#execution, seen)) {
          seen = event.id;
          waitMs = POLL_MS.first;
          yield event;
        }
        if (isOver) return;
        isOver = await Promise.race([finished, sleep(waitMs, false, { signal })]);
      }
    } finally {
      done.abort();
    }
  }

  /** Withdraws what has not begun. Writes that have begun finish first, so await `result()` to learn of them. */
  async cancel(): Promise<void> {
    if ((await this.#stored()).finishedAt !== undefined) return;
    await this.#link.use(({ workflow }) =>
      workflow
        .getHandle(this.id)
        .cancel()
        .catch((error: unknown) => {
          if (!isNamed(error, 'WorkflowNotFoundError')) throw error;
        }),
    );
  }

  /** A file that the run wrote or was given. */
  readFile(path: string): Promise<Uint8Array> {
    return runFiles(this.#store, this.#execution).read(path);
  }

  async #stored(): Promise<StoredRun> {
    return (await this.#store.runs.byExecution(this.#execution))!;
  }

  /** Resolves once the store has the result. Temporal is what wakes it, and knows of ends that no worker recorded. */
  async #finished(signal = new AbortController().signal): Promise<void> {
    while ((await this.#stored()).finishedAt === undefined) {
      const result = await this.#link.use((temporal) =>
        temporal.withAbortSignal(signal, async () => {
          const handle = temporal.workflow.getHandle(this.id);
          try {
            return (await handle.result()) as RunResult;
          } catch (error) {
            if (isNamed(error, 'WorkflowNotFoundError')) throw notOnServer(this.id);
            if (!isNamed(error, 'WorkflowFailedError')) throw error;
            // A reset terminates one workflow run and starts the next.
            const { status } = await handle.describe();
            return status.name === 'RUNNING' ? undefined : failedRun(this.id, endedBy(error));
          }
        }),
      );
      if (result && (await this.#stored()).finishedAt === undefined) await this.#recordEnd(result);
    }
  }

  async #recordEnd(result: RunResult): Promise<void> {
    const { runs, blobs, approvals, events } = this.#store;
    const { status, confidence, reason, error } = result;
    await approvals.withdraw(this.#execution);
    await events.add(this.#execution, 'ended', { type: 'run.finished', status, confidence, reason, error }, false);
    await runs.close(this.#execution, { status, result: await blobs.putValue(result, this.#execution) });
  }
}

function endedBy(error: unknown): Failure {
  const cause = (error as Error).cause;
  return { code: 'cancelled', message: `The run was ended in Temporal: ${messageOf(cause ?? error)}.` };
}
