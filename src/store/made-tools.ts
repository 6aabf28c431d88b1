import { sql, type Selectable } from 'kysely';
import type { Failure } from '../domain/errors.ts';
import type { JsonObject } from '../domain/json.ts';
import type { Pins, Retest, ToolRecord, ToolState, ToolUsage } from '../domain/made-tool.ts';
import type { Scopes } from '../domain/run.ts';
import { digest } from './hash.ts';
import { inScopes, Queries, underLocks, type Db, type Tables } from './tables.ts';

export interface VersionId {
  scope: string;
  name: string;
  version: number;
}

export interface StoredVersion extends VersionId {
  record: ToolRecord;
  state: ToolState;
  createdAt: number;
  usage: ToolUsage;
  /** What `usage.lastFailure` failed on, so that a repair can be tried on it. */
  failedInput?: JsonObject;
  /** Whose input that was. */
  failedFor?: string;
}

/** From `at`, new runs got this version. `state` is that version's, as it is now. */
export interface Head {
  name: string;
  version: number;
  at: number;
  state: ToolState;
}

export interface Fault {
  failure: Failure;
  input?: JsonObject;
  caller?: string;
}

/** Versions are only ever added, and a version's record never changes. Its state and its counts do. */
export class MadeTools extends Queries {
  /**
   * Adds the next version and makes it current. The same `key` again gives the same version and changes nothing.
   * With `expected`, it gives `undefined` unless that is still the current version, or 0 and there is none.
   */
  add(scope: string, record: ToolRecord, key: string, expected?: number): Promise<number | undefined> {
    const { name } = record.manifest;
    return this.#change(scope, name, async (transaction) => {
      const known = await transaction
        .selectFrom('made_tools')
        .select(['version', 'key'])
        .where((is) => is.and({ scope, name }))
        .execute();
      const added = known.find((row) => row.key === key);
      if (added) return added.version;
      const head = (await new MadeTools(transaction).heads(scope, name)).at(-1);
      if (expected !== undefined && expected !== (head?.version ?? 0)) return undefined;
      const id = { scope, name, version: known.length + 1 };
      const at = Date.now();
      const fresh = { state: 'active', calls: 0, failures: 0, streak: 0 } as const;
      await transaction
        .insertInto('made_tools')
        .values({ ...id, ...fresh, key, record: JSON.stringify(record), created_at: at })
        .execute();
      await moveHead(transaction, id, at);
      return id.version;
    });
  }

  /** Makes a version current, and usable whatever its state was. */
  restore(id: VersionId): Promise<void> {
    return this.#change(id.scope, id.name, async (transaction) => {
      await update(transaction, id).set({ state: 'active', streak: 0 }).execute();
      await moveHead(transaction, id, Date.now());
    });
  }

  /** Every version, so that runs in flight stop using it too. */
  retire(scope: string, name: string): Promise<void> {
    return this.#change(scope, name, async (transaction) => {
      await update(transaction, { scope, name }).set({ state: 'retired' }).execute();
    });
  }

  /** Oldest first. */
  heads(scope: string, name?: string): Promise<Head[]> {
    return this.db
      .selectFrom('made_tool_heads as head')
      .innerJoin('made_tools as tool', (join) =>
        join
          .onRef('tool.scope', '=', 'head.scope')
          .onRef('tool.name', '=', 'head.name')
          .onRef('tool.version', '=', 'head.version'),
      )
      .select(['head.name', 'head.version', 'at', 'state'])
      .where('head.scope', '=', scope)
      .$if(name !== undefined, (query) => query.where('head.name', '=', name!))
      .orderBy('id')
      .execute();
  }

  /** Oldest first. */
  async versions(which: { scope: string; name: string; version?: number }): Promise<StoredVersion[]> {
    const query = this.db.selectFrom('made_tools').selectAll().orderBy('version');
    return (await query.where((is) => is.and(which)).execute()).map(toVersion);
  }

  /** The current version of each tool, whatever its state, by scope and name. */
  async allCurrent(scopes?: Scopes): Promise<StoredVersion[]> {
    const latest = this.db
      .selectFrom('made_tool_heads')
      .select((is) => is.fn.max('id').as('id'))
      .groupBy(['scope', 'name']);
    const heads = this.db.selectFrom('made_tool_heads').select(['scope', 'name', 'version']).where('id', 'in', latest);
    const rows = await this.db
      .selectFrom('made_tools')
      .selectAll()
      .where((is) => is(is.refTuple('scope', 'name', 'version'), 'in', heads.$asTuple('scope', 'name', 'version')))
      .$if(scopes !== undefined, (query) => query.where(inScopes(scopes!)))
      .orderBy('scope')
      .orderBy('name')
      .execute();
    return rows.map(toVersion);
  }

  async current(scope: string, name: string): Promise<StoredVersion | undefined> {
    const head = (await this.heads(scope, name)).at(-1);
    return head && (await this.versions({ scope, name, version: head.version }))[0];
  }

  /** What this version has been tested with since it was registered. */
  async retests(id: VersionId): Promise<Retest[]> {
    const query = this.db.selectFrom('made_tool_retests').selectAll().orderBy('key');
    return (await query.where((is) => is.and(id)).execute()).map(toRetest);
  }

  /** Only an open verdict is ever replaced. Gives the one that stands. */
  async addRetest(id: VersionId, { calls, held, onlyFor }: Retest): Promise<Retest> {
    const place = { ...id, key: digest(calls) };
    const verdict = { held: held ?? null, only_for: onlyFor ?? null };
    await this.db
      .insertInto('made_tool_retests')
      .values({ ...place, ...verdict, calls: JSON.stringify(calls) })
      .onConflict((conflict) =>
        conflict
          .columns(['scope', 'name', 'version', 'key'])
          .doUpdateSet(verdict)
          .where('made_tool_retests.only_for', 'is not', null),
      )
      .execute();
    const query = this.db.selectFrom('made_tool_retests').selectAll();
    return toRetest(await query.where((is) => is.and(place)).executeTakeFirstOrThrow());
  }

  /** A call that was not the tool's fault. Only a success ends a streak of faults. */
  async countCall(id: VersionId, succeeded: boolean): Promise<void> {
    await update(this.db, id)
      .set((is) => ({ calls: is('calls', '+', 1), last_used_at: Date.now(), ...(succeeded && { streak: 0 }) }))
      .execute();
  }

  /** Quarantines the version when this is its `limit`th fault in a row. */
  async countFault(id: VersionId, fault: Fault, limit: number): Promise<void> {
    await update(this.db, id)
      .set((is) => ({
        calls: is('calls', '+', 1),
        failures: is('failures', '+', 1),
        streak: is('streak', '+', 1),
        last_used_at: Date.now(),
        last_failure: JSON.stringify(fault),
        state: sql`case when state = 'active' and streak >= ${limit - 1} then 'quarantined' else state end`,
      }))
      .execute();
  }

  #change<T>(scope: string, name: string, change: (transaction: Db) => Promise<T>): Promise<T> {
    return underLocks(this.db, [`made:${scope}:${name}`], change);
  }
}

function update(db: Db, which: Partial<VersionId>) {
  return db.updateTable('made_tools').where((is) => is.and(which));
}

async function moveHead(db: Db, id: VersionId, at: number): Promise<void> {
  await db
    .insertInto('made_tool_heads')
    .values({ ...id, at })
    .execute();
}

function toRetest({ calls, held, only_for }: Selectable<Tables['made_tool_retests']>): Retest {
  return { calls: JSON.parse(calls) as Pins, held: held ?? undefined, onlyFor: only_for ?? undefined };
}

function toVersion(row: Selectable<Tables['made_tools']>): StoredVersion {
  const { scope, name, version, state, calls, failures } = row;
  const fault = row.last_failure === null ? undefined : (JSON.parse(row.last_failure) as Fault);
  const lastUsedAt = row.last_used_at === null ? undefined : new Date(row.last_used_at).toISOString();
  return {
    scope,
    name,
    version,
    record: JSON.parse(row.record) as ToolRecord,
    state,
    createdAt: row.created_at,
    usage: { calls, failures, lastUsedAt, lastFailure: fault?.failure },
    failedInput: fault?.input,
    failedFor: fault?.caller,
  };
}
