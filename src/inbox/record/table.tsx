/** A table that only is read. A narrow screen shows each row as a card. */
import type { ComponentChildren, VNode } from 'preact';

export interface Column<Row> {
  heading: string;
  cell: (row: Row) => ComponentChildren;
  /** Default: its text is kept on one line. */
  kind?: 'number' | 'long';
}

type Props<Row> = { label: string; columns: Column<Row>[]; rows: Row[]; keyOf: (row: Row) => string; total?: Row };

export function Table<Row>({ label, columns, rows, keyOf, total }: Props<Row>): VNode {
  const lineOf = (row: Row): VNode => (
    <tr key={row === total ? '' : keyOf(row)} class={row === total ? 'total' : undefined}>
      {columns.map(({ heading, cell, kind }) => {
        const content = cell(row);
        if (!content) return <td />;
        return (
          <td class={kind === 'number' ? 'number' : undefined}>
            <span class="label">{heading}</span>
            <div class={kind === 'long' ? 'cell long' : 'cell short'}>{content}</div>
          </td>
        );
      })}
    </tr>
  );
  return (
    <div class="lines" role="region" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(({ heading, kind }) => (
              <th scope="col" class={kind === 'number' ? 'number' : undefined}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{[...rows, ...(total ? [total] : [])].map(lineOf)}</tbody>
      </table>
    </div>
  );
}
