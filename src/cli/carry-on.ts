/** With no worker that stays, an answer would have no effect until the next command. So the one that gave it does the work. */
import type { Client, Run } from '../client.ts';
import type { RunEvent } from '../domain/events.ts';
import { eventsOf } from './follow.ts';
import { note } from './output.ts';
import { describeQuestion } from './questions.ts';
import type { Session } from './session.ts';
import { showProgress } from './timeline.ts';

/** For each question that was answered, how many calls its yes lets through. */
export type Answered = Map<string, number>;

/** Calls that a yes has let through, and that have not ended. */
interface Owed {
  path: string;
  isPlan: boolean;
  calls: number;
}

export async function carryOn(session: Session, client: Client, run: Run, answered: Answered): Promise<void> {
  note('No worker stays running here, so this command carries the run on until it ends or waits again.');
  const wait = session.command('wait', run.id);
  const unsettled = new Set(answered.keys());
  let owed: Owed[] = [];
  for await (const event of eventsOf(session, run)) {
    if (event.type === 'approval.settled' && unsettled.delete(event.approvalId) && event.status === 'approved') {
      owed.push({ path: event.path, isPlan: event.kind === 'plan', calls: answered.get(event.approvalId)! });
    }
    if (unsettled.size === answered.size && event.type !== 'run.finished') continue;
    showProgress(event);
    if (event.type === 'run.finished') return note(`See its result with: ${wait}`);
    owed = owed.map((each) => ({ ...each, calls: callsLeft(each, event) })).filter(({ calls }) => calls > 0);
    if (unsettled.size > 0 || owed.length > 0) continue;
    const others = (await client.approvals({ runId: run.id })).filter(({ id }) => !answered.has(id));
    if (others.length > 0) return note(`\n${others.map((other) => describeQuestion(session, other)).join('\n\n')}`);
  }
  if (session.interrupted.aborted) note(`The run is paused, and nothing is lost. Pick it up with: ${wait}`, 'yellow');
}

/** A plan's writes have other paths than its question, and its program may end before it has made them all. */
function callsLeft({ path, isPlan, calls }: Owed, event: RunEvent): number {
  if (event.type === 'approval.requested') return isPlan || event.path === path ? 0 : calls;
  if (event.type === 'program.finished') return isPlan && event.path === path ? 0 : calls;
  if (event.type !== 'call.finished' || event.status === 'retrying') return calls;
  return (isPlan ? event.effect === 'write' && event.status !== 'denied' : event.path === path) ? calls - 1 : calls;
}
