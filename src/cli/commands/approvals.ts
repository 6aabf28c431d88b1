import type { Client, Run } from '../../client.ts';
import { settlementOf, type Answer, type Verdict } from '../../domain/approval.ts';
import { ToolwrightError } from '../../domain/errors.ts';
import { eventsOf, showProgress } from '../follow.ts';
import { jsonArgument, wrongUsage } from '../input.ts';
import { note } from '../output.ts';
import { describeQuestion, KINDS, userName } from '../questions.ts';
import { otherConfig, routeOf, sessionFor, workOn, type Instead } from '../routes.ts';
import type { Session } from '../session.ts';

interface AnswerFlags {
  by?: string;
  note?: string;
  /** Only `settle` has it. */
  result?: string;
}

const REFUSED: Record<Exclude<Verdict, 'accepted'>, (id: string) => string> = {
  already_decided: (id) => `${id} was already decided or withdrawn, so this answer changed nothing.`,
  expired: (id) => `Question ${id} had expired, so this answer changed nothing.`,
  not_found: (id) => `There is no question or unknown write ${id}; "toolwright approvals" lists those that wait.`,
};

export async function approvals(session: Session, { scope, run }: { scope?: string; run?: string }): Promise<void> {
  const waiting = await (await session.bareClient()).approvals({ scope, runId: run });
  const described = session.json
    ? []
    : waiting.map((question) => describeQuestion(sessionFor(session, question.configFile), question));
  session.answer(waiting, described.join('\n\n') || 'No question is waiting.');
}

export function approve(session: Session, { by, note }: AnswerFlags, id: string): Promise<number> {
  return give(session, id, { by, note, approved: true }, 'Approved', (own) => own.command('approve', id, { by, note }));
}

export function deny(session: Session, { by, note }: AnswerFlags, id: string): Promise<number> {
  return give(session, id, { by, note, approved: false }, 'Denied', (own) => own.command('deny', id, { by, note }));
}

export async function settle(session: Session, flags: AnswerFlags, id: string, outcome: string): Promise<number> {
  if (outcome !== 'happened' && outcome !== 'not-happened') {
    throw wrongUsage(`The outcome is "happened" or "not-happened", not "${outcome}".`);
  }
  if (outcome === 'not-happened' && flags.result !== undefined) {
    throw wrongUsage('Only a write that happened has a --result.');
  }
  const result = await jsonArgument(flags.result, '--result');
  const { by, note } = flags;
  const instead: Instead = (own) => own.command('settle', id, outcome, { by, note, result: JSON.stringify(result) });
  return give(session, id, { by, note, outcome, result }, `Settled as ${outcome}`, instead);
}

async function give(session: Session, id: string, answer: Answer, done: string, instead: Instead): Promise<number> {
  const hasResult = 'outcome' in answer && answer.result !== undefined;
  const client = await (hasResult ? session.client() : session.bareClient());
  const subject = await client.subjectOf(id);
  const question = subject?.waiting;
  const run = subject && (await client.getRun(subject.runId));
  const route = run && (await routeOf(session, run));
  // The result is checked against this config's tool of that name.
  if (hasResult && route?.other !== undefined) throw otherConfig(session, route, instead);
  const waits = question !== undefined && run !== undefined && route !== undefined;
  if (waits) {
    const { kind } = question;
    if (!settlementOf(answer, kind))
      throw wrongUsage(`This question ${KINDS[kind].advice(route.session, question.id)}`);
    if (KINDS[kind].leadsToCall && route.other === undefined && !(await session.isServed(route.queue))) {
      await checkConfig(session, question);
    }
    await workOn(session, route, instead);
  }
  const verdict = await session.guard(client.decide(id, { ...answer, by: answer.by ?? userName() }));
  const report = { id, verdict, runId: subject?.runId };
  if (verdict !== 'accepted') {
    session.answer(report, '');
    note(REFUSED[verdict](id), 'red');
    return 1;
  }
  session.answer(report, `${done}${subject ? `: ${subject.tool}, in run ${subject.runId}` : ''}.`);
  if (!waits) return 0;
  if (await session.isServed(route.queue)) note(`Follow it with: ${route.session.command('wait', route.runId)}`);
  else await carryOn(session, client, run, question.id);
  return 0;
}

/** This command is about to do the run's work, and with another config it would spend the answer on a failure. */
async function checkConfig(session: Session, { tool, scope }: { tool: string; scope: string }): Promise<void> {
  await (await session.client()).tools.show(tool, { scope }).catch((error: unknown) => {
    if (!(error instanceof ToolwrightError) || error.code !== 'not_found') throw error;
    throw wrongUsage(`This config has no tool "${tool}"; answer with the --config that the run was started with.`);
  });
}

/** With no worker that stays, an answer would have no effect until the next command. So this one does the work. */
async function carryOn(session: Session, client: Client, run: Run, answered: string): Promise<void> {
  note('No worker stays running here, so this command carries the run on until it ends or waits again.');
  const wait = session.command('wait', run.id);
  let path: string | undefined;
  let acted = false;
  for await (const event of eventsOf(session, run)) {
    if (event.type === 'approval.settled' && event.approvalId === answered) {
      path = event.path;
      acted = event.status !== 'approved' || !KINDS[event.kind].leadsToCall;
    }
    if (path === undefined) continue;
    showProgress(event);
    if (event.type === 'run.finished') return note(`See its result with: ${wait}`);
    if (event.type === 'call.finished' && event.path === path && event.status !== 'retrying') acted = true;
    if (event.type === 'approval.requested' && event.path === path) acted = true;
    const waiting = acted ? await client.approvals({ runId: run.id }) : [];
    const others = waiting.filter(({ id }) => id !== answered);
    if (others.length > 0) return note(`\n${others.map((other) => describeQuestion(session, other)).join('\n\n')}`);
  }
  if (session.interrupted.aborted) note(`The run is paused, and nothing is lost. Pick it up with: ${wait}`, 'yellow');
}
