/** Listing questions and answering them. The store lists; the workflow alone decides. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ResolvedConfig } from '../catalog/config.ts';
import {
  DECIDE_SIGNAL,
  SETTLEMENT_QUERY,
  settlementOf,
  type ApprovalDetails,
  type Decision,
  type ListedApproval,
  type PendingApproval,
  type Settlement,
  type Verdict,
} from '../domain/approval.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { isRecord } from '../domain/json.ts';
import { isWithin, type Scopes } from '../domain/run.ts';
import { previewOf } from '../domain/text.ts';
import type { ApprovalFilter, Paging, StoredApproval } from '../store/approvals.ts';
import type { Store } from '../store/store.ts';
import { isNamed, notOnServer, type Link } from './link.ts';

/** A worker that is up records an answer well within this. After it, the workflow itself is asked. */
const STORE_PATIENCE_MS = 2000;
const WORKER_PATIENCE_MS = 30_000;
const POLL_MS = 20;
const MAX_RESULT_CHARS = 100_000;

export async function pendingApprovals(store: Store, filter: ApprovalFilter): Promise<PendingApproval[]> {
  const pending: PendingApproval[] = [];
  for (const row of await store.approvals.waiting(filter)) {
    pending.push({ ...factsOf(row), args: await store.blobs.unpackJson(row.args) });
  }
  return pending;
}

export interface ApprovalPage {
  /** How many match, on all pages. */
  total: number;
  approvals: ListedApproval[];
}

/** Reads no blob, so its cost depends on neither the number of questions nor their size. */
export async function approvalPage(store: Store, filter: ApprovalFilter & Paging): Promise<ApprovalPage> {
  const { total, rows } = await store.approvals.page(filter, filter);
  const approvals = rows.map((row) => ({
    ...factsOf(row),
    ...('value' in row.args && { args: row.args.value }),
    preview: previewOf(row.args),
  }));
  return { total, approvals };
}

export async function getApproval(store: Store, id: string, scope?: Scopes): Promise<ApprovalDetails | undefined> {
  const row = await find(store, id, scope);
  if (!row) return undefined;
  const details = { ...factsOf(row), args: await store.blobs.unpackJson(row.args) };
  if (!row.settlement) return details;
  const { receipt: _receipt, ...settlement } = row.settlement;
  return { ...details, settlement };
}

async function find(store: Store, id: string, scope?: Scopes): Promise<StoredApproval | undefined> {
  const row = /^\w+$/.test(id) ? await store.approvals.get(id) : undefined;
  return row && isWithin(row.scope, scope) ? row : undefined;
}

function factsOf({
  id,
  runId,
  kind,
  tool,
  hint,
  scope,
  context,
  ...times
}: StoredApproval): Omit<PendingApproval, 'args'> {
  const expiresAt = new Date(times.expiresAt).toISOString();
  const requestedAt = new Date(times.requestedAt).toISOString();
  return { id, runId, workflowId: runId, kind, tool, hint, expiresAt, requestedAt, scope, context };
}

export async function decide(
  { store, link, config }: { store: Store; link: Link; config: ResolvedConfig },
  id: string,
  decision: Decision,
  scope?: Scopes,
): Promise<Verdict> {
  const question = await find(store, id, scope);
  if (!question) return 'not_found';
  const receipt = randomUUID();
  if (question.settlement) return verdictOf(question.settlement, receipt);
  const signal = { ...decision, id, receipt };
  check(signal, question);
  await checkResult(config, decision, question);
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
  // With no settlement, the run was terminated or reset, and left its question behind.
  const ended = settlement ?? { status: 'withdrawn' };
  // The worker records this too, but by the time that this returns the question must be off the list.
  await store.approvals.settle(id, ended);
  return verdictOf(ended, receipt);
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

/** An answer is final, so a result that would fail the run is refused while it can still be corrected. */
async function checkResult({ tools }: ResolvedConfig, decision: Decision, { tool }: StoredApproval): Promise<void> {
  if (!('outcome' in decision) || decision.outcome !== 'happened' || decision.result === undefined) return;
  const checked = await tools.find(({ name }) => name === tool)?.output?.check(decision.result);
  if (checked?.ok !== false) return;
  throw new ToolwrightError('invalid_input', `The result does not fit the output of ${tool}: ${checked.problem}.`);
}

function verdictOf(settlement: Settlement, receipt: string): Verdict {
  if (settlement.receipt === receipt) return 'accepted';
  return settlement.status === 'expired' ? 'expired' : 'already_decided';
}

function unconfirmed(cause: unknown): ToolwrightError {
  const message =
    'Temporal has saved the answer, but no worker has confirmed it: none is running, or all are busy. ' +
    'It counts if one sees it before the question expires.';
  return new ToolwrightError('unavailable', message, { cause });
}
