/** Listing questions, from the store alone. */
import type { ApprovalDetails, ListedApproval, PendingApproval } from '../domain/approval.ts';
import { isWithin, type Scopes } from '../domain/run.ts';
import { previewOf } from '../domain/text.ts';
import type { ApprovalFilter, Paging, StoredApproval } from '../store/approvals.ts';
import type { Store } from '../store/store.ts';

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
  const row = await findQuestion(store, id, scope);
  if (!row) return undefined;
  const details = { ...factsOf(row), args: await store.blobs.unpackJson(row.args) };
  if (!row.settlement) return details;
  const { receipt: _receipt, ...settlement } = row.settlement;
  return { ...details, settlement };
}

export async function findQuestion(store: Store, id: string, scope?: Scopes): Promise<StoredApproval | undefined> {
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
  configFile,
  ...times
}: StoredApproval): Omit<PendingApproval, 'args'> {
  const expiresAt = new Date(times.expiresAt).toISOString();
  const requestedAt = new Date(times.requestedAt).toISOString();
  return {
    id,
    runId,
    workflowId: runId,
    kind,
    tool,
    hint,
    expiresAt,
    requestedAt,
    scope,
    context,
    ...(configFile !== undefined && { configFile }),
  };
}
