/** The writes of all runs, as they stand now. */
import { sql } from 'kysely';
import type { JsonObject, Payload } from '../domain/json.ts';
import type { AuditedWrite, AuditFilter, WriteStatus } from '../domain/record.ts';
import { WRITE_STATUSES } from '../domain/write-report.ts';
import {
  allOf,
  newest,
  newestFirst,
  oneOf,
  readPage,
  stretches,
  within,
  type Listing,
  type Place,
  type Window,
} from './pages.ts';
import { Queries, type Db } from './tables.ts';
import { reportOf, selectLines } from './write-lines.ts';

export type WriteQuery = Omit<AuditFilter, 'since' | 'until'> & Window<number>;

export interface StoredWrite {
  place: Place<number>;
  write: Omit<AuditedWrite, 'args'> & { args: Payload };
}

const INDEX: Listing = { table: 'audit_index', at: 'audit_index.at', id: 'audit_index.id', ties: 'desc' };
/** The index holds no more of a name. */
const APPROVER_CHARS = 100;
const RUNS_A_QUERY = 500;

export class Audit extends Queries {
  /** Newest first. */
  page(query: WriteQuery, limit: number): Promise<StoredWrite[]> {
    const { status, approver } = query;
    const matches = ({ write }: StoredWrite): boolean =>
      write.status === (status ?? write.status) && (approver === undefined || !!write.approvers?.includes(approver));
    return readPage(
      {
        places: (after, size) => this.#places({ ...query, after }, size),
        rows: async (places) => (await this.at(places)).filter(matches),
      },
      limit,
      query.after,
    );
  }

  /** In the order of their calls. */
  ofRun(execution: string): Promise<StoredWrite[]> {
    return this.#read(selectWrites(this.db).where('own.execution', '=', execution).orderBy('own.id'));
  }

  /** Of every write of these runs, newest first. */
  async placesIn(executions: string[]): Promise<Place<number>[]> {
    const found: Place<number>[][] = [];
    for (let from = 0; from < executions.length; from += RUNS_A_QUERY) {
      const some = executions.slice(from, from + RUNS_A_QUERY);
      found.push(await this.db.selectFrom('run_writes').select(['at', 'id']).where('execution', 'in', some).execute());
    }
    return found.flat().sort(newestFirst(INDEX));
  }

  /** In the order given, less any that have been pruned. */
  async at(places: Place<number>[]): Promise<StoredWrite[]> {
    const found = await this.#read(
      selectWrites(this.db).where(
        'own.id',
        'in',
        places.map(({ id }) => id),
      ),
    );
    const byId = new Map(found.map(({ place, write }) => [place.id, write]));
    return places.flatMap((place) => (byId.has(place.id) ? [{ place, write: byId.get(place.id)! }] : []));
  }

  async #places(query: WriteQuery, size: number): Promise<Place<number>[]> {
    const { scope, tool, status, startedBy, approver = '', runId } = query;
    const columns = {
      'audit_index.approver': [Array.from(JSON.stringify(approver)).slice(0, APPROVER_CHARS).join('')],
      'audit_index.scope': oneOf(scope),
      'audit_index.tool': oneOf(tool),
      'audit_index.started_by': oneOf(JSON.stringify(startedBy)),
      'audit_index.state': statesOf(status),
    };
    if (runId === undefined) return newest(this.db, INDEX, stretches(columns), query, size);

    const conditions = Object.entries(columns).flatMap(([column, values]) =>
      values ? [values.length === 0 ? sql`1 = 0` : sql`${sql.ref(column)} in (${sql.join(values)})`] : [],
    );
    // SQLite keeps to the order of a cross join, and so reads only this run's writes.
    return this.db
      .selectFrom('runs')
      .crossJoin('run_writes')
      .crossJoin('audit_index')
      .select(['audit_index.at', 'audit_index.id'])
      .where('runs.run_id', '=', runId)
      .whereRef('run_writes.execution', '=', 'runs.execution')
      .whereRef('audit_index.id', '=', 'run_writes.id')
      .where(allOf([...conditions, ...within(INDEX, query)]))
      .orderBy('audit_index.at', 'desc')
      .orderBy('audit_index.id', 'desc')
      .limit(size)
      .execute();
  }

  async #read(query: ReturnType<typeof selectWrites>): Promise<StoredWrite[]> {
    return (await query.execute()).map((row) => {
      const at = row.at ?? row.started_at;
      const write: StoredWrite['write'] = {
        at: new Date(at).toISOString(),
        runId: row.run_id,
        scope: row.scope,
        context: JSON.parse(row.context) as JsonObject,
        ...(row.started_by !== null && { startedBy: JSON.parse(row.started_by) as string }),
        ...reportOf(row),
        path: row.path,
        ...(row.line !== null && { line: row.line }),
      };
      return { place: { at, id: row.id }, write };
    });
  }
}

function selectWrites(db: Db) {
  return selectLines(db)
    .innerJoin('runs', 'runs.execution', 'own.execution')
    .select(['runs.run_id', 'runs.scope', 'runs.context', 'runs.started_by', 'runs.started_at']);
}

/** The index does not know the time, which turns a write that is pending or being sent into an unknown one. */
function statesOf(status: WriteStatus | undefined): WriteStatus[] {
  return status === 'unknown' ? ['unknown', 'pending', 'sending'] : (oneOf(status) ?? [...WRITE_STATUSES]);
}
