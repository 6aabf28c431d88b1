/**
 * Whether Temporal still wants an activity. A heartbeat's answer says so too, but Temporal Cloud bills each one, so
 * they are too rare for a prompt cancel. Describing a workflow is no billed action, and covers all its activities.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Info } from '@temporalio/activity';
import type { Client as Temporal } from '@temporalio/client';

/** `gone`: its run has ended, or Temporal has timed this delivery out. */
export type Standing = 'wanted' | 'cancelled' | 'gone';

type Standings = (activity: Info) => Standing;

interface Watched {
  activity: Info;
  onUnwanted: (standing: Standing) => void;
}

const LOOK_EVERY_MS = 1000;
const GATHER_MS = 5;
const ANSWER_MS = 5000;
/** Of Temporal's `PendingActivityState`. */
const CANCEL_REQUESTED = 3;

export class Wanted {
  readonly #temporal: Temporal;
  /** By workflow run. */
  readonly #watched = new Map<string, Set<Watched>>();
  readonly #unsent = new Map<string, Promise<Standings>>();

  constructor(temporal: Temporal) {
    this.#temporal = temporal;
  }

  /** As of now. Writes that ask together share a request, but never one that has already been sent. */
  async standingOf(activity: Info): Promise<Standing> {
    const { runId } = activity.workflowExecution!;
    const unsent =
      this.#unsent.get(runId) ??
      sleep(GATHER_MS).then(() => {
        this.#unsent.delete(runId);
        return this.#describe(activity);
      });
    this.#unsent.set(runId, unsent);
    return (await unsent)(activity);
  }

  /** Looks every second, until the function that it gives is called. A quick activity costs no look. */
  watch(activity: Info, onUnwanted: Watched['onUnwanted']): () => void {
    const { runId } = activity.workflowExecution!;
    const watched = { activity, onUnwanted };
    const all = this.#watched.get(runId) ?? new Set();
    if (all.size === 0) this.#lookLater(all);
    this.#watched.set(runId, all.add(watched));
    return () => {
      if (all.delete(watched) && all.size === 0) this.#watched.delete(runId);
    };
  }

  /** Ends the activity in history as cancelled, which the SDK does only for a cancel that it has heard of itself. */
  reportCancelled({ taskToken }: Info): Promise<void> {
    return this.#temporal.activity.reportCancellation(taskToken);
  }

  /** Ends an activity that has given its slot back. If that fails, Temporal ends it at its timeout. */
  completeLater({ taskToken }: Info, ms: number): void {
    setTimeout(() => void this.#temporal.activity.complete(taskToken, null).catch(() => undefined), ms).unref();
  }

  #lookLater(all: Set<Watched>): void {
    setTimeout(() => void this.#look(all), LOOK_EVERY_MS).unref();
  }

  async #look(all: Set<Watched>): Promise<void> {
    // One that begins during the look may be missing from its answer.
    const asked = [...all];
    if (asked.length === 0) return;
    // Without an answer, the next look or heartbeat will tell.
    const standingOf = await this.#describe(asked[0]!.activity).catch(() => undefined);
    for (const { activity, onUnwanted } of asked.filter((each) => all.has(each))) {
      const standing = standingOf?.(activity) ?? 'wanted';
      if (standing !== 'wanted') onUnwanted(standing);
    }
    this.#lookLater(all);
  }

  async #describe({ workflowExecution: execution }: Info): Promise<Standings> {
    const temporal = this.#temporal;
    const { workflowExecutionInfo, pendingActivities } = await temporal.withDeadline(Date.now() + ANSWER_MS, () =>
      temporal.workflowService.describeWorkflowExecution({ namespace: temporal.options.namespace, execution }),
    );
    return ({ activityId, attempt }) => {
      const pending = pendingActivities.find((each) => each.activityId === activityId);
      if (workflowExecutionInfo?.closeTime || !pending || pending.attempt! > attempt) return 'gone';
      return pending.state === CANCEL_REQUESTED ? 'cancelled' : 'wanted';
    };
  }
}
