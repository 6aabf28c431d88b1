/**
 * Two indexes that are tables, `run_words` and `audit_index`. Triggers keep them, so that they change in the same
 * statement as what they index, whoever changes that.
 */
import { sql } from 'kysely';
import type { EventBody } from '../../domain/events.ts';
import { searchableRun, shortError } from '../search.ts';
import type { Db } from '../tables.ts';
import { countDiscardedReplies, tokensOf } from '../tokens.ts';
import type { Dialect, Migration } from './migration.ts';

const BATCH = 200;

export const record: Migration = ({ engine }) => [
  `alter table programs add column line integer`,
  `alter table programs add column version integer`,
  `create table program_logs (
    execution text not null, path text not null, first integer not null, lines text not null,
    primary key (execution, path, first))`,

  `create table tokens (
    execution text not null, key text not null, at double precision not null, model text not null,
    input bigint not null, output bigint not null, primary key (execution, key))`,
  `create index tokens_by_time on tokens (at)`,

  `alter table runs add column error text`,
  `alter table runs add column words text not null default ''`,
  `create table run_words (
    word text ${engine === 'postgres' ? 'collate "C"' : ''} not null, started_at double precision not null,
    execution text not null, scope text not null, primary key (word, started_at, execution))
    ${engine === 'sqlite' ? 'without rowid' : ''}`,
  ...runWords(engine),
  describeRuns,
  `create index run_words_by_scope on run_words (scope, word, started_at, execution)`,
  ...indexes('runs', ['scope', 'started_by'], (columns) => [...columns, 'status', 'kind', 'started_at', 'execution']),

  `update run_writes set at = coalesce((select updated_at from ledger
    where ledger.key = run_writes.key and ledger.execution = run_writes.execution), at) where status is null`,
  `create table audit_index (
    id bigint not null, approver text not null, scope text not null, tool text not null, started_by text,
    state text not null, at double precision not null, primary key (id, approver))`,
  ...auditIndex(engine),
  ...indexes('audit_index', ['scope', 'tool', 'started_by'], (columns) => [
    'approver',
    ...columns,
    'state',
    'at',
    'id',
  ]),
];

/** One for each choice of the `filters`, so that no page steps over rows that it does not list. */
function indexes(table: string, filters: string[], columnsFor: (chosen: string[]) => string[]): string[] {
  const choices = filters.reduce<string[][]>((all, name) => all.flatMap((some) => [some, [...some, name]]), [[]]);
  return choices.map(
    (chosen) => `create index ${[table, 'pages', ...chosen].join('_')} on ${table} (${columnsFor(chosen).join(', ')})
      ${chosen.includes('started_by') ? 'where started_by is not null' : ''}`,
  );
}

type Engine = Dialect['engine'];

function trigger(engine: Engine, name: string, event: string, statements: string[]): string[] {
  const body = `begin ${statements.join('; ')}; end`;
  if (engine === 'sqlite') return [`create trigger ${name} after ${event} ${body}`];
  return [
    // Postgres keeps a function's plans, and one made for a table that was small would go on reading all of it.
    `create function ${name}() returns trigger language plpgsql set enable_seqscan = off
      as $$ begin ${statements.join('; ')}; return null; end $$`,
    `create trigger ${name} after ${event} for each row execute function ${name}()`,
  ];
}

function runWords(engine: Engine): string[] {
  const words = (row: string): string =>
    engine === 'sqlite'
      ? `json_each('["' || replace(${row}.words, ' ', '","') || '"]')`
      : `unnest(string_to_array(${row}.words, ' ')) as value`;
  const add = `insert into run_words (word, started_at, execution, scope)
    select distinct value, new.started_at, new.execution, new.scope from ${words('new')} where value != ''`;
  const among =
    engine === 'sqlite' ? `in (select value from ${words('old')})` : `= any (string_to_array(old.words, ' '))`;
  const remove = `delete from run_words where word ${among} and started_at = old.started_at and execution = old.execution`;
  return [
    ...trigger(engine, 'run_words_add', 'insert on runs', [add]),
    ...trigger(engine, 'run_words_change', 'update of words on runs', [remove, add]),
    ...trigger(engine, 'run_words_remove', 'delete on runs', [remove]),
  ];
}

function auditIndex(engine: Engine): string[] {
  const stateOf = (status: string): string =>
    `case when ${status} in ('started', 'retrying') then 'sending' else ${status} end`;
  const rowsOf = (own: string, from: string): string => {
    // Names stay JSON, because Postgres cannot decode one that has a NUL.
    const list = `coalesce('["",' || substr(${own}.approvers, 2), '["",' || ${own}.approved_by || ']', '[""]')`;
    const [names, name] =
      engine === 'sqlite'
        ? [`json_each(${list}) as names`, `${list} -> names.key`]
        : [`regexp_matches(${list}, $re$"(?:[^"\\\\]|\\\\.)*"$re$, 'g') as names (matched)`, 'matched[1]'];
    const recorded = `(select ${stateOf('ledger.status')} from ledger where ledger.key = ${own}.key)`;
    return `insert into audit_index (id, approver, scope, tool, started_by, state, at)
      select distinct ${own}.id, substr(${name}, 1, 100), runs.scope, ${own}.tool, runs.started_by,
        coalesce(${own}.status, ${recorded}, 'unknown'), coalesce(${own}.at, runs.started_at)
      from ${from}, ${names} where runs.execution = ${own}.execution`;
  };
  // Without the lock, a change of the ledger could miss this line while this line misses that change.
  const hold = engine === 'sqlite' ? [] : [`perform from ledger where key = new.key and new.status is null for share`];
  const add = rowsOf('new', 'runs');
  const remove = `delete from audit_index where id = old.id`;
  const follow = `update audit_index set state = ${stateOf('new.status')} where state != ${stateOf('new.status')}
    and id in (select id from run_writes where key = new.key and status is null)`;
  const changed = 'update of key, status, at, approved_by, approvers on run_writes';
  return [
    rowsOf('run_writes', 'run_writes, runs'),
    ...trigger(engine, 'audit_index_add', 'insert on run_writes', [...hold, add]),
    ...trigger(engine, 'audit_index_change', changed, [...hold, remove, add]),
    ...trigger(engine, 'audit_index_remove', 'delete on run_writes', [remove]),
    ...trigger(engine, 'audit_index_begin', 'insert on ledger', [follow]),
    ...trigger(engine, 'audit_index_follow', 'update of status on ledger', [follow]),
  ];
}

/** Takes each run's error and tokens from its timeline. */
async function describeRuns(db: Db): Promise<void> {
  for (let last = ''; ;) {
    const runs = await db
      .selectFrom('runs')
      .select(['execution', 'run_id', 'title', 'context', 'started_by', 'result'])
      .where('execution', '>', last)
      .orderBy('execution')
      .limit(BATCH)
      .execute();
    if (runs.length === 0) return;
    last = runs.at(-1)!.execution;

    const marks = ['"type":"run.finished"', '"type":"model.replied"', '"tool":"model"', '"attempt":{'];
    const rows = await db
      .selectFrom('events')
      .selectAll()
      .where(
        'execution',
        'in',
        runs.map(({ execution }) => execution),
      )
      .where((is) => is.or(marks.map((mark) => is('body', 'like', `%${mark}%`))))
      .orderBy('id')
      .execute();
    const errors = new Map<string, string | null>();
    const tokens = [];
    const troubled = new Set<string>();
    for (const { execution, key, at, body } of rows) {
      const event = JSON.parse(body) as EventBody;
      if (event.type === 'run.finished') errors.set(execution, shortError(event));
      else if (event.type === 'model.replied') tokens.push({ execution, key, at, ...tokensOf(event) });
      else troubled.add(execution);
    }
    for (let from = 0; from < tokens.length; from += BATCH) {
      await db
        .insertInto('tokens')
        .values(tokens.slice(from, from + BATCH))
        .execute();
    }
    for (const { execution, result } of runs) {
      if (result !== null && troubled.has(execution)) await countDiscardedReplies(db, execution, result);
    }

    const described = runs.map((run) => {
      const error = errors.get(run.execution) ?? null;
      return sql`(${run.execution}, ${error}, ${searchableRun({ ...run, error })})`;
    });
    await sql`with described (execution, error, words) as (values ${sql.join(described)})
      update runs set error = described.error, words = described.words
      from described where runs.execution = described.execution`.execute(db);
  }
}
