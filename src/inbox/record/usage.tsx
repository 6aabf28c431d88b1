/** What runs have used and spent. */
import type { VNode } from 'preact';
import { formatCost } from '../../domain/plan.ts';
import {
  USAGE_GROUPS,
  type UsageGroup,
  type UsageReport,
  type UsageRow,
  type UsageTotals,
} from '../../domain/record.ts';
import { countIn, setParams, useAddress } from '../address.ts';
import { get, useLive, type Me } from '../api.ts';
import { ChoiceField, PeriodFields, queryOf, ScopeField, type Choices } from '../filters.tsx';
import { lastPage, Pages, Problem, Text } from '../parts.tsx';
import { Table, type Column } from './table.tsx';

const PAGE = 50;
const GROUPINGS: Choices = [
  ['', 'Day'],
  ['scope', 'Scope'],
  ['model', 'Model'],
  ['scope,model,day', 'Scope, model and day'],
];
const HEADINGS: Record<UsageGroup, string> = { scope: 'Scope', model: 'Model', day: 'Day' };

const whole = (amount: number): string => amount.toLocaleString('en-US');
const money = (amount: number): string => formatCost(amount, 2);
const SUMS: [heading: string, field: keyof UsageTotals, format: (amount: number) => string][] = [
  ['Runs', 'runs', whole],
  ['Tokens in', 'inputTokens', whole],
  ['Tokens out', 'outputTokens', whole],
  ['Writes', 'writes', whole],
  ['Cost', 'cost', money],
  ['Of that, undone', 'undoneCost', money],
  ['Still open', 'openCost', money],
];

function columnsOf({ rows, total }: UsageReport): Column<UsageRow>[] {
  const groups = USAGE_GROUPS.filter((group) => group in rows[0]!).map((group, at) => ({
    heading: HEADINGS[group],
    cell: (row: UsageRow) => (row === total ? at === 0 && 'Total' : <Text>{row[group] ?? 'No model'}</Text>),
  }));
  const sums = SUMS.map(([heading, field, format]) => ({
    heading,
    kind: 'number' as const,
    cell: (row: UsageRow) => format(row[field]),
  }));
  return [...groups, ...sums];
}

export function Usage({ me }: { me: Me }): VNode {
  const { params } = useAddress();
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const path = `usage?${queryOf(params, ['scope'], { by: params.get('by') ?? 'day', timeZone })}`;
  // Summing reads every run of the period, which is too much to repeat every few seconds.
  const { value: report, error } = useLive(path, () => get<UsageReport>(path), Boolean);
  const rows = report?.rows.toSorted((a, b) => (b.day ?? '').localeCompare(a.day ?? '')) ?? [];
  const offset = Math.min(countIn(params, 'after'), lastPage(rows.length, PAGE));
  return (
    <>
      <div class="filters">
        <ChoiceField name="by" label="Sum by" choices={GROUPINGS} />
        <ScopeField me={me} />
        <PeriodFields />
      </div>
      <Problem message={error} />
      {report && rows.length === 0 && <p class="empty">No run matches.</p>}
      {report && rows.length > 0 && (
        <>
          <Table<UsageRow>
            label="Usage"
            columns={columnsOf(report)}
            rows={rows.slice(offset, offset + PAGE)}
            keyOf={({ scope, model, day }) => JSON.stringify([scope, model, day])}
            total={report.total}
          />
          <Pages
            label="Pages of usage"
            offset={offset}
            size={PAGE}
            total={rows.length}
            words={['Previous', 'Next']}
            turnTo={(first) => setParams({ after: String(first || '') })}
          />
          <p class="remark">
            Days are those of {report.timeZone}. A cost is what a write's tool says that it costs. It is still open
            while the write is unknown, pending or being sent.
          </p>
        </>
      )}
    </>
  );
}
