/** Reading the lines that runs report, each with what the ledger now says of its write. */
import type { InferResult } from 'kysely';
import type { Payload } from '../domain/json.ts';
import type { WriteReport } from '../domain/write-report.ts';
import type { Db, Tables } from './tables.ts';

export type StoredReport = Omit<WriteReport, 'args'> & { args: Payload };

/** What a run's line says of its write. An attempt that is out counts as unknown once nobody is seeing it through. */
export function statusOf(
  { status, deadline }: Pick<Tables['ledger'], 'status' | 'deadline'>,
  isRunOpen: boolean,
  now = Date.now(),
): WriteReport['status'] {
  if (status === 'pending') return now < deadline ? 'pending' : 'unknown';
  if (status === 'started' || status === 'retrying') return isRunOpen && now < deadline ? 'sending' : 'unknown';
  return status;
}

export function selectLines(db: Db) {
  return db
    .selectFrom('run_writes as own')
    .leftJoin('ledger', 'ledger.key', 'own.key')
    .leftJoin('runs as writer', 'writer.execution', 'ledger.execution')
    .selectAll('own')
    .select(['ledger.status as recorded', 'ledger.conflict', 'ledger.deadline', 'ledger.undoes'])
    .select('writer.finished_at as writer_finished_at');
}

export function reportOf(row: InferResult<ReturnType<typeof selectLines>>[number]): StoredReport {
  const recorded = { status: row.recorded ?? 'unknown', deadline: row.deadline ?? 0 };
  return {
    tool: row.tool,
    args: JSON.parse(row.args) as Payload,
    key: row.key,
    status: row.status ?? statusOf(recorded, row.writer_finished_at === null),
    ...(row.undoes !== null && { undoes: row.undoes }),
    ...(row.approved_by !== null && {
      approvedBy: JSON.parse(row.approved_by) as string,
      approvers: JSON.parse(row.approvers ?? `[${row.approved_by}]`) as string[],
    }),
    ...(row.cost !== null && { cost: row.cost }),
    ...(row.edited === 1 && { edited: true }),
    ...(row.reused === 1 && { reused: true }),
    ...(row.conflict === 1 && { conflict: true }),
  };
}
