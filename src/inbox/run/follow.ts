/** Keeping up with a run. Even a finished one changes: a write lands late or is undone, or another run follows it. */
import type { ApprovalPage } from '../../domain/approval.ts';
import type { Failure } from '../../domain/errors.ts';
import type { RunEvent } from '../../domain/events.ts';
import type { LineageRun } from '../../domain/record.ts';
import type { RunResult, RunSummary } from '../../domain/run.ts';
import { get, url } from '../api.ts';

export interface Followed extends RunSummary {
  temporalUrl?: string;
  /** As it was at the run's end. Its writes may have changed since. */
  result?: Omit<RunResult, 'writes'>;
  events: RunEvent[];
  task?: string;
  lineage: LineageRun[];
  questions: ApprovalPage;
}

const SHOWN_QUESTIONS = 5;

/** The run comes first, so that one that has finished has all of its events. What is large is fetched once. */
export async function follow(id: string, earlier: Followed | undefined): Promise<Followed> {
  const run = await get<Followed>(url`runs/${id}?brief=true`);
  const known = earlier?.finishedAt === run.finishedAt ? earlier?.result : undefined;
  const [result, task, events, lineage, questions] = await Promise.all([
    known ?? (run.finishedAt === undefined ? undefined : get<Followed>(url`runs/${id}`).then((whole) => whole.result)),
    earlier?.task ?? taskOf(run),
    eventsSince(id, earlier?.events ?? []),
    get<LineageRun[]>(url`runs/${id}/lineage`),
    run.finishedAt === undefined
      ? get<ApprovalPage>(url`approvals?runId=${id}&limit=${SHOWN_QUESTIONS}`)
      : { total: 0, approvals: [] },
  ]);
  return { ...run, result, task, events, lineage, questions };
}

/** `known` and all that came after. With nothing new it is the same list, so that nothing is worked out again. */
export async function eventsSince(runId: string, known: RunEvent[]): Promise<RunEvent[]> {
  const added = await get<RunEvent[]>(url`runs/${runId}/events?after=${known.at(-1)?.id ?? 0}`);
  return added.length > 0 ? [...known, ...added] : known;
}

export async function taskOf({ runId, kind }: RunSummary): Promise<string | undefined> {
  return kind === 'agent' ? (await get<{ task?: string }>(url`runs/${runId}/task`)).task : undefined;
}

export function statusOf(run: RunSummary): string {
  return run.cancelling ? 'cancelling' : run.status;
}

/** By path, the error with which each call last ended. */
export function errorsOfCalls(events: RunEvent[]): Map<string, Failure | undefined> {
  return new Map(events.filter((event) => event.type === 'call.finished').map(({ path, error }) => [path, error]));
}
