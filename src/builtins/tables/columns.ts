/** The names of columns: those that a header gives, and those that a caller asks for. */
import type { TableOptions } from './options.ts';
import { quote, quoteAll, textOf, unreadable } from './table.ts';

/** An empty name becomes `column_3`, and a second `amount` becomes `amount_2`, so that no column hides another. */
export function nameColumns(header: unknown[]): string[] {
  const written = header.map((cell) => textOf(cell).trim());
  const taken = new Set(written);
  const copies = new Map<string, number>();
  return written.map((name, index) => {
    const base = name || `column_${index + 1}`;
    let copy = (copies.get(base) ?? 0) + 1;
    const numbered = (): string => (copy === 1 ? base : `${base}_${copy}`);
    while (numbered() !== name && taken.has(numbered())) copy++;
    copies.set(base, copy);
    taken.add(numbered());
    return numbered();
  });
}

/**
 * `columns`, with each one that an option names spelled as the option has it. A program that asks for `amount` goes on
 * to read `row.amount`, and would sum nothing but `undefined` if the key stayed `AMOUNT`.
 */
export function spellAsAsked(columns: string[], { numbers = [], dates = [], text }: TableOptions): string[] {
  const asked = [...numbers, ...dates, ...(Array.isArray(text) ? text : [])];
  const spelled = [...columns];
  for (const name of new Set(asked).difference(new Set(columns))) {
    const alike = columns.filter((column, at) => spelled[at] === column && looseName(column) === looseName(name));
    if (alike.length > 1) {
      throw unreadable(`${quote(name)} could be any of the columns ${quoteAll(alike)}. Spell it as the file does.`);
    }
    if (alike.length === 0 || asked.includes(alike[0]!)) {
      throw unreadable(`It has no column ${quote(name)}. Its columns are ${quoteAll(spelled)}.`);
    }
    spelled[columns.indexOf(alike[0]!)] = name;
  }
  const both = dates.find((name) => numbers.includes(name));
  if (both !== undefined) throw unreadable(`${quote(both)} is in both numbers and dates. Name it in one of them.`);
  return spelled;
}

/** A name without what differs between two exports of one table: case, spaces, underscores and hyphens. */
export function looseName(cell: unknown): string {
  return textOf(cell)
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll(/[\s"]|(?<=[\p{L}\p{N}])[-_]/gu, '');
}
