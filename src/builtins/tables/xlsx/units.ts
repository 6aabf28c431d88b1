/** What a cell's format says that its number counts: a currency, a measure, or a side of an account. */
import { format, isValidFormat, tokenize } from 'numfmt';
import { amountOf } from '../amounts.ts';
import type { Line } from '../table.ts';

export interface Unit {
  /** As the cell shows it: `$`. */
  sign: string;
  /** Tells apart the currencies that share a sign: `CAD`. */
  name: string;
}

/** For each column, the lines whose number is formatted in each unit. */
export type Units = Map<Unit, Line[]>[];

/** The currencies written `$`, `kr` or `¥`, and the locales that a format names them by. */
const LOCALES = Object.entries({
  USD: /^(409|540A|.*-US)$/,
  CAD: /^(1009|C0C|.*-CA)$/,
  AUD: /^(C09|.*-AU)$/,
  NZD: /^(1409|481|.*-NZ)$/,
  SGD: /^(1004|4809|.*-SG)$/,
  MXN: /^(80A|.*-MX)$/,
  DKK: /^(406|.*-DK)$/,
  NOK: /^(414|814|.*-NO)$/,
  SEK: /^(41D|.*-SE)$/,
  JPY: /^(411|.*-JP)$/,
  CNY: /^(804|.*-CN)$/,
});

export function unitOf(code: string): Unit | undefined {
  if (!isValidFormat(code)) return undefined;
  const shown = (value: number): string => format(code, value, { nbsp: false });
  const sign = amountOf(shown(1)).currency?.replace(/\.$/, '');
  if (sign) {
    const locale = /\[\$(?:\$|kr\.?|[¥￥])-0*([\w-]+)\]/.exec(code)?.[1]?.toUpperCase();
    const known = locale && LOCALES.find(([, form]) => form.test(locale))?.[0];
    return { sign, name: known ?? (locale ? `${sign} (${locale})` : sign) };
  }
  // The "K" of a number that is shown in thousands says nothing of what is stored.
  if (tokenize(code).some(({ type }) => type === 'SCALE' || type === 'EXP')) return undefined;
  const wordsOf = (value: number): string => (shown(value).match(/[\p{L}\p{Sc}°²³]+/gu) ?? []).join(' ');
  const [words, negative] = [wordsOf(1), wordsOf(-1)];
  // Where a negative number has other words, as with Dr and Cr in one format, its sign already says which.
  return words && (words === negative || !negative) ? { sign: words, name: words } : undefined;
}

/** As plain numbers, dollars and euros, kilos and tonnes, or debits and credits would be added up. */
export function keepMixedUnits(units: Units, lines: Line[]): void {
  units.forEach((byUnit, column) => {
    const all = [...byUnit.keys()];
    // A bare `$` is whichever dollar the column names.
    const names = new Set(
      all.map((unit) => all.find(({ sign, name }) => sign === unit.name && name !== sign)?.name ?? unit.name),
    );
    // Some ledgers mark only one side.
    const isOneSide =
      /^[cd]r$/i.test(all[0]!.name) &&
      lines.filter(({ cells }) => typeof cells[column] === 'number' && cells[column] !== 0).length >
        [...byUnit.values()].flat().filter(({ cells }) => cells[column] !== 0).length;
    if (names.size < 2 && !isOneSide) return;
    for (const [{ name }, marked] of byUnit) {
      for (const { cells } of marked) cells[column] = `${cells[column] as number} ${name}`;
    }
  });
}
