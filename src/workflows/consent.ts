/** A call that must wait for a person: for a yes of its own, or for a plan. */
import { condition } from '@temporalio/workflow';
import { refusal, type Question } from '../domain/approval.ts';
import { failed, type Attempt, type Call, type Failed, type Outcome } from '../domain/call.ts';
import type { Payload } from '../domain/json.ts';
import { activities, records } from './activities.ts';
import { ask } from './approval.ts';
import type { Frame } from './frame.ts';

/** Its part of a call's progress. */
export interface Waiting {
  /** How often its gate had opened when its last attempt began. */
  opened?: number;
  editedTo?: Payload;
}

export const WITHDRAWN = 'It was withdrawn before it finished, because its caller had stopped.';

/** Gives the call's end if it gets no yes. An edit that needs more votes is a new question. */
export async function getYes(
  frame: Frame,
  call: Call,
  granted: Attempt['granted'],
  progress: Waiting,
  question: Question<'call'>,
): Promise<Outcome | undefined> {
  const { run } = frame;
  if (run.state.rules.plans === 'dry-run') {
    return failed('not_allowed', `${call.tool} needs a yes, and a dry run asks nobody: ${question.hint}`);
  }
  const settlement = await ask(frame, question, {
    revise: (inner, changes) =>
      inner.step('revise', () =>
        activities(run, `Judge the edit of ${call.tool}`).reviseCall(run.ref, call, { question, settlement: changes }),
      ),
  });
  if (settlement.status !== 'approved') {
    const status = settlement.status === 'withdrawn' ? 'withdrawn' : 'denied';
    return drop(frame, call, status, { status: 'failed', error: refusal(call.tool, settlement) });
  }
  const { revision, args, by, note, voters } = settlement;
  if (args) progress.editedTo = { value: args };
  if (revision?.status === 'replaced') return getYes(frame, call, granted, progress, revision.question);
  await catchUp(frame);
  const { id, grounds } = revision ?? question;
  granted[id] = { by, note, voters, hint: question.hint, grounds };
  return undefined;
}

/** Waits at the gate, for a plan that has this write as a line. Gives the call's end if there will be none. */
export async function awaitPlan(
  frame: Frame,
  call: Call,
  { opened }: Waiting,
  forNow: boolean,
): Promise<Outcome | undefined> {
  const { state, waiting } = frame.gate!;
  const isOver = (): boolean => state.opened !== opened || state.closed !== undefined || frame.withdrawn;
  if (!isOver()) waiting.set(call.path, forNow);
  await condition(isOver);
  waiting.delete(call.path);
  if (!state.closed && !frame.withdrawn) return catchUp(frame);
  const failure = state.closed ?? failed('cancelled', WITHDRAWN);
  if (frame.run.state.rules.plans === 'dry-run') return failure;
  return drop(frame, call, ['denied', 'expired'].includes(failure.error.code) ? 'denied' : 'withdrawn', failure);
}

/** A yes that came after the program's own timeout must lose to it, even if no worker was there to see that. */
async function catchUp(frame: Frame): Promise<undefined> {
  await condition(() => frame.caughtUp || frame.withdrawn);
}

/** Fails with `failure` whatever the ledger knows, because nobody has allowed this call its result. */
export async function drop(
  frame: Frame,
  call: Call,
  status: 'denied' | 'withdrawn',
  failure: Failed,
): Promise<Outcome> {
  const { run } = frame;
  await frame.step('drop', () => records(run, `${call.tool}: ${status}`).dropCall(run.ref, call, { status, failure }), {
    always: true,
  });
  return failure;
}
