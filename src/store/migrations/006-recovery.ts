import type { Migration } from './migration.ts';

export const recovery: Migration = ({ serial }) => [
  `alter table runs add column job text`,
  `alter table runs add column sequel text`,
  `create index runs_by_job on runs (job) where job is not null`,
  `create table checkpoints (execution text primary key, start text not null, stop text)`,
  `create table reusable (execution text not null, key text not null, tool text not null, used_by text, primary key (execution, key))`,
  `create index reusable_unused on reusable (execution, tool, used_by)`,
  `create table programs (
    execution text not null, path text not null, at double precision not null, tool text, source text not null,
    primary key (execution, path))`,

  `alter table ledger add column accepted integer not null default 0`,
  `alter table ledger add column completed integer not null default 0`,
  `alter table ledger add column cleared integer not null default 0`,
  `alter table ledger add column handed_on integer not null default 0`,
  `alter table ledger add column undoes text`,
  `create index ledger_undos on ledger (undoes) where undoes is not null`,
  `create table completions (key text primary key, at double precision not null)`,

  `alter table run_writes add column at double precision`,
  `alter table run_writes add column cost double precision`,
  `alter table run_writes add column line integer`,
  `alter table run_writes add column fence text`,
  `update run_writes set at = (select started_at from runs where runs.execution = run_writes.execution)`,

  `create table rate_turns (
    id ${serial}, name text not null, holder text not null, execution text not null, state text not null,
    at double precision not null, expires_at double precision not null, unique (name, holder))`,
  `create index rate_turns_in_order on rate_turns (name, state, id)`,
  `create index rate_turns_by_expiry on rate_turns (name, expires_at)`,
  `create index rate_turns_by_run on rate_turns (execution)`,
];
