import type { RunFile } from '../domain/run.ts';
import type { Db } from './tables.ts';

interface StoredFile extends RunFile {
  hash: string;
  /** By the run, as opposed to attached to it. */
  written: boolean;
}

export class Files {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  async put(execution: string, { path, hash, bytes, written }: StoredFile): Promise<void> {
    const content = { hash, bytes, written: Number(written) };
    await this.#db
      .insertInto('files')
      .values({ execution, path, ...content })
      .onConflict((conflict) => conflict.columns(['execution', 'path']).doUpdateSet(content))
      .execute();
  }

  async list(execution: string): Promise<StoredFile[]> {
    const rows = await this.#db.selectFrom('files').selectAll().where('execution', '=', execution).execute();
    return rows
      .map(({ path, hash, bytes, written }) => ({ path, hash, bytes, written: written === 1 }))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  }
}
