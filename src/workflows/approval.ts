/** Questions to people. The first answer that was given in time wins, and nothing else changes anything. */
import {
  ActivityFailure,
  defineQuery,
  defineSignal,
  log,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import {
  approvalOf,
  DECIDE_SIGNAL,
  hasChanges,
  PENDING_APPROVALS_QUERY,
  SETTLEMENT_QUERY,
  settlementOf,
  strayField,
  type Answered,
  type Approval,
  type Question,
  type QuestionKind,
  type Revision,
  type Settlement,
} from '../domain/approval.ts';
import { isRecord } from '../domain/json.ts';
import { clip, summarize } from '../domain/text.ts';
import type { Settling } from '../runs/questions.ts';
import { records } from './activities.ts';
import { showDetails } from './details.ts';
import { waitUntil, Withdrawn, type Frame } from './frame.ts';
import type { OpenQuestion, Run } from './run.ts';

/** `current` gives no run until it has been opened. */
export function listenForAnswers(current: () => Run | undefined): void {
  const questionWith = (id: unknown): OpenQuestion | undefined => {
    const questions = current()?.state.questions ?? {};
    return typeof id === 'string' && Object.hasOwn(questions, id) ? questions[id] : undefined;
  };
  let signals = 0;
  setHandler(
    defineSignal<[unknown]>(DECIDE_SIGNAL),
    (signal) => {
      const number = ++signals;
      if (!isRecord(signal)) return;
      const open = questionWith(signal.id);
      if (open?.isRuled) return void (open.announced = (open.announced ?? 0) + 1);
      const isStrict = open !== undefined && current()!.version > 1;
      const settlement = open && settlementOf(isStrict ? signal : { ...signal, args: undefined }, open.kind);
      if (!open || !settlement || open.settlement) return;
      const fixed = hasChanges(settlement) && !open.isEditable ? 'args' : undefined;
      const stray = isStrict ? (strayField(signal, open.kind, 'id', 'receipt') ?? fixed) : undefined;
      if (stray !== undefined)
        return log.warn(`An answer was ignored, because it has the unknown field "${clip(stray, 100)}".`);
      open.heard ??= { settlement, workflowRun: workflowInfo().runId, number };
      // The clock is checked because a worker that was away gets late signals before the timer that preceded them.
      if (Date.now() < open.expiresAt) open.settlement = settlement;
    },
    {
      description:
        'Answers a question: {"id":"…","approved":true,"by":"…"}, or {"id":"…","outcome":"happened"}. Under a rule it is no vote.',
    },
  );
  setHandler(
    defineQuery<Approval[]>(PENDING_APPROVALS_QUERY),
    () => [...(current()?.waitingFor.values() ?? [])].filter(({ id }) => !questionWith(id)?.settlement),
    { description: 'The questions that wait for a person.' },
  );
  setHandler(
    defineQuery<Settlement | 'waiting' | null, [string]>(SETTLEMENT_QUERY),
    (id) => {
      const open = questionWith(id);
      return open ? (open.settlement ?? 'waiting') : null;
    },
    { description: 'How a question ended. Null once that is in the store.' },
  );
}

type Revise<Kind extends QuestionKind> = (frame: Frame, changes: Answered<Kind>) => Promise<Revision<Kind>>;

/** With changes, `revision` is what came of them. One that is `replaced` is settled as its new question is asked. */
type Asked<Kind extends QuestionKind> = Settlement<Kind> & {
  revision?: Exclude<Revision<Kind>, { status: 'rejected' }>;
};

/** Waits for a person. The question is withdrawn when `moot` gives true: by default, when its frame is. */
export function ask<Posed extends Question>(
  parent: Frame,
  question: Posed,
  { moot = () => parent.withdrawn, revise }: { moot?: () => boolean; revise?: Revise<Posed['kind']> } = {},
): Promise<Asked<Posed['kind']>> {
  return parent.nest(`ask:${question.id}`, async (frame): Promise<Asked<Posed['kind']>> => {
    const { run, path } = frame;
    const { id, kind, tool, hint, args } = question;
    if (moot() && !run.state.questions[id] && !question.replaces) return { status: 'withdrawn' };

    const requestedAt = Date.now();
    const open = (run.state.questions[id] ??= {
      kind,
      requestedAt,
      expiresAt: requestedAt + run.state.rules.approvalTimeoutMs,
      isRuled: question.rules !== undefined,
      isEditable: kind === 'plan' || 'form' in question,
    });
    const times = { requestedAt: open.requestedAt, expiresAt: open.expiresAt };
    const shown = 'value' in args ? args.value : { truncated: args.preview, bytes: args.bytes };
    const approval = approvalOf(question, workflowInfo().workflowId, shown, open.expiresAt);
    const subject = kind === 'plan' ? 'a plan' : tool;
    show(run, id, approval);
    await frame.step(
      'open',
      () => records(run, `Ask about ${subject}: ${hint}`).requestApproval(run.ref, { path, question, ...times }),
      ALWAYS,
    );

    const record = (
      name: string,
      settlement: Settlement,
      how: Pick<Settling, 'heard' | 'judged'>,
    ): Promise<Settlement> => {
      const summary = `${subject}: ${settlement.status}${settlement.by === undefined ? '' : ` by ${settlement.by}`}`;
      return frame.step(
        name,
        () => records(run, summary).recordDecision(run.ref, { path, id, settlement, ...how }),
        ALWAYS,
      );
    };

    for (;;) {
      await waitForAnswer(frame, question, open, moot);
      const heard = (open.settlement ??= { status: moot() ? 'withdrawn' : 'expired' });
      show(run, id, undefined);
      // In a history of version 1 the activity may have given nothing.
      const counted = ((await record('settle', heard, { heard: open.heard })) ?? heard) as Answered<Posed['kind']>;
      const revision =
        hasChanges(counted) && (await frame.nest('revise', (inner) => revise!(inner, counted).catch(unjudged)));

      if (revision && revision.status === 'rejected') {
        const rejection = { receipt: counted.receipt, problem: revision.problem };
        await frame.step(
          'reject',
          () => records(run, 'Reject the changes').rejectAnswer(run.ref, id, rejection),
          ALWAYS,
        );
        // Another answer may have been stored meanwhile.
        Object.assign(open, { settlement: undefined, heard: undefined, announced: 1 });
        for (const name of ['settle', 'revise', 'reject']) frame.forget(name);
        show(run, id, approval);
        continue;
      }
      const last: Settlement<Posed['kind']> = revision === null ? { status: 'withdrawn' } : counted;
      if (revision === null || (revision && revision.status === 'stands'))
        await record('judged', last, { judged: true });
      delete run.state.questions[id];
      return (revision ? { ...last, revision } : last) as Asked<Posed['kind']>;
    }
  });
}

const ALWAYS = { always: true };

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
