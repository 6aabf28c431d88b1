/** A plan: its totals, its lines a page at a time, and what came before it. The view lives in the address. */
import type { VNode } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { isRecord, type JsonObject, type JsonSchema } from '../../domain/json.ts';
import { columnsOf } from '../../domain/plan-table.ts';
import type { Plan, PlanLine } from '../../domain/plan.ts';
import { count } from '../../domain/text.ts';
import { countIn, setParams, useAddress } from '../address.ts';
import { download, useAttempt } from '../api.ts';
import { withEdit, withStrikes, type Changing } from '../changes.ts';
import { EditDialog } from '../edit/dialog.tsx';
import { SearchField } from '../filters.tsx';
import { Badge, Caution, lastPage, Pages, Problem, Section, Some, Text } from '../parts.tsx';
import { Call, Write } from '../write.tsx';
import { FILTERS, find, rowsOf, sort, type Order } from './rows.ts';
import { headingsOf, layoutOf, Table, type Actions } from './table.tsx';
import { Totals } from './totals.tsx';

interface Props extends Partial<Changing> {
  plan: Plan;
  inputs?: Record<string, JsonSchema>;
  /** Whether this person may vote on a line, without which they may not edit it. */
  mayVoteOn?: (line: PlanLine) => boolean;
  csv: { path: string; name: string };
}

const PAGE = 50;
const SHOWN_EARLIER = 5;

export function PlanView({ plan, inputs, mayVoteOn, csv, changes = {}, onChange }: Props): VNode {
  const { lines, incomplete, struck = [], made = [] } = plan;
  const { params } = useAddress();
  const search = params.get('find') ?? '';
  const filter = FILTERS.has(params.get('only') ?? '') ? (params.get('only') ?? '') : '';
  const order = { heading: params.get('sort') ?? 'line', isDescending: params.has('down') };

  const rows = useMemo(() => rowsOf(lines, changes), [lines, changes.strike, changes.edits]);
  const layout = useMemo(() => layoutOf(rows, columnsOf([...lines, ...rows.filter(({ edit }) => edit)])), [rows]);
  const totals = useMemo(() => <Totals rows={rows} />, [rows]);
  const sorted = useMemo(() => sort(rows, layout.columns, order), [rows, order.heading, order.isDescending]);
  const found = useMemo(() => find(sorted.filter(FILTERS.get(filter)!.keeps), search), [sorted, filter, search]);
  const offset = Math.min(countIn(params, 'from'), lastPage(found.length, PAGE));

  const top = useRef<HTMLDivElement>(null);
  const [editing, setEditing] = useState<PlanLine>();
  const [problem, attempt] = useAttempt();
  const actions: Actions | undefined = onChange && {
    strike: (line, isStruck) => onChange(withStrikes(changes, [line], isStruck)),
    canEdit: (line) => inputs?.[line.tool] !== undefined && isRecord(line.given ?? line.args) && !!mayVoteOn?.(line),
    edit: setEditing,
  };
  const setOrder = ({ heading, isDescending }: Order): void =>
    setParams({ sort: heading === 'line' ? '' : heading, down: isDescending ? '1' : '', from: '' });
  const turnTo = (from: number): void => {
    setParams({ from: String(from || '') });
    top.current!.scrollIntoView();
  };
  const isNarrowed = search.trim() !== '' || filter !== '';
  const areAllStruck = found.every(({ isStruck }) => isStruck);
  const strikeFound = (): void =>
    onChange!(
      withStrikes(
        changes,
        found.map(({ line }) => line.line),
        !areAllStruck,
      ),
    );

  return (
    <>
      <Caution message={incomplete && `This plan is not the whole job. ${incomplete}`} />
      {lines.length === 0 && <p class="quiet">The plan has no writes.</p>}
      <section class="plan" aria-label="Plan" hidden={lines.length === 0}>
        {totals}
        <div class="tools" ref={top}>
          <SearchField name="find" label="Search lines" pages={['from']} />
          <select
            aria-label="Show"
            value={filter}
            onChange={({ currentTarget }) => setParams({ only: currentTarget.value, from: '' })}
          >
            {[...FILTERS].map(([key, { name }]) => (
              <option value={key}>{name}</option>
            ))}
          </select>
          <SortChoice headings={headingsOf(layout)} order={order} onOrder={setOrder} />
          <button onClick={() => attempt(download(csv.path, csv.name))}>Download CSV</button>
          {onChange && (
            <button class="skip" onClick={() => document.querySelector<HTMLElement>('.answer')!.focus()}>
              Skip to the answer
            </button>
          )}
        </div>
        <Problem message={problem} />
        <p role="status" class="found">
          {isNarrowed && `Showing ${found.length.toLocaleString('en-US')} of ${count(lines.length, 'line')}. `}
          {isNarrowed && onChange && 'Your answer covers the others too. '}
          {isNarrowed && onChange && found.length > 1 && (
            <button class="link" onClick={strikeFound}>
              {areAllStruck ? 'Restore' : 'Strike'} these {found.length.toLocaleString('en-US')}
            </button>
          )}
        </p>
        {found.length > 0 && (
          <Table
            rows={found.slice(offset, offset + PAGE)}
            layout={layout}
            order={order}
            onOrder={setOrder}
            actions={actions}
          />
        )}
        <Pages
          label="Pages of lines"
          offset={offset}
          size={PAGE}
          total={found.length}
          words={['Previous', 'Next']}
          turnTo={turnTo}
        />
      </section>
      <Earlier title="Struck before this plan" items={struck} render={Struck} />
      <Earlier title="Writes before this plan" items={made} render={(write) => <Write write={write} />} />
      {onChange && editing && (
        <EditDialog
          title={`Edit line ${editing.line}: ${editing.tool}`}
          schema={inputs![editing.tool]!}
          original={(editing.given ?? editing.args) as JsonObject}
          edit={changes.edits?.[editing.line]}
          onSave={(args) => onChange(withEdit(changes, editing.line, args))}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}

/** Cards have no headings to press. */
function SortChoice({
  headings,
  order,
  onOrder,
}: {
  headings: string[];
  order: Order;
  onOrder: (order: Order) => void;
}): VNode {
  const orders = headings.flatMap((heading) => [false, true].map((isDescending) => ({ heading, isDescending })));
  const chosen = orders.findIndex((each) => each.heading === order.heading && each.isDescending === order.isDescending);
  return (
    <select
      class="sort"
      aria-label="Sort"
      value={Math.max(0, chosen)}
      onChange={({ currentTarget }) => onOrder(orders[currentTarget.selectedIndex]!)}
    >
      {orders.map(({ heading, isDescending }, at) => (
        <option value={at}>{`By ${heading} ${isDescending ? '↓' : '↑'}`}</option>
      ))}
    </select>
  );
}

function Struck({ tool, args, by }: NonNullable<Plan['struck']>[number]): VNode {
  return (
    <li>
      <Badge>struck</Badge> <Call tool={tool} args={args} />
      {by && <Text>{` by ${by}`}</Text>}
    </li>
  );
}

function Earlier<Item>({
  title,
  items,
  render,
}: {
  title: string;
  items: Item[];
  render: (item: Item) => VNode;
}): VNode {
  return (
    <Section title={title}>
      {items.length > 0 && <Some items={items} first={SHOWN_EARLIER} noun="write" render={render} />}
    </Section>
  );
}
