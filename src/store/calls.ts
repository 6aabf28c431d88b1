import type { Db } from './tables.ts';

/** What each call's arguments were parsed to, under the call's key. `calls/prepare.ts` says what a record holds. */
export class Calls {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  async get<Parsed>(callKey: string): Promise<Parsed | undefined> {
    const row = await this.#db.selectFrom('calls').select('parsed').where('call_key', '=', callKey).executeTakeFirst();
    return row && (JSON.parse(row.parsed) as Parsed);
  }

  /** The first record stands. Says whether this was it. */
  async add(callKey: string, execution: string, parsed: object): Promise<boolean> {
    const added = await this.#db
      .insertInto('calls')
      .values({ call_key: callKey, execution, parsed: JSON.stringify(parsed) })
      .onConflict((conflict) => conflict.doNothing())
      .returning('call_key')
      .executeTakeFirst();
    return added !== undefined;
  }

  async replace(callKey: string, parsed: object): Promise<void> {
    await this.#db
      .updateTable('calls')
      .set({ parsed: JSON.stringify(parsed) })
      .where('call_key', '=', callKey)
      .execute();
  }
}
