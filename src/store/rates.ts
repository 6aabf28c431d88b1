/**
 * Rate limits across workers. At most `max` calls are sent in any span of `perMs`, and those that wait go in order.
 *
 * A turn is `waiting`, then `taken`, then `spent`. One that is taken counts until it is spent, however long its call
 * takes to leave, and one that is spent counts for `perMs` more.
 */
import { Queries, underLocks, type Db } from './tables.ts';

export interface Rate {
  /** Calls with one name share the limit. */
  name: string;
  max: number;
  perMs: number;
}

/** A call that comes back later than this after its time has lost its place. */
const LATE_MS = 5000;
/** A taken turn whose worker died counts for this long. */
const LEASE_MS = 30_000;
/** Those ahead may leave the queue, so a call looks again after this long. */
const LONGEST_WAIT_MS = 300_000;
const SHORTEST_WAIT_MS = 10;

export class Rates extends Queries {
  /** Gives the turn that `holder` may now spend, or how long it must wait before it asks again. */
  take({ name, max, perMs }: Rate, holder: string, execution: string): Promise<{ turn: number } | { waitMs: number }> {
    return underLocks(this.db, [`rate:${name}`], async (transaction) => {
      const now = Date.now();
      await transaction.deleteFrom('rate_turns').where('name', '=', name).where('expires_at', '<=', now).execute();
      const { id } = await transaction
        .insertInto('rate_turns')
        .values({ name, holder, execution, state: 'waiting', at: now, expires_at: now + LATE_MS })
        .onConflict((conflict) => conflict.columns(['name', 'holder']).doUpdateSet({ at: now }))
        .returning('id')
        .executeTakeFirstOrThrow();
      const own = transaction.updateTable('rate_turns').where('id', '=', id);

      const place = await placeOf(transaction, name, id);
      if (place < max) {
        // A second delivery of the call may send again, so it must not find this turn.
        await own.set({ state: 'taken', holder: `#${id}`, expires_at: now + LEASE_MS + perMs }).execute();
        return { turn: id };
      }
      // It takes over from the turn that is a whole number of windows ahead of it.
      const followed = await transaction
        .selectFrom('rate_turns')
        .select(['state', 'at'])
        .where('name', '=', name)
        .where('state', '=', 'spent')
        .orderBy('at')
        .limit(1)
        .offset(place % max)
        .executeTakeFirst();
      const dueAt = (followed?.at ?? now) + Math.floor(place / max) * perMs;
      const waitMs = Math.min(Math.max(dueAt - now, SHORTEST_WAIT_MS), LONGEST_WAIT_MS);
      await own.set({ expires_at: now + waitMs + LATE_MS }).execute();
      return { waitMs };
    });
  }

  /** Its call has reached the service by now. */
  async spend(turn: number, { perMs }: Rate): Promise<void> {
    const at = Date.now();
    const own = this.db.updateTable('rate_turns').where('id', '=', turn);
    await own.set({ state: 'spent', at, expires_at: at + perMs }).execute();
  }

  /** Its call sent nothing. */
  async giveBack(turn: number): Promise<void> {
    await this.db.deleteFrom('rate_turns').where('id', '=', turn).execute();
  }

  /** Takes a run's waiting calls out of every queue, or only this one. */
  async leave(execution: string, holder?: string): Promise<void> {
    await this.db
      .deleteFrom('rate_turns')
      .where((is) => is.and({ execution, state: 'waiting', ...(holder !== undefined && { holder }) }))
      .execute();
  }
}

/** How many turns still count, or wait ahead of this one. */
async function placeOf(db: Db, name: string, id: number): Promise<number> {
  const { ahead } = await db
    .selectFrom('rate_turns')
    .select(({ fn }) => fn.countAll<number>().as('ahead'))
    .where('name', '=', name)
    .where((is) => is.or([is('state', '!=', 'waiting'), is('id', '<', id)]))
    .executeTakeFirstOrThrow();
  return ahead;
}
