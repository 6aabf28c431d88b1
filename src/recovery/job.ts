/** What a job has written, from the store alone. */
import { isOpen } from '../calls/ledger.ts';
import type { JobWrite } from '../domain/recovery.ts';
import type { MadeWrite } from '../store/ledger.ts';
import type { JobMember } from '../store/sequels.ts';
import type { Store } from '../store/store.ts';
import { statusOf } from '../store/write-lines.ts';

export type JobRecords = Pick<Store, 'blobs' | 'ledger' | 'sequels'>;

export interface JobState {
  members: JobMember[];
  executions: string[];
  /** Those that did or may have happened, oldest first. One that it only reused is not among them. */
  writes: MadeWrite[];
  /** Those of its writes, and of their undos, that are unknown or pending. */
  open: MadeWrite[];
}

export async function jobState({ ledger, sequels }: JobRecords, job: string): Promise<JobState> {
  const members = await sequels.of(job);
  const executions = members.map(({ execution }) => execution);
  const all = executions.length === 0 ? [] : await ledger.madeBy(executions);
  return { members, executions, writes: all.filter(({ undoes }) => undoes === null), open: all.filter(isOpen) };
}

export async function showWrite({ blobs }: Pick<Store, 'blobs'>, write: MadeWrite): Promise<JobWrite> {
  const { tool, key, strategy } = write;
  const args = await blobs.unpackJson(write.args);
  return {
    tool,
    args,
    key,
    status: statusOf(write, false),
    ...(strategy !== null && { strategy }),
    ...(write.conflict === 1 && { conflict: true }),
  };
}

export async function showWrites(store: Pick<Store, 'blobs'>, writes: MadeWrite[]): Promise<JobWrite[]> {
  const shown: JobWrite[] = [];
  for (const write of writes) shown.push(await showWrite(store, write));
  return shown;
}
