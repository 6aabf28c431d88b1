/** The runs that resume or undo a job. One of them at a time may be at work on it. */
import type { SequelType } from '../domain/start.ts';
import type { StoredRun } from './runs.ts';
import { Queries, underLocks } from './tables.ts';

export interface JobMember {
  execution: string;
  runId: string;
  /** Absent for the run that began the job. */
  sequel?: SequelType;
  isFinished: boolean;
}

export class Sequels extends Queries {
  /** Oldest first. */
  async of(job: string): Promise<JobMember[]> {
    const rows = await this.db
      .selectFrom('runs')
      .select(['execution', 'run_id', 'sequel', 'parent', 'finished_at'])
      .where((is) => is.or([is('execution', '=', job), is('job', '=', job)]))
      .orderBy('started_at')
      .execute();
    // Clocks differ between machines, so the chain of resumes is followed by its links.
    const chain = rows.filter(({ execution }) => execution === job);
    for (const { execution } of chain)
      chain.push(...rows.filter((row) => row.sequel === 'resume' && row.parent === execution));
    return [...chain, ...rows.filter(({ sequel }) => sequel === 'undo')].map((row) => ({
      execution: row.execution,
      runId: row.run_id,
      sequel: row.sequel ?? undefined,
      isFinished: row.finished_at !== null,
    }));
  }

  /**
   * Makes a run part of its parent's job and lineage, unless `check` throws. Both its client and its worker do so.
   * Pruning takes the same lock, and leaves `check` no members.
   */
  join(execution: string, sequel: SequelType, parent: StoredRun, check: (members: JobMember[]) => void): Promise<void> {
    const { root, job } = parent;
    return underLocks(this.db, [root], async (transaction) => {
      const members = await new Sequels(transaction).of(job);
      if (members.some((member) => member.execution === execution)) return;
      check(members);
      const own = transaction.updateTable('runs').where('execution', '=', execution);
      await own.set({ root, job, sequel, parent: parent.execution }).execute();
    });
  }
}
