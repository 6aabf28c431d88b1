/** The runs that resume or undo a job. One of them at a time may be at work on it. */
import { ToolwrightError } from '../domain/errors.ts';
import type { SequelType } from '../domain/start.ts';
import { WAS_NOT_REFUSED } from './lineages.ts';
import type { StoredRun } from './runs.ts';
import { Queries, underLocks } from './tables.ts';

export interface JobMember {
  execution: string;
  runId: string;
  /** Absent for the run that began the job. */
  sequel?: SequelType;
  isFinished: boolean;
}

/** The `job` of a run that has lost its turn. */
const NO_JOB = '';

export class Sequels extends Queries {
  /** Its first run, its resumes in order, and then its undos. */
  async of(job: string): Promise<JobMember[]> {
    const rows = await this.db
      .selectFrom('runs')
      .select(['execution', 'run_id', 'sequel', 'parent', 'finished_at'])
      .where((is) => is.or([is('execution', '=', job), is('job', '=', job)]))
      .where(WAS_NOT_REFUSED)
      .orderBy('started_at')
      .execute();
    // Clocks differ between machines, so the resumes are followed by their links.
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
   * Makes a run part of its parent's job and lineage, unless `check` throws. Its client and its worker both ask, and
   * the first answer stands. Pruning takes the same lock.
   */
  async join(
    execution: string,
    sequel: SequelType,
    parent: StoredRun,
    check: (members: JobMember[]) => void,
  ): Promise<void> {
    const { root, job } = parent;
    const refusal = await underLocks(this.db, [root], async (transaction) => {
      const members = await new Sequels(transaction).of(job);
      if (members.some((member) => member.execution === execution)) return undefined;
      const own = transaction.updateTable('runs').where('execution', '=', execution);
      try {
        check(members);
      } catch (error) {
        await own.set({ job: NO_JOB }).execute();
        return error;
      }
      const joining = own.where('job', 'is', null).set({ root, job, sequel, parent: parent.execution });
      if ((await joining.executeTakeFirstOrThrow()).numUpdatedRows > 0) return undefined;
      return new ToolwrightError(
        'conflict',
        `Another run was at work on the job of "${parent.runId}" when this one started.`,
      );
    });
    if (refusal) throw refusal;
  }
}
