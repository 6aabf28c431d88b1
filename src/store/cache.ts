import type { Degradation } from '../domain/confidence.ts';
import { ToolwrightError } from '../domain/errors.ts';
import type { Wire } from '../domain/wire.ts';
import type { Blobs } from './blobs.ts';
import { Queries, upsert, type Db } from './tables.ts';

interface CacheEntry {
  value: Wire;
  /** What its source said of it. A poor result is no better for having been cached. */
  own?: Degradation;
}

/** The latest answer of a cascade for each key. */
export class Cache extends Queries {
  readonly #blobs: Blobs;

  constructor(db: Db, blobs: Blobs) {
    super(db);
    this.#blobs = blobs;
  }

  /** `execution` owns the blob, and a row here keeps it beyond that run, for at least `maxAgeMs`. */
  async put(key: string, entry: CacheEntry, execution: string, maxAgeMs: number): Promise<void> {
    const hash = await this.#blobs.putRecord(entry, execution);
    await upsert(this.db, 'cache', ['key'], { key, hash, stored_at: Date.now(), expires_at: Date.now() + maxAgeMs });
  }

  async get(key: string): Promise<(CacheEntry & { storedAt: number }) | undefined> {
    const row = await this.db.selectFrom('cache').selectAll().where('key', '=', key).executeTakeFirst();
    if (!row) return undefined;
    try {
      return { ...(await this.#blobs.getRecord<CacheEntry>(row.hash)), storedAt: row.stored_at };
    } catch (error) {
      // It was pruned between the two reads.
      if (error instanceof ToolwrightError) return undefined;
      throw error;
    }
  }
}
