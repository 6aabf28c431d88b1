import type { Degradation } from '../domain/confidence.ts';
import type { Wire } from '../domain/wire.ts';
import type { Blobs } from './blobs.ts';
import type { Db } from './tables.ts';

export interface CacheEntry {
  value: Wire;
  /** What its source said of it. A poor result is no better for having been cached. */
  own?: Degradation;
}

/** The latest answer of a cascade for each key. */
export class Cache {
  readonly #db: Db;
  readonly #blobs: Blobs;

  constructor(db: Db, blobs: Blobs) {
    this.#db = db;
    this.#blobs = blobs;
  }

  /** `execution` owns the blob, and a row here keeps it beyond that run. */
  async put(key: string, entry: CacheEntry, execution: string): Promise<void> {
    const latest = { hash: await this.#blobs.putRecord(entry, execution), stored_at: Date.now() };
    await this.#db
      .insertInto('cache')
      .values({ key, ...latest })
      .onConflict((conflict) => conflict.column('key').doUpdateSet(latest))
      .execute();
  }

  async get(key: string): Promise<(CacheEntry & { storedAt: number }) | undefined> {
    const row = await this.#db.selectFrom('cache').selectAll().where('key', '=', key).executeTakeFirst();
    return row && { ...(await this.#blobs.getRecord<CacheEntry>(row.hash)), storedAt: row.stored_at };
  }
}
