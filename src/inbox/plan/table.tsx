/** One page of a plan's lines. A narrow screen shows each row as a card. */
import type { TargetedKeyboardEvent, VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Json } from '../../domain/json.ts';
import { cellText, cellValue, notesOf, type Column } from '../../domain/plan-table.ts';
import { knownAfter, type PlanLine } from '../../domain/plan.ts';
import { describeRule } from '../../domain/rules.ts';
import { Badge, Text } from '../parts.tsx';
import { JsonText, Long } from '../value.tsx';
import { numberIn, type Order, type Row } from './rows.ts';
import { amountOf } from './totals.tsx';

/** What all pages have in common, so that columns stay put. */
export interface Layout {
  columns: Column[];
  numeric: Set<Column>;
  hasTool: boolean;
  hasCost: boolean;
  hasCents: boolean;
  hasRemarks: boolean;
}

export interface Actions {
  strike: (line: number, isStruck: boolean) => void;
  canEdit: (line: PlanLine) => boolean;
  edit: (line: PlanLine) => void;
}

const SHOWN_CHARS = 300;
const MAX_UNBROKEN_CHARS = 24;

export function layoutOf(rows: Row[], columns: Column[]): Layout {
  const isNumeric = (column: Column): boolean =>
    rows.every((row) => numberIn(cellValue(row, column) ?? 0) !== undefined);
  return {
    columns,
    numeric: new Set(columns.filter(isNumeric)),
    hasTool: rows.some(({ line }) => line.tool !== rows[0]!.line.tool),
    hasCost: rows.some(({ line }) => line.cost !== undefined),
    hasCents: rows.some(({ line }) => !Number.isInteger(line.cost ?? 0)),
    hasRemarks: rows.some(({ line }) => line.reasons.length + notesOf(line).length > 0 || line.rules?.length),
  };
}

export function headingsOf({ columns, hasTool, hasCost }: Layout): string[] {
  return ['line', ...(hasTool ? ['tool'] : []), ...columns.map(({ heading }) => heading), ...(hasCost ? ['cost'] : [])];
}

/** The arrow keys go to the same button in the row above or below. */
function moveFocus(event: TargetedKeyboardEvent<HTMLElement>): void {
  const { action } = (event.target as HTMLElement).dataset;
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!action || !step) return;
  event.preventDefault();
  const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>(`[data-action=${action}]`)];
  buttons[buttons.indexOf(event.target as HTMLElement) + step]?.focus();
}

type Props = { rows: Row[]; layout: Layout; order: Order; onOrder: (order: Order) => void; actions?: Actions };

export function Table({ rows, layout, order, onOrder, actions }: Props): VNode {
  const numeric = new Set(['cost', ...[...layout.numeric].map(({ heading }) => heading)]);
  const frame = useRef<HTMLDivElement>(null);
  const [isTooWide, setTooWide] = useState(false);
  useEffect(() => {
    const lines = frame.current!;
    const observer = new ResizeObserver(() => setTooWide(lines.scrollWidth > lines.clientWidth + 1));
    for (const each of [lines, lines.firstElementChild!]) observer.observe(each);
    return () => observer.disconnect();
  }, []);
  return (
    <>
      {isTooWide && <p class="wide">Not every column fits. Scroll the table sideways to see the rest. →</p>}
      <div ref={frame} class="lines" role="region" aria-label="Lines" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {headingsOf(layout).map((heading) => {
                const direction =
                  heading !== order.heading ? undefined : order.isDescending ? 'descending' : 'ascending';
                return (
                  <th scope="col" aria-sort={direction} class={numeric.has(heading) ? 'number' : undefined}>
                    <button onClick={() => onOrder({ heading, isDescending: direction === 'ascending' })}>
                      <Text>{heading}</Text>
                    </button>
                  </th>
                );
              })}
              {layout.hasRemarks && <th scope="col">reasons</th>}
              {actions && (
                <th scope="col" class="change">
                  <span class="unseen">Change</span>
                </th>
              )}
            </tr>
          </thead>
          <tbody onKeyDown={moveFocus}>
            {rows.map((row) => (
              <Line key={row.line.line} row={row} layout={layout} actions={actions} />
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

function Line({ row, layout, actions }: { row: Row; layout: Layout; actions?: Actions }): VNode {
  const { line, edit, isStruck } = row;
  const number = line.line;
  const cost = line.cost === undefined ? undefined : amountOf(line.cost, layout.hasCents);
  return (
    <tr class={isStruck ? 'struck' : edit ? 'edited' : undefined}>
      <th scope="row">
        <span class="label">Line </span>
        {number} {isStruck ? <Badge>struck</Badge> : (edit ?? line.edited) && <Badge>edited</Badge>}
      </th>
      {layout.hasTool && (
        <td>
          <span class="label">tool</span>
          <div class="cell short">
            <Text as="code">{line.tool}</Text>
          </div>
        </td>
      )}
      {layout.columns.map((column) => (
        <Cell row={row} column={column} isNumeric={layout.numeric.has(column)} />
      ))}
      {layout.hasCost && (
        <td class="number">
          {cost !== undefined && (
            <>
              <span class="label">cost</span>
              <div class="cell short">{edit ? <del>{cost}</del> : cost}</div>
            </>
          )}
        </td>
      )}
      {layout.hasRemarks && (
        <td class="remarks">
          {edit && line.reasons.length > 0 && <p class="quiet">Before the edit:</p>}
          {line.reasons.map((reason) => (
            <Long text={reason} first={SHOWN_CHARS} render={(shown) => <Text as="p">{shown}</Text>} />
          ))}
          {line.rules?.map((rule) => (
            <Text as="p" class="rule">{`Needs ${describeRule(rule)}`}</Text>
          ))}
          {notesOf(line).map((note) => (
            <Long
              text={note}
              first={SHOWN_CHARS}
              render={(shown) => (
                <Text as="p" class="note">
                  {shown}
                </Text>
              )}
            />
          ))}
        </td>
      )}
      {actions && (
        <td class="change">
          {!isStruck && actions.canEdit(line) && (
            <button key="edit" data-action="edit" aria-label={`Edit line ${number}`} onClick={() => actions.edit(line)}>
              Edit
            </button>
          )}
          <button
            key="strike"
            data-action="strike"
            aria-label={`${isStruck ? 'Restore' : 'Strike'} line ${number}`}
            onClick={() => actions.strike(number, !isStruck)}
          >
            {isStruck ? 'Restore' : 'Strike'}
          </button>
        </td>
      )}
    </tr>
  );
}

/** An edit is compared with what it started from: the arguments before they were parsed. */
function Cell({ row, column, isNumeric }: { row: Row; column: Column; isNumeric: boolean }): VNode {
  const { line, edit } = row;
  const value = cellValue(row, column);
  const before = edit ? cellValue({ args: line.given ?? line.args }, column) : value;
  if (value === undefined && before === undefined) return <td />;
  const isChanged = edit !== undefined && JSON.stringify(before) !== JSON.stringify(value);
  const isUnknown = line.unknown?.some(({ line: earlier }) => value === knownAfter(earlier));
  const isShort = cellText(row, column).length <= MAX_UNBROKEN_CHARS;
  return (
    <td class={isNumeric ? 'number' : undefined}>
      <span class="label">
        <Text>{column.heading}</Text>
      </span>
      <div class={`cell ${isShort ? 'short' : 'long'} ${isUnknown ? 'unknown' : ''}`}>
        {isChanged && before !== undefined && (
          <del>
            <Content value={before} />
          </del>
        )}
        {value !== undefined &&
          (isChanged ? (
            <ins>
              <Content value={value} />
            </ins>
          ) : (
            <Content value={value} />
          ))}
      </div>
    </td>
  );
}

function Content({ value }: { value: Json }): VNode {
  if (typeof value === 'object' || value === '') return <JsonText value={value} first={SHOWN_CHARS} />;
  return <Long text={String(value)} first={SHOWN_CHARS} render={(shown) => <Text>{shown}</Text>} />;
}
