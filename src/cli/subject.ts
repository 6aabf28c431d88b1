/** What the id in an answer stands for: a question, or a write by its key. */
import type { Client } from '../client.ts';
import type { ApprovalDetails } from '../domain/approval.ts';
import type { Session } from './session.ts';

export interface Subject {
  runId: string;
  tool: string;
  /** The question that waits for this answer. A write that no run waits on is settled with none, and with no worker. */
  waiting?: ApprovalDetails;
}

export async function subjectOf(session: Session, client: Client, id: string): Promise<Subject | undefined> {
  const asked = await client.getApproval(id);
  if (asked && !asked.settlement) return { ...asked, waiting: asked };
  if ((asked && asked.kind !== 'outcome') || !/^\w+$/.test(id)) return asked;

  const store = await (await import('../store/store.ts')).openStore(session.settings);
  try {
    const key = asked ? (await store.approvals.get(id))?.writeKey : id;
    const row = key === undefined ? undefined : await store.ledger.get(key);
    if (!row) return asked;
    // A later run of its lineage may be the one that asks.
    const open = (await store.approvals.aboutWrite(row.key)).find(({ settlement }) => !settlement);
    const waiting = open && (await client.getApproval(open.id));
    const run = waiting ?? (await store.runs.byExecution(row.execution));
    return run && { runId: run.runId, tool: row.tool, waiting };
  } finally {
    await store.close();
  }
}
