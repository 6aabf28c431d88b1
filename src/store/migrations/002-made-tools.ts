import type { Migration } from './migration.ts';

export const madeTools: Migration = ({ serial }) => [
  `create table made_tools (
    scope text not null, name text not null, version integer not null, key text not null unique, record text not null,
    created_at double precision not null, state text not null, calls bigint not null, failures bigint not null,
    streak integer not null, last_used_at double precision, last_failure text, primary key (scope, name, version))`,
  `create table made_tool_heads (
    id ${serial}, scope text not null, name text not null, version integer not null, at double precision not null)`,
  `create index made_tool_heads_by_name on made_tool_heads (scope, name, id)`,
];
