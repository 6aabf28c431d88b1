import { randomUUID } from 'node:crypto';
import type { Payload } from '../domain/json.ts';
import { insertNew, Queries, upsert } from './tables.ts';

export interface ProgramSource {
  path: string;
  /** The made tool that it is. */
  tool?: string;
  version?: number;
  /** The line of the program around it that called that tool. */
  line?: number;
  source: Payload;
}

/** Follows the path of a program whose place another has taken. */
const REPLACED = '~';

/** The code that each run has run. */
export class ProgramSources extends Queries {
  /** After a reset, a model may put another program in the same place. The first stays on record, for its writes. */
  async add(execution: string, { path, tool, version, line, source }: ProgramSource): Promise<void> {
    const row = {
      execution,
      path,
      at: Date.now(),
      tool: tool ?? null,
      version: version ?? null,
      line: line ?? null,
      source: JSON.stringify(source),
    };
    if (await insertNew(this.db, 'programs', row)) return;
    await this.db
      .deleteFrom('program_logs')
      .where((is) => is.and({ execution, path }))
      .execute();
    await this.db
      .updateTable('programs')
      .set({ path: `${path}${REPLACED}${randomUUID()}` })
      .where((is) => is.and({ execution, path }))
      .where('source', '!=', row.source)
      .execute();
    await insertNew(this.db, 'programs', row);
  }

  /** In the order in which they started. */
  async list(execution: string): Promise<(ProgramSource & { at: number })[]> {
    const query = this.db.selectFrom('programs').selectAll().where('execution', '=', execution);
    return (await query.orderBy('at').orderBy('path').execute()).map(({ path, at, tool, version, line, source }) => ({
      path: path.split(REPLACED)[0]!,
      at,
      tool: tool ?? undefined,
      version: version ?? undefined,
      line: line ?? undefined,
      source: JSON.parse(source) as Payload,
    }));
  }

  /** One program after another, in the order in which they started. */
  async logs(execution: string): Promise<string[]> {
    const slices = await this.db
      .selectFrom('program_logs as logs')
      .leftJoin('programs', (join) =>
        join.onRef('programs.execution', '=', 'logs.execution').onRef('programs.path', '=', 'logs.path'),
      )
      .select(['logs.path', 'first', 'lines'])
      .where('logs.execution', '=', execution)
      .orderBy('programs.at')
      .orderBy('logs.path')
      .orderBy('first')
      .execute();
    return [...Map.groupBy(slices, ({ path }) => path).values()].flatMap((own) => {
      const all: string[] = [];
      for (const { first, lines } of own)
        (JSON.parse(lines) as string[]).forEach((line, at) => (all[first + at] = line));
      return all;
    });
  }

  /** `lines` are the program's from the index `fromIndex` on. A replay may give the same ones again, in any slices. */
  async log(execution: string, path: string, lines: readonly string[], fromIndex: number): Promise<void> {
    if (lines.length === 0) return;
    const row = { execution, path, first: fromIndex, lines: JSON.stringify(lines) };
    await upsert(this.db, 'program_logs', ['execution', 'path', 'first'], row);
  }
}
