import type { Db } from '../tables.ts';

export interface Dialect {
  engine: 'sqlite' | 'postgres';
  bytes: string;
  serial: string;
  /** Refuses a new row that leaves out a column which was added with the default `''`. */
  demand: (table: string, column: string) => string;
}

/** The steps that take a store up one version, given what differs between engines. */
export type Migration = (dialect: Dialect) => (string | ((db: Db) => Promise<void>))[];
