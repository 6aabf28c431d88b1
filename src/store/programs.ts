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
}
