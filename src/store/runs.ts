import type { Selectable } from 'kysely';
import type { JsonObject, JsonSchema } from '../domain/json.ts';
import type { RunKind, RunResult, RunStatus, RunSummary, Scopes } from '../domain/run.ts';
import { inScopes, type Db, type Tables } from './tables.ts';

/** What a run was started with, and keeps to. */
export interface RunSettings {
  /** The only tools that it may use. Default: all. */
  tools?: string[];
  instructions?: string;
  output?: JsonSchema;
}

export interface RunRecord {
  execution: string;
  runId: string;
  scope: string;
  kind: RunKind;
  title: string;
  context: JsonObject;
  settings: RunSettings;
  startedAt: number;
}

export interface StoredRun extends RunRecord {
  status: RunStatus;
  finishedAt?: number;
  /** The blob of its `RunResult`. */
  result?: string;
  transcript?: string;
}

export interface RunFilter {
  scope?: Scopes;
  status?: RunStatus;
  /** Default: 50. */
  limit?: number;
}

export class Runs {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  async open(run: RunRecord): Promise<void> {
    const { execution, scope, kind } = run;
    await this.#db
      .insertInto('runs')
      .values({
        execution,
        scope,
        kind,
        run_id: run.runId,
        // As JSON, like all text from outside, because Postgres text cannot hold a NUL.
        title: JSON.stringify(run.title),
        context: JSON.stringify(run.context),
        settings: JSON.stringify(run.settings),
        status: 'running',
        started_at: run.startedAt,
      })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  async close(
    execution: string,
    end: { status: RunResult['status']; result: string; transcript?: string },
  ): Promise<void> {
    await this.#db
      .updateTable('runs')
      .set({ ...end, finished_at: Date.now() })
      .where('execution', '=', execution)
      .execute();
  }

  /** A reset in Temporal brings a finished run back to life. */
  async reopen(execution: string): Promise<void> {
    await this.#db
      .updateTable('runs')
      .set({ status: 'running', result: null, finished_at: null })
      .where('execution', '=', execution)
      .execute();
  }

  /** Whether its record of writes is gone, so that it must never be worked on again. */
  async wasPruned(execution: string): Promise<boolean> {
    const query = this.#db.selectFrom('pruned').select('execution').where('execution', '=', execution);
    return (await query.executeTakeFirst()) !== undefined;
  }

  async byExecution(execution: string): Promise<StoredRun | undefined> {
    const row = await this.#select().where('execution', '=', execution).executeTakeFirst();
    return row && toRun(row);
  }

  /** The latest, because another Temporal client may use an id again. */
  async byId(runId: string): Promise<StoredRun | undefined> {
    const row = await this.#select().where('run_id', '=', runId).limit(1).executeTakeFirst();
    return row && toRun(row);
  }

  /** Newest first. */
  async list({ scope, status, limit = 50 }: RunFilter): Promise<StoredRun[]> {
    let query = this.#select().limit(limit);
    if (scope !== undefined) query = query.where(inScopes(scope));
    if (status !== undefined) query = query.where('status', '=', status === 'waiting' ? 'running' : status);
    if (status === 'waiting' || status === 'running') {
      const asking = this.#db.selectFrom('approvals').select('execution').where('settlement', 'is', null);
      query = query.where('execution', status === 'waiting' ? 'in' : 'not in', asking);
    }
    return (await query.execute()).map(toRun);
  }

  #select() {
    return this.#db
      .selectFrom('runs')
      .selectAll()
      .select((query) =>
        query
          .selectFrom('approvals')
          .select(query.fn.countAll<number>().as('count'))
          .whereRef('approvals.execution', '=', 'runs.execution')
          .where('settlement', 'is', null)
          .as('questions'),
      )
      .orderBy('started_at', 'desc')
      .orderBy('execution');
  }
}

export function summaryOf({
  runId,
  kind,
  title,
  scope,
  context,
  status,
  startedAt,
  finishedAt,
}: StoredRun): RunSummary {
  const finished = finishedAt === undefined ? {} : { finishedAt: new Date(finishedAt).toISOString() };
  return { runId, kind, title, scope, context, status, startedAt: new Date(startedAt).toISOString(), ...finished };
}

function toRun(row: Selectable<Tables['runs']> & { questions: number | null }): StoredRun {
  return {
    execution: row.execution,
    runId: row.run_id,
    scope: row.scope,
    kind: row.kind as RunKind,
    title: JSON.parse(row.title) as string,
    context: JSON.parse(row.context) as JsonObject,
    settings: JSON.parse(row.settings) as RunSettings,
    status: row.status === 'running' && row.questions ? 'waiting' : (row.status as RunStatus),
    startedAt: row.started_at,
    finishedAt: row.finished_at ?? undefined,
    result: row.result ?? undefined,
    transcript: row.transcript ?? undefined,
  };
}
