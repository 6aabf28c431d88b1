/** Questions to people. The first answer that was given in time wins, and nothing else changes anything. */
import { defineQuery, defineSignal, log, setHandler, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import {
  approvalOf,
  DECIDE_SIGNAL,
  PENDING_APPROVALS_QUERY,
  SETTLEMENT_QUERY,
  settlementOf,
  strayField,
  type Approval,
  type Question,
  type Settlement,
} from '../domain/approval.ts';
import { isRecord } from '../domain/json.ts';
import { clip, summarize } from '../domain/text.ts';
import { records } from './activities.ts';
import { showDetails } from './details.ts';
import { waitUntil, type Frame } from './frame.ts';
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
      const settlement = open && settlementOf(signal, open.kind);
      if (!open || !settlement || open.settlement) return;
      const stray = current()!.version > 1 ? strayField(signal, open.kind, 'id', 'receipt') : undefined;
      if (stray !== undefined)
        return log.warn(`An answer was ignored, because it has the unknown field "${clip(stray, 100)}".`);
      open.heard ??= { settlement, workflowRun: workflowInfo().runId, number };
      // The clock is checked because a worker that was away gets late signals before the timer that preceded them.
      if (Date.now() < open.expiresAt) open.settlement = settlement;
    },
    { description: 'Answers a question: {"id":"…","approved":true,"by":"…"}, or {"id":"…","outcome":"happened"}.' },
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

/** Waits for a person. The question is withdrawn when `moot` gives true: by default, when its frame is. */
export function ask<Asked extends Question>(
  parent: Frame,
  question: Asked,
  moot = (): boolean => parent.withdrawn,
): Promise<Settlement<Asked['kind']>> {
  return parent.nest(`ask:${question.id}`, async (frame) => {
    const { run, path } = frame;
    const { id, kind, tool, hint, args } = question;
    if (moot() && !run.state.questions[id]) return { status: 'withdrawn' };

    const requestedAt = Date.now();
    const open = (run.state.questions[id] ??= {
      kind,
      requestedAt,
      expiresAt: requestedAt + run.state.rules.approvalTimeoutMs,
    });
    const times = { requestedAt: open.requestedAt, expiresAt: open.expiresAt };
    const shown = 'value' in args ? args.value : { truncated: args.preview, bytes: args.bytes };
    show(run, id, approvalOf(question, workflowInfo().workflowId, shown, open.expiresAt));
    await frame.step(
      'open',
      () => records(run, `Ask about ${tool}: ${hint}`).requestApproval(run.ref, { path, question, ...times }),
      {
        always: true,
      },
    );

    await waitUntil(
      () => open.settlement !== undefined || moot(),
      open.expiresAt,
      summarize(`Waiting for a person: ${hint}`),
    );
    const settlement = (open.settlement ??= { status: moot() ? 'withdrawn' : 'expired' });
    show(run, id, undefined);

    const summary = `${tool}: ${settlement.status}${settlement.by === undefined ? '' : ` by ${settlement.by}`}`;
    const settling = { path, id, settlement, heard: open.heard };
    const counted = await frame.step('settle', () => records(run, summary).recordDecision(run.ref, settling), {
      always: true,
    });
    delete run.state.questions[id];
    // In a history of version 1 the activity may have given nothing.
    return (counted ?? settlement) as Settlement<Asked['kind']>;
  });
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
