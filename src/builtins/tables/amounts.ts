/** One cell that may be an amount, as people write it. */

export type Mark = '.' | ',';

export const SPELLING: Record<Mark, RegExp> = {
  '.': /^[-+−]?(?:(?:\d+|[1-9]\d{0,2}(?:[,'’ \u00a0\u202f]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?$/i,
  ',': /^[-+−]?(?:\d+|[1-9]\d{0,2}(?:[.'’ \u00a0\u202f]\d{3})+)(?:,\d+)?(?:e[-+]?\d+)?$/i,
};

const CODES = Intl.supportedValuesOf('currency').join('|');
const CURRENCY = String.raw`[A-Z]{0,3}\p{Sc}|${CODES}|[Kk]r\.?|zł|Kč|Ft|S?Fr\.?|lei|Rs\.?|Rp|RM|R|TL|руб\.?|грн|円|元|원`;
const BEFORE = new RegExp(String.raw`^([-+−(]?)\s?(${CURRENCY})\s*(?=[-+−–—(.\d])`, 'u');
const AFTER = new RegExp(String.raw`(?<=[-–—\d.,)])\s*(${CURRENCY})(\)?)$`, 'u');

/**
 * Takes off a currency, and respells accountants' `(7.25)` and `7.25-`, a bare `3504.` or `12,-`, and full-width
 * digits. Whether `digits` is then a number is for `SPELLING` to say.
 */
export function amountOf(cell: string): { digits: string; currency?: string } {
  if (/^-?\d+(?:[.,]\d+)?$/.test(cell)) return { digits: cell };
  const text = cell.trim().replaceAll(/[＄＋-．０-９￥]/g, (wide) => wide.normalize('NFKC'));
  const before = BEFORE.exec(text);
  const after = before ? null : AFTER.exec(text);
  const bare = before ? before[1] + text.slice(before[0].length) : after ? text.slice(0, after.index) + after[2] : text;
  const digits = bare
    .replace(/(?<=\d)([.,])[-–]{0,2}(?=\)?$)/, (_all, mark: string) => `${mark}0`)
    .replace(/^\((\d[\d.,'’\s]*)\)$|^(\d[\d.,'’\s]*)-$/, '-$1$2');
  return { digits, currency: before?.[2] ?? after?.[1] };
}

/** `digits` as `Number()` reads them. They must fit `SPELLING[mark]`. */
export function respelled(digits: string, mark: Mark): string {
  return digits
    .replace(mark === '.' ? /[,'’\s]/g : /[.'’\s]/g, '')
    .replace(',', '.')
    .replace('−', '-');
}

/** The value of a cell that is an amount with this decimal mark, or else NaN. */
export function valueOf(cell: unknown, mark: Mark): number {
  if (typeof cell !== 'string') return typeof cell === 'number' ? cell : NaN;
  if (/^-?\d+$/.test(cell)) return Number(cell);
  if (!/[\d０-９]/.test(cell)) return NaN;
  const { digits } = amountOf(cell);
  return SPELLING[mark].test(digits) ? Number(respelled(digits, mark)) : NaN;
}

export function isAmount(cell: unknown): boolean {
  return !Number.isNaN(valueOf(cell, '.')) || !Number.isNaN(valueOf(cell, ','));
}
