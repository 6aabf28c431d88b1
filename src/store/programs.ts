import type { Payload } from '../domain/json.ts';
import { Queries, upsert } from './tables.ts';

export interface ProgramSource {
  path: string;
  /** The made tool that it is. */
  tool?: string;
  source: Payload;
}

/** The code that each run has run. */
export class ProgramSources extends Queries {
  /** After a reset, a model may put another program in the same place. */
  add(execution: string, { path, tool, source }: ProgramSource): Promise<void> {
    const row = { execution, path, at: Date.now(), tool: tool ?? null, source: JSON.stringify(source) };
    return upsert(this.db, 'programs', ['execution', 'path'], row);
  }

  /** `lines` are the program's from the index `fromIndex` on. A replay may give the same ones again, in any slices. */
  async log(execution: string, path: string, lines: readonly string[], fromIndex: number): Promise<void> {
    if (lines.length === 0) return;
    const row = { execution, path, first: fromIndex, lines: JSON.stringify(lines) };
    await upsert(this.db, 'program_logs', ['execution', 'path', 'first'], row);
  }
}
