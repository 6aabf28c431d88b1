/** The store's record of what the workflow asks and is told. */
import type { Question, Settlement } from '../domain/approval.ts';
import type { ActiveRun } from './active-run.ts';

export interface Asking {
  path: string;
  question: Question;
  requestedAt: number;
  expiresAt: number;
}

export async function requestApproval(
  run: ActiveRun,
  { path, question, requestedAt, expiresAt }: Asking,
): Promise<void> {
  const { runId } = run.record;
  await run.store.approvals.open(run.execution, question, requestedAt, expiresAt);
  const args = await run.store.blobs.unpackJson(question.args);
  const approval = { ...question, runId, workflowId: runId, args, expiresAt: new Date(expiresAt).toISOString() };
  await run.emit({ type: 'approval.requested', path, approval });
}

export async function recordDecision(
  run: ActiveRun,
  { path, id, settlement }: { path: string; id: string; settlement: Settlement },
): Promise<void> {
  const { kind, tool, requestedAt } = (await run.store.approvals.get(id))!;
  const { status, by, note } = settlement;
  const waitedMs = Date.now() - requestedAt;
  await run.emit({ type: 'approval.settled', path, approvalId: id, kind, tool, status, by, note, waitedMs });
  await run.store.approvals.settle(id, settlement);
}
