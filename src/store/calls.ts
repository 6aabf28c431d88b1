import type { Payload } from '../domain/json.ts';
import type { Path } from '../domain/wire.ts';
import { insertNew, Queries, upsert } from './tables.ts';

/** What JSON loses. An `instance`, such as one of the user's class, cannot be made again from what is shown. */
export type Kind = 'undefined' | 'number' | 'bigint' | 'Date' | 'Map' | 'Set' | 'instance';

/** The one value that a call's arguments were parsed to. A stored format. */
export interface Kept {
  /** What people see. */
  shown: Payload;
  /** Inner values first. */
  kinds: [Path, Kind][];
  /** The tool's, as it was then. */
  fingerprint: string;
  /** A hash of the value, if it has replaced another. */
  changed?: string;
  /** Names the tool in the process that parsed it. That one cannot have been changed by a deploy. */
  parser: string;
  /** The fingerprint without defaults, which may differ in each process. */
  shape: string;
  /** What an approver gave in place of the caller's arguments. */
  edit?: Payload;
  /** What it was parsed from, if it has an instance. An undo must make that again. */
  raw?: Payload;
}

/** What each call's arguments were parsed to, under the call's key. */
export class Calls extends Queries {
  async get(callKey: string): Promise<Kept | undefined> {
    const row = await this.db.selectFrom('calls').select('parsed').where('call_key', '=', callKey).executeTakeFirst();
    return row && (JSON.parse(row.parsed) as Kept);
  }

  /** The first record stands. Says whether this was it. */
  add(callKey: string, execution: string, parsed: Kept): Promise<boolean> {
    return insertNew(this.db, 'calls', { call_key: callKey, execution, parsed: JSON.stringify(parsed) });
  }

  replace(callKey: string, execution: string, parsed: Kept): Promise<void> {
    return upsert(this.db, 'calls', ['call_key'], { call_key: callKey, execution, parsed: JSON.stringify(parsed) });
  }
}
