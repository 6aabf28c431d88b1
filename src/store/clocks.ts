import type { Alongside } from './blobs.ts';
import { Queries } from './tables.ts';

/** The time that a program was told with the answer to one request. Request 0 is its start. */
export type Reading = [request: number, now: number];

/** A reset in Temporal takes a program's journal back. What its clock read stays here, so its writes keep their keys. */
export class Clocks extends Queries {
  /** The first reading for each request. */
  async readings(execution: string, program: string): Promise<Map<number, number>> {
    const rows = await this.db
      .selectFrom('clock_readings')
      .select('readings')
      .where((is) => is.and({ execution, program }))
      .orderBy('id', 'desc')
      .execute();
    return new Map(rows.flatMap(({ readings }) => JSON.parse(readings) as Reading[]));
  }

  /** For the transaction that stores the journal. */
  adding(execution: string, program: string, readings: Reading[]): Alongside {
    return async (transaction) => {
      if (readings.length === 0) return;
      const row = { execution, program, readings: JSON.stringify(readings) };
      await transaction.insertInto('clock_readings').values(row).execute();
    };
  }
}
