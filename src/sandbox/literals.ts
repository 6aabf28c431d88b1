import type { ParseResult } from '@babel/parser';
import type { Failure } from '../domain/errors.ts';
import { clip } from '../domain/text.ts';
import { nodesUnder } from './parse.ts';

const MAY_HAVE_ONE = /\d[\d_]{15}|0x[\da-f_]{14}/i;
/** Written with an exponent, or a few digits and then zeros: a size, and no id. */
const APPROXIMATE = /^[\d.]+e|^\d{1,6}0+$/i;

/** JavaScript reads `2512292042121000001` as another number, and says nothing. */
export function roundedLiteralIn(text: string, { program }: ParseResult): Failure | undefined {
  if (!MAY_HAVE_ONE.test(text)) return undefined;
  for (const node of nodesUnder(program)) {
    if (node.type !== 'NumericLiteral' || node.value <= Number.MAX_SAFE_INTEGER) continue;
    const digits = text.slice(node.start!, node.end!).replaceAll('_', '');
    if (APPROXIMATE.test(digits) || isExact(digits, node.value)) continue;
    const shown = clip(digits, 50);
    const message = `A number cannot keep every digit of ${shown}. Write it as a string, "${shown}", or as a bigint.`;
    return { code: 'program_error', message, line: node.loc!.start.line, column: node.loc!.start.column + 1 };
  }
  return undefined;
}

function isExact(digits: string, value: number): boolean {
  const whole = digits.replace(/\.0*$/, '');
  return Number.isFinite(value) && !whole.includes('.') && BigInt(whole) === BigInt(value);
}
