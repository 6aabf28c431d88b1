/** The rows of the ledger, and the lines that runs report. Only `calls/ledger.ts` changes them. */
import type { Selectable } from 'kysely';
import type { Payload } from '../domain/json.ts';
import type { WriteReport } from '../domain/write-report.ts';
import { Queries, underLocks, upsert, type Tables } from './tables.ts';

export type LedgerRow = Selectable<Tables['ledger']>;
export type LedgerStatus = LedgerRow['status'];
export type Stranding = NonNullable<LedgerRow['stranded']>;
type LedgerChange = Partial<Omit<LedgerRow, 'key' | 'token'>>;

export interface RunWrite {
  callKey: string;
  path: string;
  key: string;
  tool: string;
  args: Payload;
  /** Absent means "as the ledger says". */
  status?: WriteReport['status'];
  /** All who said yes, in order. */
  approvers?: string[];
  edited?: boolean;
  reused?: boolean;
  cost?: number;
  /** Of its program's source. */
  line?: number;
}

export class Ledger extends Queries {
  /** Runs `work` as one transaction, alone among those that name any of the same locks. */
  locked<T>(names: string[], work: (ledger: Ledger) => Promise<T>): Promise<T> {
    return underLocks(this.db, names, (transaction) => work(new Ledger(transaction)));
  }

  /** Inside `locked`, the row then stays as read: `change` takes no named lock, and on Postgres could slip in. */
  get(key: string): Promise<LedgerRow | undefined> {
    const query = this.db.isTransaction
      ? this.db.updateTable('ledger').set({ key }).where('key', '=', key).returningAll()
      : this.db.selectFrom('ledger').selectAll().where('key', '=', key);
    return query.executeTakeFirst();
  }

  /** The write that stands for this call, if it did or may have happened. */
  begunBy(callKey: string): Promise<LedgerRow | undefined> {
    return this.db
      .selectFrom('run_writes')
      .innerJoin('ledger', 'ledger.key', 'run_writes.key')
      .selectAll('ledger')
      .where('call_key', '=', callKey)
      .where('run_writes.status', 'is', null)
      .where('ledger.status', '!=', 'failed')
      .executeTakeFirst();
  }

  async put(row: LedgerRow): Promise<void> {
    await upsert(this.db, 'ledger', ['key'], row);
  }

  /** Compare-and-set: changes the row only if it still has this token and one of these statuses. */
  async change(key: string, token: string, from: LedgerStatus[], to: LedgerChange): Promise<boolean> {
    const { numUpdatedRows } = await this.db
      .updateTable('ledger')
      .set({ ...to, updated_at: Date.now() })
      .where('key', '=', key)
      .where('token', '=', token)
      .where('status', 'in', from)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0;
  }

  /** Marks the writes with no key of their own that were made below `path`. */
  async strandBelow(execution: string, path: string): Promise<void> {
    await this.#unkeyed(execution).where('path', 'like', `${path}/%`).set({ stranded: 'program' }).execute();
  }

  /** Marks those that an earlier workflow run made at `step` or later. */
  async strandFrom(execution: string, epoch: number, step: number): Promise<void> {
    const abandoned = this.#unkeyed(execution).where('step', '>=', step).where('epoch', '<', epoch);
    await abandoned.set({ stranded: 'reset' }).execute();
  }

  /** The oldest of the lineage's writes of this tool that is stranded. */
  firstStranded(root: string, tool: string): Promise<LedgerRow | undefined> {
    const query = this.#standing(root).where('tool', '=', tool).where('stranded', 'in', ['program', 'reset']);
    return query.selectAll().orderBy('step').limit(1).executeTakeFirst();
  }

  async clearStranded(root: string, tool: string, stranded: Stranding): Promise<void> {
    const query = this.db.updateTable('ledger').set({ stranded: null });
    await query.where((is) => is.and({ root, tool, stranded })).execute();
  }

  async hasIdentical(
    root: string,
    tool: string,
    column: `${'args' | 'raw' | 'essence'}_hash`,
    hash: string,
  ): Promise<boolean> {
    const query = this.#standing(root).where('tool', '=', tool).where(column, '=', hash);
    return (await query.select('key').limit(1).executeTakeFirst()) !== undefined;
  }

  async hasUnknown(root: string, tool: string): Promise<boolean> {
    const query = this.#standing(root).where('tool', '=', tool).where('ambiguous', '=', 1);
    return (await query.where('status', '=', 'unknown').select('key').limit(1).executeTakeFirst()) !== undefined;
  }

  /** The lineage's writes of this tool that did or may have happened. */
  standing(root: string, tool: string): Promise<LedgerRow[]> {
    return this.#standing(root).where('tool', '=', tool).selectAll().execute();
  }

  async unapprovedCost(root: string): Promise<number> {
    const { total } = await this.#standing(root)
      .where('unapproved_cost', '>', 0)
      .select(({ fn }) => fn.sum<number | null>('unapproved_cost').as('total'))
      .executeTakeFirstOrThrow();
    return total ?? 0;
  }

  /** Stops the lines that report this key from following the ledger. */
  async freezeReports(key: string, status: WriteReport['status']): Promise<void> {
    await this.db
      .updateTable('run_writes')
      .set({ status })
      .where('key', '=', key)
      .where('status', 'is', null)
      .execute();
  }

  /** Adds a line to the run's report. `keep` leaves one that the call has already. */
  async report(execution: string, line: RunWrite, existing: 'replace' | 'keep' = 'replace'): Promise<void> {
    const { callKey, path, key, tool, args, status, approvers = [], edited, reused } = line;
    const state = {
      key,
      at: Date.now(),
      cost: line.cost ?? null,
      args: JSON.stringify(args),
      status: status ?? null,
      approved_by: approvers.length > 0 ? JSON.stringify(approvers.at(-1)) : null,
      approvers: approvers.length > 1 ? JSON.stringify(approvers) : null,
      edited: Number(edited ?? false),
      reused: Number(reused ?? false),
    };
    await this.db
      .insertInto('run_writes')
      .values({ execution, call_key: callKey, path, tool, line: line.line, ...state })
      .onConflict((conflict) =>
        existing === 'keep' ? conflict.doNothing() : conflict.column('call_key').doUpdateSet(state),
      )
      .execute();
  }

  async lineOf(callKey: string): Promise<{ args: Payload; reused: boolean } | undefined> {
    const query = this.db.selectFrom('run_writes').select(['args', 'reused']).where('call_key', '=', callKey);
    const row = await query.executeTakeFirst();
    return row && { args: JSON.parse(row.args) as Payload, reused: row.reused === 1 };
  }

  /** The run's writes in order, or only those made at or below `path`. */
  async reported(execution: string, path?: string): Promise<(Omit<WriteReport, 'args'> & { args: Payload })[]> {
    const rows = await this.db
      .selectFrom('run_writes as own')
      .leftJoin('ledger', 'ledger.key', 'own.key')
      .selectAll('own')
      .select(['ledger.status as recorded', 'ledger.conflict'])
      .where('own.execution', '=', execution)
      .$if(path !== undefined, (query) =>
        query.where((is) => is.or([is('own.path', '=', path!), is('own.path', 'like', `${path}/%`)])),
      )
      .orderBy('own.id')
      .execute();
    return rows.map((row) => ({
      tool: row.tool,
      args: JSON.parse(row.args) as Payload,
      key: row.key,
      status: row.status ?? (row.recorded === 'done' || row.recorded === 'failed' ? row.recorded : 'unknown'),
      ...(row.approved_by !== null && {
        approvedBy: JSON.parse(row.approved_by) as string,
        approvers: JSON.parse(row.approvers ?? `[${row.approved_by}]`) as string[],
      }),
      ...(row.cost !== null && { cost: row.cost }),
      ...(row.edited === 1 && { edited: true as const }),
      ...(row.reused === 1 && { reused: true as const }),
      ...(row.conflict === 1 && { conflict: true as const }),
    }));
  }

  /** The lineage's writes that did or may have happened. */
  #standing(root: string) {
    return this.db.selectFrom('ledger').where('root', '=', root).where('status', '!=', 'failed');
  }

  /** A read that was charged has a row too, with no token. */
  #unkeyed(execution: string) {
    const query = this.db.updateTable('ledger').where('execution', '=', execution).where('own_key', '=', 0);
    return query.where('token', '!=', '').where('status', '!=', 'failed');
  }
}
