/** Nothing is undone or resumed before it is known what has happened. */
import { FIRST_ATTEMPT } from '../calls/call.ts';
import { recordAttempt } from '../calls/timeline.ts';
import type { UnansweredCalls } from '../calls/unanswered.ts';
import type { Call } from '../domain/call.ts';
import type { OpenPage } from '../domain/undoing.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { jobState, type JobRecords } from './job.ts';

const AT_ONCE = 50;

/** The job's open writes whose keys come after `after`, each as the call that would have been left with it. */
export async function openWrites(
  store: JobRecords,
  calls: UnansweredCalls,
  run: ActiveRun,
  after: string,
): Promise<OpenPage> {
  const { open } = await jobState(store, run.record.job);
  const page: OpenPage = [];
  const next = open.filter(({ key }) => key > after).sort((a, b) => (a.key < b.key ? -1 : 1));
  for (const write of next.slice(0, AT_ONCE)) {
    const { key, tool, args, undoes } = write;
    const about = undoes === null ? { about: key } : { about: undoes, undo: { reusers: 0 } };
    const call: Call = { path: `open.${key}`, tool, args, caller: { via: 'direct' }, ...about };
    const subject = { run, call: { ...call, args: await run.unpack(args) } };
    const result = await calls.leftBehind(subject, write, 'its run ended before that was known');
    if (result.status !== 'unknown' && result.status !== 'pending') continue;
    await recordAttempt(store.ledger, run, subject.call, FIRST_ATTEMPT, result);
    page.push({ call, result });
  }
  return page;
}
