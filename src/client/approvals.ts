/** Listing questions and answering them. The store lists; the workflow alone decides. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  DECIDE_SIGNAL,
  SETTLEMENT_QUERY,
  settlementOf,
  type Decision,
  type PendingApproval,
  type Settlement,
  type Verdict,
} from '../domain/approval.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { isRecord } from '../domain/json.ts';
import type { ApprovalFilter, StoredApproval } from '../store/approvals.ts';
import type { Store } from '../store/store.ts';
import { isNamed, notOnServer, type Link } from './link.ts';

/** A worker that is up records an answer well within this. After it, the workflow itself is asked. */
const STORE_PATIENCE_MS = 2000;
const WORKER_PATIENCE_MS = 30_000;
const POLL_MS = 20;
const MAX_RESULT_CHARS = 100_000;

export async function pendingApprovals(store: Store, filter: ApprovalFilter): Promise<PendingApproval[]> {
  const pending: PendingApproval[] = [];
  for (const { id, runId, kind, tool, args, hint, scope, context, ...times } of await store.approvals.waiting(filter)) {
    pending.push({
      id,
      runId,
      workflowId: runId,
      kind,
      tool,
      args: await store.blobs.unpackJson(args),
      hint,
      expiresAt: new Date(times.expiresAt).toISOString(),
      requestedAt: new Date(times.requestedAt).toISOString(),
      scope,
      context,
    });
  }
  return pending;
}

export async function decide(
  store: Store,
  link: Link,
  id: string,
  decision: Decision,
  scope?: string,
): Promise<Verdict> {
  const question = /^\w+$/.test(id) ? await store.approvals.get(id) : undefined;
  if (!question || (scope !== undefined && question.scope !== scope)) return 'not_found';
  const receipt = randomUUID();
  if (question.settlement) return verdictOf(question.settlement, receipt);
  const signal = { ...decision, id, receipt };
  check(signal, question);
  if (Date.now() >= question.expiresAt) return 'expired';

  const stored = async (): Promise<Settlement | undefined> => (await store.approvals.get(id))?.settlement;
  const settlement = await link.use(async (temporal) => {
    const handle = temporal.workflow.getHandle(question.runId);
    try {
      await handle.signal(DECIDE_SIGNAL, signal);
    } catch (error) {
      if (!isNamed(error, 'WorkflowNotFoundError')) throw error;
      await handle.describe().catch(() => Promise.reject(notOnServer(question.runId)));
      return stored();
    }
    for (const until = Date.now() + STORE_PATIENCE_MS; Date.now() < until; await sleep(POLL_MS)) {
      const found = await stored();
      if (found) return found;
    }
    const answer = await temporal
      .withDeadline(Date.now() + WORKER_PATIENCE_MS, () =>
        handle.query<Settlement | 'waiting' | null, [string]>(SETTLEMENT_QUERY, id),
      )
      .catch(async (cause: unknown) => (await stored()) ?? Promise.reject(unconfirmed(cause)));
    // Still waiting, it can only have taken the answer as late.
    return answer === 'waiting' ? { status: 'expired' as const } : (answer ?? stored());
  });
  if (settlement) return verdictOf(settlement, receipt);
  // The run was terminated or reset, and left its question behind.
  await store.approvals.settle(id, { status: 'withdrawn' });
  return 'already_decided';
}

function check(signal: unknown, { kind }: StoredApproval): void {
  if (!settlementOf(signal, kind)) {
    const expected =
      kind === 'outcome'
        ? `{ outcome: 'happened' } or { outcome: 'not-happened' }`
        : '{ approved: true } or { approved: false }';
    throw new ToolwrightError('invalid_input', `This question is answered with ${expected}.`);
  }
  if (isRecord(signal) && JSON.stringify(signal).length > MAX_RESULT_CHARS) {
    throw new ToolwrightError('limit_exceeded', 'An answer, with its note and result, may be at most 100 KB.');
  }
}

function verdictOf(settlement: Settlement, receipt: string): Verdict {
  if (settlement.receipt === receipt) return 'accepted';
  return settlement.status === 'expired' ? 'expired' : 'already_decided';
}

function unconfirmed(cause: unknown): ToolwrightError {
  const message =
    'Temporal has saved the answer, but no worker is running to confirm it. It counts if one starts before the question expires.';
  return new ToolwrightError('unavailable', message, { cause });
}
