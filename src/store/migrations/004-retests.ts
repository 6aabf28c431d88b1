import type { Migration } from './migration.ts';

export const retests: Migration = () => [
  `create table made_tool_retests (
    scope text not null, name text not null, version integer not null, key text not null, calls text not null,
    held text, only_for text, primary key (scope, name, version, key))`,
];
