import { Queries, underLocks } from './tables.ts';

/** A counting semaphore across workers. Slots expire, so a dead worker's come back. */
export class Slots extends Queries {
  /** A holder that asks again, as a retry after a crash does, keeps its slot. */
  take(name: string, holder: string, limit: number, leaseMs: number): Promise<boolean> {
    return underLocks(this.db, [`slots:${name}`], async (transaction) => {
      const now = Date.now();
      await transaction
        .deleteFrom('slots')
        .where('name', '=', name)
        .where((is) => is.or([is('expires_at', '<=', now), is('holder', '=', holder)]))
        .execute();
      const held = await transaction.selectFrom('slots').select('holder').where('name', '=', name).execute();
      if (held.length >= limit) return false;
      await transaction
        .insertInto('slots')
        .values({ name, holder, expires_at: now + leaseMs })
        .execute();
      return true;
    });
  }

  async renew(name: string, holder: string, leaseMs: number): Promise<void> {
    const held = this.db.updateTable('slots').where('name', '=', name).where('holder', '=', holder);
    await held.set({ expires_at: Date.now() + leaseMs }).execute();
  }

  async release(name: string, holder: string): Promise<void> {
    await this.db.deleteFrom('slots').where('name', '=', name).where('holder', '=', holder).execute();
  }
}
