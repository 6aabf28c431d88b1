import { insertNew, Queries } from './tables.ts';

/** What each call's arguments were parsed to, under the call's key. `calls/prepare.ts` says what a record holds. */
export class Calls extends Queries {
  async get<Parsed>(callKey: string): Promise<Parsed | undefined> {
    const row = await this.db.selectFrom('calls').select('parsed').where('call_key', '=', callKey).executeTakeFirst();
    return row && (JSON.parse(row.parsed) as Parsed);
  }

  /** The first record stands. Says whether this was it. */
  add(callKey: string, execution: string, parsed: object): Promise<boolean> {
    return insertNew(this.db, 'calls', { call_key: callKey, execution, parsed: JSON.stringify(parsed) });
  }

  async replace(callKey: string, parsed: object): Promise<void> {
    await this.db
      .updateTable('calls')
      .set({ parsed: JSON.stringify(parsed) })
      .where('call_key', '=', callKey)
      .execute();
  }
}
