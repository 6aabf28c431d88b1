import type { RunFile } from '../domain/run.ts';
import { Queries, upsert } from './tables.ts';

interface StoredFile extends RunFile {
  hash: string;
  /** By the run, as opposed to attached to it. */
  written: boolean;
}

export class Files extends Queries {
  async put(execution: string, { path, hash, bytes, written }: StoredFile): Promise<void> {
    await upsert(this.db, 'files', ['execution', 'path'], { execution, path, hash, bytes, written: Number(written) });
  }

  async discardWritten(execution: string): Promise<void> {
    await this.db.deleteFrom('files').where('execution', '=', execution).where('written', '=', 1).execute();
  }

  async list(execution: string): Promise<StoredFile[]> {
    const rows = await this.db.selectFrom('files').selectAll().where('execution', '=', execution).execute();
    return rows
      .map(({ path, hash, bytes, written }) => ({ path, hash, bytes, written: written === 1 }))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  }
}
