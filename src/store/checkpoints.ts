/** What each run set out to do and where it stands, for a run that resumes it. These are stored formats. */
import type { CallReport } from '../domain/agent.ts';
import type { Failure } from '../domain/errors.ts';
import type { Job } from '../domain/start.ts';
import type { KeptPlan } from '../domain/undoing.ts';
import { insertNew, Queries } from './tables.ts';

export interface Stop {
  /** The head of its program's journal, or of its agent's transcript. */
  head?: string;
  /** What its program threw. Absent when that was stopped from outside. */
  error?: Failure;
  /** How many answers its program was given in the step in which it threw. */
  lastStep?: number;
  /** It is a resume that tries a failed call again, after which its job had made other writes. */
  wentOn?: boolean;
  /** How the calls of its agent's last turn ended, if the transcript does not say yet. */
  reports?: CallReport[];
  made?: Record<string, number>;
  /** The approved plan that it was held to. */
  plan?: KeptPlan;
}

export interface Departure {
  job: Job;
  /** For a resumed run: the last run of its job that got to work, and where that stopped. */
  from?: Stop & { execution: string };
  /** Its program was given anew, and runs from the top. */
  isCorrected?: boolean;
}

export class Checkpoints extends Queries {
  /** The first record stands. */
  async depart(execution: string, start: Departure): Promise<void> {
    await insertNew(this.db, 'checkpoints', { execution, start: JSON.stringify(start) });
  }

  /** A run that was opened by release 0.1 has none. */
  async get(execution: string): Promise<{ start: Departure; stop?: Stop } | undefined> {
    const row = await this.db
      .selectFrom('checkpoints')
      .selectAll()
      .where('execution', '=', execution)
      .executeTakeFirst();
    if (!row) return undefined;
    return { start: JSON.parse(row.start) as Departure, stop: JSON.parse(row.stop ?? 'null') ?? undefined };
  }

  async set(execution: string, stop: Stop): Promise<void> {
    await this.db
      .updateTable('checkpoints')
      .set({ stop: JSON.stringify(stop) })
      .where('execution', '=', execution)
      .execute();
  }

  async amend(execution: string, change: Stop): Promise<void> {
    await this.set(execution, { ...(await this.get(execution))?.stop, ...change });
  }
}
