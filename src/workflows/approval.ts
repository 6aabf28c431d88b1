/** Asking a person, and waiting until the question is settled. */
import { ActivityFailure, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import {
  approvalOf,
  hasChanges,
  topicOf,
  type Answered,
  type Approval,
  type Question,
  type QuestionKind,
  type Revision,
  type Settlement,
} from '../domain/approval.ts';
import { summarize } from '../domain/text.ts';
import type { Settling } from '../runs/questions.ts';
import { records } from './activities.ts';
import { showDetails } from './details.ts';
import { waitUntil, Withdrawn, type Frame } from './frame.ts';
import type { OpenQuestion, Run } from './run.ts';

type Revise<Kind extends QuestionKind> = (frame: Frame, changes: Answered<Kind>) => Promise<Revision<Kind>>;

/** With changes, `revision` is what came of them. One that is `replaced` is settled as its new question is asked. */
type Asked<Kind extends QuestionKind> = Settlement<Kind> & {
  revision?: Exclude<Revision<Kind>, { status: 'rejected' }>;
};

const ALWAYS = { always: true };

/** Waits for a person. The question is withdrawn when `moot` gives true: by default, when its frame is. */
export function ask<Posed extends Question>(
  parent: Frame,
  question: Posed,
  { moot = () => parent.withdrawn, revise }: { moot?: () => boolean; revise?: Revise<Posed['kind']> } = {},
): Promise<Asked<Posed['kind']>> {
  return parent.nest(`ask:${question.id}`, async (frame) => {
    const { questions } = frame.run.state;
    if (moot() && !questions[question.id] && !question.replaces) return { status: 'withdrawn' };
    const open = await pose(frame, question);
    for (;;) {
      await waitForAnswer(frame, question, open, moot);
      const heard = (open.settlement ??= { status: moot() ? 'withdrawn' : 'expired' });
      show(frame.run, question.id, undefined);
      const counted = await record(frame, 'settle', question, { settlement: heard, heard: open.heard });
      const ending = hasChanges(counted)
        ? await judgeChanges(frame, question, counted as Answered<Posed['kind']>, revise!)
        : counted;
      if (!ending) continue;
      delete questions[question.id];
      return ending as Asked<Posed['kind']>;
    }
  });
}

async function pose(frame: Frame, question: Question): Promise<OpenQuestion> {
  const { run, path } = frame;
  const { id, kind, hint } = question;
  const open = (run.state.questions[id] ??= {
    kind,
    requestedAt: Date.now(),
    expiresAt: Date.now() + run.state.rules.approvalTimeoutMs,
    isRuled: question.rules !== undefined,
    isEditable: kind === 'plan' || 'form' in question,
  });
  show(run, id, listed(question, open));
  const asking = { path, question, requestedAt: open.requestedAt, expiresAt: open.expiresAt };
  const summary = `Ask about ${topicOf(question)}: ${hint}`;
  await frame.step('open', () => records(run, summary).requestApproval(run.ref, asking), ALWAYS);
  return open;
}

async function record(
  frame: Frame,
  step: string,
  question: Question,
  ending: Omit<Settling, 'path' | 'id'>,
): Promise<Settlement> {
  const { run, path } = frame;
  const { status, by } = ending.settlement;
  const summary = `${topicOf(question)}: ${status}${by === undefined ? '' : ` by ${by}`}`;
  const settling = { path, id: question.id, requestedAt: run.state.questions[question.id]!.requestedAt, ...ending };
  const counted = await frame.step(step, () => records(run, summary).recordDecision(run.ref, settling), ALWAYS);
  // In a history of version 1 the activity may have given nothing.
  return counted ?? ending.settlement;
}

/** Gives nothing when they are rejected. The question is then open again. */
async function judgeChanges<Kind extends QuestionKind>(
  frame: Frame,
  question: Question,
  changes: Answered<Kind>,
  revise: Revise<Kind>,
): Promise<Asked<Kind> | undefined> {
  const { run } = frame;
  const { id } = question;
  const revision = await frame.nest('revise', (inner) => revise(inner, changes).catch(unjudged));
  if (revision?.status !== 'rejected') {
    const settlement = revision ? changes : { status: 'withdrawn' as const };
    if (revision?.status !== 'replaced') await record(frame, 'judged', question, { settlement, judged: true });
    return { ...settlement, revision: revision ?? undefined } as Asked<Kind>;
  }

  const rejection = { receipt: changes.receipt, problem: revision.problem };
  await frame.step('reject', () => records(run, 'Reject the changes').rejectAnswer(run.ref, id, rejection), ALWAYS);
  const open = run.state.questions[id]!;
  const heard = open.queued?.shift();
  const settlement = Date.now() < open.expiresAt ? heard?.settlement : undefined;
  // Another answer may have been stored meanwhile, too.
  Object.assign(open, { settlement, heard, announced: 1 });
  for (const name of ['settle', 'revise', 'reject']) frame.forget(name);
  show(run, id, listed(question, open));
  return undefined;
}

/** `null` when the question has been withdrawn meanwhile. */
function unjudged(error: unknown): Revision<never> | null {
  if (error instanceof Withdrawn) return null;
  if (error instanceof ActivityFailure) return { status: 'rejected', problem: 'No worker could judge its changes.' };
  throw error;
}

async function waitForAnswer(
  frame: Frame,
  { id, hint }: Question,
  open: OpenQuestion,
  moot: () => boolean,
): Promise<void> {
  const { run } = frame;
  const isOver = (): boolean => open.settlement !== undefined || moot();
  for (;;) {
    await waitUntil(
      () => isOver() || Boolean(open.announced),
      open.expiresAt,
      summarize(`Waiting for a person: ${hint}`),
    );
    if (isOver() || !open.announced) return;
    const { signals } = frame.local('counting', () => ({ signals: open.announced! }));
    const stored = await frame.step('count', () => records(run, 'Count the votes').countVotes(run.ref, id), ALWAYS);
    open.announced -= signals;
    open.settlement ??= stored ?? undefined;
    frame.forget('counting');
    frame.forget('count');
  }
}

function listed(question: Question, { expiresAt }: OpenQuestion): Approval {
  const { args } = question;
  const shown = 'value' in args ? args.value : { truncated: args.preview, bytes: args.bytes };
  return approvalOf(question, workflowInfo().workflowId, shown, expiresAt);
}

/** Keeps the query, the Web UI and the search attribute in step. */
function show(run: Run, id: string, approval: Approval | undefined): void {
  const wasWaiting = run.waitingFor.size > 0;
  if (approval) run.waitingFor.set(id, approval);
  else run.waitingFor.delete(id);
  const waiting = run.waitingFor.size > 0;
  if (run.state.rules.indexed && waiting !== wasWaiting) upsertSearchAttributes([{ key: WAITING, value: waiting }]);
  showDetails(run);
}

const WAITING = { name: 'ToolwrightWaiting', type: 'BOOL' } as const;
