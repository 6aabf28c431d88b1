import type { Selectable } from 'kysely';
import { insertNew, Queries, type Tables } from './tables.ts';

type Write = Selectable<Tables['ledger']>;

/** Two calls are the same when any of these is. */
export const HASHES = ['args_hash', 'raw_hash', 'essence_hash'] as const;

/** Far below either engine's limit on parameters. */
const ROWS_AT_ONCE = 1000;

/** The done writes of earlier runs that a resumed run has not been told of. One call may reuse each. */
export class Reusable extends Queries {
  async add(execution: string, writes: Pick<Write, 'key' | 'tool'>[]): Promise<void> {
    for (let from = 0; from < writes.length; from += ROWS_AT_ONCE) {
      const rows = writes.slice(from, from + ROWS_AT_ONCE).map(({ key, tool }) => ({ execution, key, tool }));
      await insertNew(this.db, 'reusable', ...rows);
    }
  }

  /** The key of the one that this call has, or else of an unmatched one with its arguments: that of its own place, or the oldest. */
  async find(
    call: Pick<Write, 'execution' | 'root' | 'path' | 'tool' | (typeof HASHES)[number]>,
    callKey: string,
  ): Promise<string | undefined> {
    const { execution, root, path, tool } = call;
    const used = this.db
      .selectFrom('reusable')
      .select('key')
      .where((is) => is.and({ execution, tool, used_by: callKey }));
    const own = await used.executeTakeFirst();
    if (own) return own.key;

    for (const column of HASHES) {
      const same = await this.db
        .selectFrom('ledger')
        .select('key')
        .where((is) => is.and({ root, tool, status: 'done', [column]: call[column] }))
        .where((is) =>
          is.exists(
            is
              .selectFrom('reusable')
              .select('reusable.key')
              .where('reusable.execution', '=', execution)
              .whereRef('reusable.key', '=', 'ledger.key')
              .where('used_by', 'is', null),
          ),
        )
        .orderBy((is) => is('path', '=', path), 'desc')
        .orderBy('epoch')
        .orderBy('step')
        .limit(1)
        .executeTakeFirst();
      if (same) return same.key;
    }
    return undefined;
  }

  /** Whether a call of this tool may have one. */
  async concerns(execution: string, tool: string, callKey: string): Promise<boolean> {
    const query = this.db
      .selectFrom('reusable')
      .select('key')
      .where((is) => is.and({ execution, tool }))
      .limit(1);
    const first = await query.where('used_by', 'is', null).executeTakeFirst();
    return (first ?? (await query.where('used_by', '=', callKey).executeTakeFirst())) !== undefined;
  }

  async use(execution: string, key: string, callKey: string): Promise<void> {
    await this.db
      .updateTable('reusable')
      .set({ used_by: callKey })
      .where((is) => is.and({ execution, key }))
      .execute();
  }

  async unmatched(execution: string, tool: string): Promise<number> {
    const query = this.#unmatched(execution, tool).select(({ fn }) => fn.countAll<number>().as('count'));
    return (await query.executeTakeFirstOrThrow()).count;
  }

  /** Their keys, oldest first. */
  async firstUnmatched(execution: string, tool: string, limit: number): Promise<string[]> {
    const keys = this.#unmatched(execution, tool).select('key');
    const rows = this.db.selectFrom('ledger').select('key').where('key', 'in', keys);
    return (await rows.orderBy('epoch').orderBy('step').limit(limit).execute()).map(({ key }) => key);
  }

  /** All that no call has matched. */
  left(execution: string): Promise<Pick<Write, 'key' | 'tool'>[]> {
    const query = this.db.selectFrom('reusable').select(['key', 'tool']).where('execution', '=', execution);
    return query.where('used_by', 'is', null).execute();
  }

  #unmatched(execution: string, tool: string) {
    return this.db
      .selectFrom('reusable')
      .where((is) => is.and({ execution, tool }))
      .where('used_by', 'is', null);
  }
}
