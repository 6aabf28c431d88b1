/** Settling an unknown write that no run waits on any more: its run has ended, or its question has expired. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isOpen, settle } from '../calls/ledger.ts';
import type { Statement } from '../calls/output.ts';
import type { Answered, Verdict } from '../domain/approval.ts';
import { formatDuration } from '../domain/duration.ts';
import { ToolwrightError } from '../domain/errors.ts';
import type { Store } from '../store/store.ts';
import type { FoundWrite } from './questions.ts';

/** "Not happened" waits this long for the attempt's deadline, and past that is refused. */
const DEADLINE_PATIENCE_MS = 60_000;

export async function settleLeft(store: Store, left: FoundWrite, settlement: Answered<'outcome'>): Promise<Verdict> {
  const { row, run, question } = left;
  const { status, by, note, result } = settlement;
  if (!isOpen(row)) return 'already_decided';
  if (row.status !== 'unknown' && run.finishedAt === undefined) {
    throw new ToolwrightError(
      'conflict',
      `${row.tool} is still being attempted. Its run asks if it gets no clear answer.`,
    );
  }
  const waitMs = status === 'happened' ? 0 : row.deadline - Date.now();
  if (waitMs > DEADLINE_PATIENCE_MS) {
    throw new ToolwrightError(
      'conflict',
      `${row.tool} may still land. Look again in ${formatDuration(waitMs)}, and then settle it.`,
    );
  }
  if (waitMs > 0) await sleep(waitMs);

  const statement = JSON.stringify({ status: 'stated', result } satisfies Statement);
  const now = await settle(store.ledger, row, status === 'happened' ? { result: statement } : { asOf: row.deadline });
  if (isOpen(now)) {
    throw new ToolwrightError(
      'conflict',
      `An attempt of ${row.tool} was still running. Look again, and then settle it.`,
    );
  }
  if (status === 'happened' ? now.result !== statement : now.status !== 'failed') return 'already_decided';

  if (question) await store.approvals.settle(question.id, settlement);
  const facts = { path: row.path, approvalId: question?.id ?? row.key, kind: 'outcome', tool: row.tool } as const;
  const waitedMs = Date.now() - (question?.requestedAt ?? row.updated_at);
  const event = { type: 'approval.settled', ...facts, status, by, note, waitedMs } as const;
  await store.events.add(run.execution, `settled:${row.key}:${row.deadline}`, event, run.notifies);
  return 'accepted';
}
