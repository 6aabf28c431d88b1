import { randomUUID } from 'node:crypto';
import type { Migration } from './migration.ts';

export const runs: Migration = ({ bytes, serial }) => [
  `create table locks (name text primary key)`,
  `insert into meta (name, value) values ('id', '${randomUUID()}')`,

  `create table blobs (hash text primary key, data ${bytes} not null)`,
  `create table blob_owners (
    owner text not null, hash text not null, created_at double precision not null, primary key (owner, hash))`,
  `create index blob_owners_by_hash on blob_owners (hash)`,

  `create table runs (
    execution text primary key, run_id text not null, scope text not null, kind text not null, title text not null,
    context text not null, settings text not null, status text not null, result text, transcript text,
    started_at double precision not null, finished_at double precision)`,
  `create index runs_by_id on runs (run_id, started_at)`,
  `create index runs_by_start on runs (started_at)`,
  `create table pruned (execution text primary key)`,

  `create table events (
    id ${serial}, execution text not null, key text not null, at double precision not null, body text not null,
    unique (execution, key))`,
  `create index events_in_order on events (execution, id)`,
  `create table outbox (event_id bigint primary key, due_at double precision not null, attempts integer not null)`,

  `create table files (
    execution text not null, path text not null, hash text not null, bytes integer not null, written integer not null,
    primary key (execution, path))`,

  `create table approvals (
    id text primary key, execution text not null, kind text not null, tool text not null, args text not null,
    hint text not null, requested_at double precision not null, expires_at double precision not null, settlement text)`,
  `create index approvals_waiting on approvals (requested_at) where settlement is null`,
  `create index approvals_by_run on approvals (execution)`,

  `create table ledger (
    key text primary key, execution text not null, path text not null, tool text not null, args_hash text not null,
    own_key integer not null, status text not null, ambiguous integer not null, token text not null,
    deadline double precision not null, strategy text, unapproved_cost double precision not null, result text,
    conflict integer not null, updated_at double precision not null)`,
  `create index ledger_repeats on ledger (execution, tool, args_hash)`,
  `create index ledger_open on ledger (execution, tool, ambiguous)`,
  `create index ledger_costs on ledger (execution, unapproved_cost)`,
  `create table run_writes (
    id ${serial}, execution text not null, call_key text not null unique, path text not null, key text not null,
    tool text not null, args text not null, status text, approved_by text, reused integer not null)`,
  `create index run_writes_by_key on run_writes (key)`,
  `create index run_writes_by_path on run_writes (execution, path)`,

  `create table slots (
    name text not null, holder text not null, expires_at double precision not null, primary key (name, holder))`,
  `create table cache (
    key text primary key, hash text not null, stored_at double precision not null, expires_at double precision not null)`,
  `create index cache_by_hash on cache (hash)`,
  `create table breakers (
    name text primary key, failures integer not null, open_until double precision not null,
    probe_until double precision not null, last_error text not null)`,
];
