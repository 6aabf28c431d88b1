// A store with a long history. The rows go straight into the tables, and the store's triggers index them.
import { hash } from 'node:crypto';
import { sql, type Insertable } from 'kysely';
import { connect, type StoreLocation } from '../src/store/connect.ts';
import { searchableRun } from '../src/store/search.ts';
import type { Db, Tables } from '../src/store/tables.ts';

const BATCH = 500;
/** However long the history, this many of its oldest runs have the rare values, and this many others are unfinished. */
export const RARE = 5;
const UNFINISHED = 120;
const NOW = Date.UTC(2026, 5, 1);
const GAP_MS = 60_000;

const digest = (text: string): string => hash('md5', text);
export const runIdOf = (n: number): string => `run-${digest(`id ${n}`).slice(0, 12)}`;
export const startOf = (n: number, size: number): Date => new Date(NOW - (size - n) * GAP_MS);

/** Each aspect of a run is drawn apart from the others. */
function pick<const T>(n: number, aspect: string, choices: T[]): T {
  return choices[Number.parseInt(digest(`${aspect} ${n}`).slice(0, 6), 16) % choices.length]!;
}

export async function fill(location: StoreLocation, size: number): Promise<void> {
  const { db } = await connect(location);
  // Only this connection hurries. The pages are read through another, with the usual settings.
  if (!location.databaseUrl)
    for (const pragma of ['synchronous = off', 'cache_size = -500000', 'wal_autocheckpoint = 100000'])
      await sql.raw(`pragma ${pragma}`).execute(db);
  for (let from = 0; from < size; from += BATCH) {
    const rows = Array.from({ length: BATCH }, (_, at) => rowsOf(from + at, size));
    await db.transaction().execute(async (transaction) => {
      for (const table of ['runs', 'ledger', 'run_writes', 'approvals'] as const)
        await insert(
          transaction,
          table,
          rows.flatMap((each) => each[table] as object[]),
        );
    });
  }
  // As autovacuum would have by then. Otherwise it would start in the middle of the timing.
  if (location.databaseUrl) await sql`vacuum analyze`.execute(db);
  await db.destroy();
}

async function insert(db: Db, table: keyof Tables, rows: object[]): Promise<void> {
  if (rows.length > 0) await db.insertInto(table).values(rows).execute();
}

type Rows = { [Name in 'runs' | 'ledger' | 'run_writes' | 'approvals']: Insertable<Tables[Name]>[] };

/** One run and its two writes. */
function rowsOf(n: number, size: number): Rows {
  const isRare = n < RARE;
  const isOpen = !isRare && n < RARE + UNFINISHED;
  const execution = digest(`execution ${n}`);
  const at = startOf(n, size).getTime();
  const status = isRare ? 'cancelled' : isOpen ? 'running' : pick(n, 'status', ['completed', 'completed', 'failed']);
  const starter = isRare ? 'intern' : pick(n, 'starter', ['dana', 'omar', 'shop']);
  // The shop never refunds, though both are common.
  const job = isRare ? 'chargeback' : starter === 'shop' ? 'pay' : pick(n, 'job', ['pay', 'refund']);
  const error = { code: 'tool_failed', message: 'The card was declined.' };
  const described = {
    run_id: runIdOf(n),
    title: JSON.stringify(`${job} invoice ${isRare ? 'CB' : 'INV'}${100_000 + n} of the Zürich office`),
    context: JSON.stringify({ user: `u${n % 500}` }),
    started_by: JSON.stringify(starter),
    error: status === 'failed' ? JSON.stringify(error) : null,
  };
  const writes = [0, 1].map((call) => ({
    key: digest(`write ${n} ${call}`),
    execution,
    path: `0/${call + 1}`,
    tool: call === 0 ? job : 'notify',
  }));
  const question = { id: execution, execution, kind: 'call', tool: job, args: '{"value":{}}', hint: '""' } as const;
  const flags = {
    own_key: 0,
    ambiguous: 0,
    conflict: 0,
    accepted: 0,
    completed: 0,
    unapproved_cost: 0,
    epoch: 0,
    step: 0,
  };
  return {
    runs: [
      {
        ...described,
        words: searchableRun(described),
        execution,
        root: execution,
        scope: isRare ? 'tiny' : pick(n, 'scope', ['north', 'south']),
        kind: isRare ? 'undo' : pick(n, 'kind', ['agent', 'program']),
        status,
        started_at: at,
        finished_at: isOpen ? null : at + 1000,
        settings: '{}',
        version: 2,
        notifies: 0,
      },
    ],
    ledger: writes.map((write) => ({
      ...write,
      ...flags,
      root: execution,
      args_hash: write.key,
      token: 't',
      deadline: 0,
      updated_at: at,
      status: isRare ? 'unknown' : status === 'failed' ? 'failed' : 'done',
    })),
    run_writes: writes.map((write, call) => ({
      ...write,
      call_key: write.key,
      args: JSON.stringify({ value: { invoice: n, amount: 120 } }),
      approved_by: call > 0 ? null : JSON.stringify(isRare ? 'board' : pick(n, 'approver', ['lee', 'kim'])),
      edited: 0,
      reused: 0,
      at: at + call,
      cost: 120,
      line: call + 1,
    })),
    approvals: isOpen && n % 2 === 0 ? [{ ...question, requested_at: at, expires_at: at, search: '', refused: 0 }] : [],
  };
}
