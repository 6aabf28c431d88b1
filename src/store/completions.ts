import { Queries, upsert } from './tables.ts';

/** The completions that are in the ledger, and that the runs which wait for them may not have heard of. */
export class Completions extends Queries {
  add(key: string): Promise<void> {
    return upsert(this.db, 'completions', ['key'], { key, at: Date.now() });
  }

  async isUnannounced(key: string): Promise<boolean> {
    return (
      (await this.db.selectFrom('completions').select('key').where('key', '=', key).executeTakeFirst()) !== undefined
    );
  }

  async olderThan(time: number): Promise<string[]> {
    const rows = await this.db.selectFrom('completions').select('key').where('at', '<', time).execute();
    return rows.map(({ key }) => key);
  }

  /** The ids of the open runs that may wait for this write: those that made or reused it, and those that settle its job. */
  async listeners(key: string): Promise<string[]> {
    const reporting = this.db.selectFrom('run_writes').select('execution').where('key', '=', key);
    const job = this.db
      .selectFrom('ledger')
      .innerJoin('runs as maker', 'maker.execution', 'ledger.execution')
      .select(({ fn }) => fn.coalesce('maker.job', 'maker.execution').as('job'))
      .where('key', '=', key);
    const open = this.db.selectFrom('runs').select('run_id').where('finished_at', 'is', null);
    const rows = await open
      .where('execution', 'in', reporting)
      .union(open.where('job', 'in', job))
      .execute();
    return rows.map(({ run_id }) => run_id);
  }

  async remove(key: string): Promise<void> {
    await this.db.deleteFrom('completions').where('key', '=', key).execute();
  }
}
