import type { Db } from './tables.ts';

export interface Breaker {
  /** `tool/strategy`, then `/key` when the cascade has one. Models are `model/NAME`. */
  name: string;
  /** `half-open` means that the cooldown is over, and one probe may go through. */
  state: 'closed' | 'open' | 'half-open';
  /** In a row. */
  failures: number;
  lastError: string;
  /** When the cooldown ends, as an ISO time. */
  openUntil?: string;
}

export type Admission = { admitted: true; healthy: boolean } | { admitted: false; breaker: Breaker; failedIn: string };

/** A healthy source has no row. */
export class Breakers {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  /** After the cooldown it admits one caller, and the next only if that one has not reported within `probeMs`. */
  async admit(name: string, probeMs: number): Promise<Admission> {
    const row = await this.#db.selectFrom('breakers').selectAll().where('name', '=', name).executeTakeFirst();
    if (!row?.open_until) return { admitted: true, healthy: row === undefined };
    const now = Date.now();
    const { numUpdatedRows } = await this.#db
      .updateTable('breakers')
      .set({ probe_until: now + probeMs })
      .where('name', '=', name)
      .where('open_until', '<=', now)
      .where('probe_until', '<=', now)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0
      ? { admitted: true, healthy: false }
      : { admitted: false, breaker: toBreaker(row), failedIn: lastErrorOf(row).scope };
  }

  /** Counts a failure, and says whether the breaker is now open. */
  async fail(
    name: string,
    message: string,
    policy: { failures: number; cooldownMs: number; scope: string },
  ): Promise<boolean> {
    const last_error = JSON.stringify({ message, scope: policy.scope });
    return this.#db.transaction().execute(async (transaction) => {
      const { failures } = await transaction
        .insertInto('breakers')
        .values({ name, failures: 1, open_until: 0, probe_until: 0, last_error })
        .onConflict((conflict) =>
          conflict.column('name').doUpdateSet((is) => ({ failures: is('breakers.failures', '+', 1), last_error })),
        )
        .returning('failures')
        .executeTakeFirstOrThrow();
      if (failures < policy.failures) return false;
      await transaction
        .updateTable('breakers')
        .set({ open_until: Date.now() + policy.cooldownMs, probe_until: 0 })
        .where('name', '=', name)
        .execute();
      return true;
    });
  }

  /** Hands back a probe that showed nothing about the source. */
  async release(name: string): Promise<void> {
    await this.#db.updateTable('breakers').set({ probe_until: 0 }).where('name', '=', name).execute();
  }

  async close(name: string): Promise<void> {
    await this.#db.deleteFrom('breakers').where('name', '=', name).execute();
  }

  async list(): Promise<Breaker[]> {
    const rows = await this.#db.selectFrom('breakers').selectAll().execute();
    return rows.map(toBreaker).sort((a, b) => (a.name < b.name ? -1 : 1));
  }
}

function lastErrorOf(row: { last_error: string }): { message: string; scope: string } {
  return JSON.parse(row.last_error) as { message: string; scope: string };
}

function toBreaker(row: { name: string; failures: number; open_until: number; last_error: string }): Breaker {
  const breaker = { name: row.name, failures: row.failures, lastError: lastErrorOf(row).message };
  if (row.open_until === 0) return { ...breaker, state: 'closed' };
  const state = row.open_until > Date.now() ? 'open' : 'half-open';
  return { ...breaker, state, openUntil: new Date(row.open_until).toISOString() };
}
