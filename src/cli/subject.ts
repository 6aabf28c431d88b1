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
  if (asked && asked.kind !== 'outcome') return asked;

  const [{ openStore }, { findWrite }] = await Promise.all([
    import('../store/store.ts'),
    import('../client/decide.ts'),
  ]);
  const store = await openStore(session.settings);
  try {
    const key = asked ? (await store.approvals.get(id))?.writeKey : id;
    const write = key === undefined ? undefined : await findWrite(store, key);
    if (!write) return asked;
    const { row, run, question } = write;
    // A later run of its lineage may be the one that asks.
    const waiting = question && !question.settlement ? await client.getApproval(question.id) : undefined;
    return { runId: (waiting ?? run).runId, tool: row.tool, waiting };
  } finally {
    await store.close();
  }
}
