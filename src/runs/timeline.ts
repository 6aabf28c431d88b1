import { DELIVERED_EVENTS, type EventBody, type RunEvent } from '../domain/events.ts';
import type { Events } from '../store/events.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Outbox } from './outbox.ts';

/** Hears each event once, on the worker that first recorded it. Must not throw. */
export type Listener = (event: RunEvent, run: RunRecord) => void;

/** Records what happens in runs, and tells the outbox and the listeners. */
export class Timeline {
  readonly listeners: Listener[] = [];
  readonly #events: Events;
  readonly #outbox: Outbox;

  constructor(events: Events, outbox: Outbox) {
    this.#events = events;
    this.#outbox = outbox;
  }

  /** Once for each `key`. */
  async emit(run: RunRecord, body: EventBody, key: string): Promise<void> {
    const deliver = this.#outbox.isWanted && DELIVERED_EVENTS.some((type) => type === body.type);
    const added = await this.#events.add(run.execution, key, body, deliver);
    if (!added) return;
    if (deliver) this.#outbox.wake();
    const event = { id: added.id, runId: run.runId, at: new Date(added.at).toISOString(), ...body };
    for (const listener of this.listeners) listener(event, run);
  }
}

/** The key of a run's `run.finished` event. A run that is reset finishes again. */
export function finishedKey({ workflowRun }: { workflowRun: string }): string {
  return `finished:${workflowRun}`;
}
