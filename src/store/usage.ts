/** Sums of runs, tokens and writes. */
import { sql, type RawBuilder } from 'kysely';
import type { UsageTotals } from '../domain/record.ts';
import type { Scopes } from '../domain/run.ts';
import { allOf, type Span } from './pages.ts';
import { inScopes, Queries } from './tables.ts';

export interface Summing extends Span {
  scope?: Scopes;
  byModel: boolean;
  /** Sums each stretch of this many milliseconds apart. Default: all time together. */
  stepMs?: number;
}

/** Several may have one scope, model and step, each with some of the totals. */
export interface Sum extends Partial<UsageTotals> {
  scope: string;
  model: string | null;
  /** How many steps after 1970. */
  step: number;
}

const FIRST_MODEL = sql`(select model from tokens where tokens.execution = runs.execution order by tokens.at, tokens.key limit 1)`;

/** An idempotent write that one run left open and another sent again has a line in both, and was made once. */
const SENT_AGAIN = sql`own.status is null and exists (select 1 from run_writes as later
  where later.key = own.key and later.id > own.id and later.reused = 0 and later.status is null)`;

export class Usage extends Queries {
  async sums({ scope, since, until, byModel, stepMs }: Summing): Promise<Sum[]> {
    const sum = async (of: Summed): Promise<Sum[]> => {
      const { at, model, values = sql`1 as one`, from, where = [], totals } = of;
      const conditions = [
        ...where,
        ...(scope === undefined ? [] : [inScopes(scope)]),
        ...(since === undefined ? [] : [sql`${at} >= ${since}`]),
        ...(until === undefined ? [] : [sql`${at} < ${until}`]),
      ];
      const step = stepMs === undefined ? sql`0` : sql`floor(${at} / ${sql.lit(stepMs)})`;
      // Postgres gives a sum of integers as text.
      const columns = Object.entries(totals).map(
        ([name, value]) => sql`cast(coalesce(sum(${sql.raw(value)}), 0) as double precision) as ${sql.id(name)}`,
      );
      const { rows } = await sql<Sum>`select scope, model, step, ${sql.join(columns)}
        from (select scope, ${byModel ? model : sql`cast(null as text)`} as model, ${step} as step, ${values}
          from ${from} where ${allOf(conditions)}) as counted
        group by scope, model, step`.execute(this.db);
      return rows;
    };

    const sums = await Promise.all([
      sum({ at: sql`started_at`, model: FIRST_MODEL, from: sql`runs`, totals: { runs: '1' } }),
      sum({
        at: sql`tokens.at`,
        model: sql`tokens.model`,
        values: sql`input, output`,
        from: sql`tokens join runs on runs.execution = tokens.execution`,
        totals: { inputTokens: 'input', outputTokens: 'output' },
      }),
      sum({
        at: sql`own.at`,
        model: FIRST_MODEL,
        values: sql`cost, ledger.status as state`,
        from: sql`run_writes as own join ledger on ledger.key = own.key join runs on runs.execution = own.execution`,
        where: [sql`own.reused = 0 and own.status is null and ledger.status != 'failed'`, sql`not (${SENT_AGAIN})`],
        totals: {
          writes: `case when state in ('done', 'undone') then 1 end`,
          cost: `case when state in ('done', 'undone') then cost end`,
          undoneCost: `case when state = 'undone' then cost end`,
          openCost: `case when state not in ('done', 'undone') then cost end`,
        },
      }),
    ]);
    return sums.flat();
  }
}

interface Summed {
  at: RawBuilder<unknown>;
  model: RawBuilder<unknown>;
  /** The columns that `totals` add up. */
  values?: RawBuilder<unknown>;
  from: RawBuilder<unknown>;
  where?: RawBuilder<unknown>[];
  totals: Partial<Record<keyof UsageTotals, string>>;
}
