import type { Payload } from '../domain/json.ts';
import { insertNew, Queries } from './tables.ts';

interface AnswerCheck {
  execution: string;
  key: string;
  answer: Payload;
}

/** A zod schema's refinements are code in the client's process. Here a worker hands an agent's answer over to them. */
export class AnswerChecks extends Queries {
  async ask({ execution, key, answer }: AnswerCheck): Promise<void> {
    await insertNew(this.db, 'answer_checks', { execution, key, answer: JSON.stringify(answer) });
  }

  /** Those of unfinished runs that wait for a verdict. */
  async waiting(): Promise<AnswerCheck[]> {
    const rows = await this.db
      .selectFrom('answer_checks')
      .innerJoin('runs', 'runs.execution', 'answer_checks.execution')
      .select(['runs.execution', 'key', 'answer'])
      .where('problem', 'is', null)
      .where('finished_at', 'is', null)
      .execute();
    return rows.map((row) => ({ ...row, answer: JSON.parse(row.answer) as Payload }));
  }

  /** A `problem` of `null` passes it. */
  async judge({ execution, key }: AnswerCheck, problem: string | null): Promise<void> {
    await this.db
      .updateTable('answer_checks')
      .set({ problem: JSON.stringify(problem) })
      .where((is) => is.and({ execution, key }))
      .execute();
  }

  /** `undefined` until it has been judged. */
  async verdict({ execution, key }: AnswerCheck): Promise<{ problem: string | null } | undefined> {
    const query = this.db.selectFrom('answer_checks').select('problem');
    const row = await query.where((is) => is.and({ execution, key })).executeTakeFirst();
    return row?.problem ? { problem: JSON.parse(row.problem) as string | null } : undefined;
  }
}
