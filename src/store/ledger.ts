/** The rows of the ledger. Its rules are in `runtime/call/claim.ts`. */
import type { Selectable, Updateable } from 'kysely';
import type { Payload } from '../domain/json.ts';
import type { WriteReport } from '../domain/run.ts';
import { lock, type Db, type Tables } from './tables.ts';

/** `retrying` is an open outcome that an idempotent tool is about to try again. */
export type LedgerStatus = 'started' | 'retrying' | 'done' | 'failed' | 'unknown';
export type LedgerRow = Omit<Selectable<Tables['ledger']>, 'status'> & { status: LedgerStatus };
export type LedgerChange = Pick<Updateable<Tables['ledger']>, 'ambiguous' | 'result' | 'conflict' | 'deadline'> & {
  status: LedgerStatus;
};

export interface RunWrite {
  callKey: string;
  path: string;
  key: string;
  tool: string;
  args: Payload;
  /** Absent means "as the ledger says". */
  status?: WriteReport['status'];
  approvedBy?: string;
  reused?: boolean;
}

type Place = Pick<RunWrite, 'path' | 'tool'>;

export class Ledger {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  /** Runs `work` as one transaction, alone among those that name any of the same locks. */
  locked<T>(names: string[], work: (ledger: Ledger) => Promise<T>): Promise<T> {
    return this.#db.transaction().execute(async (transaction) => {
      for (const name of names) await lock(transaction, name);
      return work(new Ledger(transaction));
    });
  }

  /** Inside `locked`, the row then stays as read: `change` takes no named lock, and on Postgres could slip in. */
  async get(key: string): Promise<LedgerRow | undefined> {
    const query = this.#db.isTransaction
      ? this.#db.updateTable('ledger').set({ key }).where('key', '=', key).returningAll()
      : this.#db.selectFrom('ledger').selectAll().where('key', '=', key);
    return (await query.executeTakeFirst()) as LedgerRow | undefined;
  }

  async put(row: LedgerRow): Promise<void> {
    await this.#db
      .insertInto('ledger')
      .values(row)
      .onConflict((conflict) => conflict.column('key').doUpdateSet(row))
      .execute();
  }

  /** Compare-and-set: changes the row only if it still has this token and one of these statuses. */
  async change(key: string, token: string, from: LedgerStatus[], to: LedgerChange): Promise<boolean> {
    const { numUpdatedRows } = await this.#db
      .updateTable('ledger')
      .set({ ...to, updated_at: Date.now() })
      .where('key', '=', key)
      .where('token', '=', token)
      .where('status', 'in', from)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0;
  }

  /** Counts a read's cost against its run. */
  charge(key: string, execution: string, call: Place, cost: number): Promise<void> {
    return this.put({ ...blankRow(key, execution, call), status: 'done', unapproved_cost: cost });
  }

  /** Records that a write will not be made. */
  shut(
    key: string,
    execution: string,
    call: Place,
    as: { callKey: string; argsHash: string; token: string },
  ): Promise<void> {
    const { callKey, argsHash, token } = as;
    return this.put({
      ...blankRow(key, execution, call),
      args_hash: argsHash,
      own_key: Number(key !== callKey),
      token,
    });
  }

  /** Stops the lines that report this key from following the ledger. */
  async freezeReports(key: string, status: WriteReport['status']): Promise<void> {
    await this.#db
      .updateTable('run_writes')
      .set({ status })
      .where('key', '=', key)
      .where('status', 'is', null)
      .execute();
  }

  async hasIdentical(execution: string, tool: string, argsHash: string): Promise<boolean> {
    const query = this.#standing(execution).where('tool', '=', tool).where('args_hash', '=', argsHash);
    return (await query.select('key').limit(1).executeTakeFirst()) !== undefined;
  }

  async hasUnknown(execution: string, tool: string): Promise<boolean> {
    const query = this.#standing(execution).where('tool', '=', tool).where('ambiguous', '=', 1);
    return (await query.where('status', '=', 'unknown').select('key').limit(1).executeTakeFirst()) !== undefined;
  }

  async unapprovedCost(execution: string): Promise<number> {
    const { total } = await this.#standing(execution)
      .where('unapproved_cost', '>', 0)
      .select(({ fn }) => fn.sum<number | null>('unapproved_cost').as('total'))
      .executeTakeFirstOrThrow();
    return total ?? 0;
  }

  /** Adds or replaces a line of the run's report. */
  async report(
    execution: string,
    { callKey, path, key, tool, args, status, approvedBy, reused }: RunWrite,
  ): Promise<void> {
    const state = {
      status: status ?? null,
      approved_by: approvedBy === undefined ? null : JSON.stringify(approvedBy),
      reused: Number(reused ?? false),
    };
    await this.#db
      .insertInto('run_writes')
      .values({ execution, call_key: callKey, path, key, tool, args: JSON.stringify(args), ...state })
      .onConflict((conflict) => conflict.column('call_key').doUpdateSet(state))
      .execute();
  }

  /** The run's writes in order, or only those made at or below `path`. */
  async reported(execution: string, path?: string): Promise<(Omit<WriteReport, 'args'> & { args: Payload })[]> {
    const rows = await this.#db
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
      status: (row.status ??
        (row.recorded === 'done' || row.recorded === 'failed' ? row.recorded : 'unknown')) as WriteReport['status'],
      ...(row.approved_by !== null && { approvedBy: JSON.parse(row.approved_by) as string }),
      ...(row.reused === 1 && { reused: true as const }),
      ...(row.conflict === 1 && { conflict: true as const }),
    }));
  }

  /** The run's writes that did or may have happened. */
  #standing(execution: string) {
    return this.#db.selectFrom('ledger').where('execution', '=', execution).where('status', '!=', 'failed');
  }
}

function blankRow(key: string, execution: string, { path, tool }: Place): LedgerRow {
  const flags = { own_key: 0, ambiguous: 0, conflict: 0, deadline: 0, unapproved_cost: 0 };
  const blanks = { args_hash: '', token: '', strategy: null, result: null };
  return { key, execution, path, tool, status: 'failed', ...flags, ...blanks, updated_at: Date.now() };
}
