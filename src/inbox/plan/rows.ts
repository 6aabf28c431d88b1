/** A plan's lines with a person's changes, and which of them the table shows, in what order. */
import type { Json, JsonObject } from '../../domain/json.ts';
import { cellText, cellValue, notesOf, type Column } from '../../domain/plan-table.ts';
import type { PlanChanges, PlanLine } from '../../domain/plan.ts';
import { describeRule } from '../../domain/rules.ts';
import { searchable, wordsOf } from '../search.ts';

export interface Row {
  line: PlanLine;
  /** The edit, if there is one. */
  args: Json;
  edit?: JsonObject;
  isStruck: boolean;
}

export function rowsOf(lines: PlanLine[], { strike, edits = {} }: PlanChanges): Row[] {
  const struck = new Set(strike);
  return lines.map((line) => {
    const isStruck = struck.has(line.line);
    const edit = isStruck ? undefined : edits[line.line];
    return { line, args: edit ?? line.args, edit, isStruck };
  });
}

export const FILTERS = new Map<string, { name: string; keeps: (row: Row) => boolean }>([
  ['', { name: 'All lines', keeps: () => true }],
  ['reasons', { name: 'With a reason to ask', keeps: ({ line }) => line.reasons.length > 0 }],
  ['rules', { name: 'Under a rule', keeps: ({ line }) => (line.rules ?? []).length > 0 }],
  ['notes', { name: 'With a note', keeps: ({ line }) => notesOf(line).length > 0 }],
  ['changed', { name: 'Struck or edited', keeps: ({ line, edit, isStruck }) => isStruck || !!(edit ?? line.edited) }],
]);

const searched = new WeakMap<PlanLine, string>();

function textOf(line: PlanLine): string {
  let text = searched.get(line);
  if (text === undefined) {
    const rules = (line.rules ?? []).map(describeRule);
    text = searchable([line.tool, line.args, line.cost ?? '', line.reasons, rules, notesOf(line)]);
    searched.set(line, text);
  }
  return text;
}

/** Those that have every word. `#12` finds line 12. */
export function find(rows: Row[], search: string): Row[] {
  const words = wordsOf(search);
  const has = ({ line, edit }: Row, word: string): boolean =>
    word === `#${line.line}` || textOf(line).includes(word) || (edit !== undefined && searchable(edit).includes(word));
  return rows.filter((row) => words.every((word) => has(row, word)));
}

type SortKey = number | string | undefined;
const DECIMAL = /^-?\d{1,15}(\.\d+)?$/;
const collator = new Intl.Collator(undefined, { numeric: true });

/** An amount that is kept in a string sorts as its number. */
export function numberIn(value: Json | undefined): number | undefined {
  if (typeof value === 'string') return DECIMAL.test(value) ? Number(value) : undefined;
  return typeof value === 'number' ? value : undefined;
}

function keyOf(row: Row, heading: string, column: Column | undefined): SortKey {
  if (column) return numberIn(cellValue(row, column)) ?? (cellText(row, column) || undefined);
  if (heading === 'cost') return row.edit ? undefined : row.line.cost;
  return heading === 'tool' ? row.line.tool : row.line.line;
}

export interface Order {
  /** A column's, or `line`, `tool` or `cost`. */
  heading: string;
  isDescending: boolean;
}

/** Numbers come before text, and empty cells last. */
export function sort(rows: Row[], columns: Column[], { heading, isDescending }: Order): Row[] {
  const column = columns.find((each) => each.heading === heading);
  const compare = (a: SortKey, b: SortKey): number => {
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    if (typeof a !== typeof b) return typeof a === 'number' ? -1 : 1;
    return (typeof a === 'number' ? a - (b as number) : collator.compare(a, b as string)) * (isDescending ? -1 : 1);
  };
  return rows
    .map((row) => ({ row, key: keyOf(row, heading, column) }))
    .toSorted((a, b) => compare(a.key, b.key))
    .map(({ row }) => row);
}
