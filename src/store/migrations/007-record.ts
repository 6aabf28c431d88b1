import type { Migration } from './migration.ts';

export const record: Migration = () => [
  `create table program_logs (
    execution text not null, path text not null, first integer not null, lines text not null,
    primary key (execution, path, first))`,
];
