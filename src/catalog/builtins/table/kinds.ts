/** What sort of value a cell holds, which tells a row of data from a row of names. */
import { isAmount } from './amounts.ts';
import { looksLikeDate } from './date-text.ts';
import { filled, textOf, type Line } from './table.ts';

const FORMS: [kind: string, form: RegExp][] = [
  ['year', /^(19|20)\d\d$/],
  ['time', /^\d{1,3}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$/i],
  ['percentage', /^[-+]?\d[\d.,]*\s?%$/],
  ['boolean', /^(true|false)$/i],
  ['email', /^[^\s@]+@[^\s@.]+\.[^\s@]+$/],
  ['url', /^https?:\/\/\S+$/i],
  ['hash', /^(?=.*\d)[\da-f-]{16,}$/i],
];
/** Longer text is prose. */
const MAX_VALUE_CHARS = 200;

/** Nothing for plain words. Codes are of one kind when only their digits differ, as with `INV-7` and `INV-12`. */
export function kindOf(cell: unknown): string | undefined {
  const text = textOf(cell).trim();
  if (text.length > MAX_VALUE_CHARS) return undefined;
  const [kind] = FORMS.find(([, form]) => form.test(text)) ?? [];
  if (kind && kind !== 'hash') return kind;
  if (isAmount(text)) return 'number';
  if (looksLikeDate(text)) return 'date';
  return kind ?? (/\d/.test(text) ? text.replaceAll(/\d+/g, '0') : undefined);
}

/** Years are left out, as they often name columns. */
export function isQuantity(cell: unknown): boolean {
  return kindOf(cell) === 'number';
}

export function holdsData(line: Line): boolean {
  return filled(line).some(isQuantity);
}
