/** Which of a job's writes can be undone, and why the others cannot. An undo's preview, question and report all use it. */
import { isOpen } from '../calls/ledger.ts';
import { undoToolOf } from '../calls/undo-tool.ts';
import { failureOf } from '../domain/errors.ts';
import type { UndoList, UndoSummary } from '../domain/recovery.ts';
import type { Tool } from '../tools/tool.ts';
import { showWrite, type JobRecords, type JobState } from './job.ts';

/** Throws `not_found` or `not_allowed`. */
export type FindTool = (name: string) => Promise<Tool>;

/** With `isSettled`, a write that is still open will stay so. Otherwise it is listed as if it turns out to be done. */
export async function undoListOf(
  store: JobRecords,
  { writes, open, executions }: JobState,
  { job, findTool, isSettled }: { job: string; findTool: FindTool; isSettled: boolean },
): Promise<UndoList> {
  const list: UndoList = { undo: [], left: [] };
  const standing = writes.filter(({ status }) => status !== 'undone').reverse();
  if (standing.length === 0) return list;
  const reusers = await store.ledger.reusers(job, { executions });
  const openUndos = new Map(open.map((write) => [write.undoes, write]));

  for (const write of standing) {
    const shown = await showWrite(store, write);
    const undo = openUndos.get(write.key);
    const doubt = isOpen(write)
      ? `It is not known whether it happened (key ${write.key}).`
      : undo && `It is not known whether its undo happened (key ${undo.key}).`;
    const reason =
      (isSettled ? doubt : undefined) ??
      (await findTool(write.tool)
        .then((tool) => undoToolOf(store.blobs, tool, write))
        .then(
          () => undefined,
          (error: unknown) => failureOf(error).message,
        ));
    const reusedBy = reusers.get(write.key);
    if (reason === undefined) list.undo.push({ ...shown, ...(reusedBy && { reusedBy }) });
    else list.left.push({ ...shown, reason });
  }
  return list;
}

export function summaryOf({ undo, left }: UndoList): UndoSummary {
  const totals = Object.fromEntries(
    [...Map.groupBy(undo, ({ tool }) => tool)].map(([tool, all]) => [tool, all.length]),
  );
  return { count: undo.length, totals, left: left.length, reused: undo.filter(({ reusedBy }) => reusedBy).length };
}
