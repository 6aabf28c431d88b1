/** What sort of value a cell holds, which tells a row of data from a row of names. */
import { looksLikeDate } from './dates.ts';
import { isAmount } from './numbers.ts';
import { filled, textOf, type Line } from './table.ts';

const FORMS: [kind: string, form: RegExp][] = [
  ['year', /^(19|20)\d\d$/],
  ['time', /^\d{1,3}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$/i],
  ['percentage', /^[-+]?\d[\d.,]*\s?%$/],
  ['boolean', /^(true|false)$/i],
  ['email', /^[^\s@]+@[^\s@.]+\.[^\s@]+$/],
  ['url', /^https?:\/\/\S+$/i],
];
/** Ids whose letters differ from one to the next. */
const IDS = [
  /^(?=.*\d)[\da-f-]{16,}$/i,
  // A country and a number: an IBAN, an ISIN or a VAT id.
  /^[A-Z]{2}(?=(?:\D*\d){4})(?:[A-Z\d]{7,}|\d\d(?: [A-Z\d]{1,4}){3,})$/,
  // A prefix and random letters: `ch_3MmlLrLkdIwHu7ix`.
  /^(?:[a-z]+_)+(?=.*\d.*[A-Z]|.*[A-Z].*\d.|(?:[^A-Z]*[A-Z]){5})[A-Za-z\d]{14,}$/,
];
/** Longer text is prose. */
const MAX_VALUE_CHARS = 200;

/** Nothing for plain words. Codes are of one kind when only their digits differ, as with `INV-7` and `INV-12`. */
export function kindOf(cell: unknown): string | undefined {
  const text = textOf(cell).trim();
  if (text.length > MAX_VALUE_CHARS) return undefined;
  const [kind] = FORMS.find(([, form]) => form.test(text)) ?? [];
  if (kind) return kind;
  if (isAmount(text)) return 'number';
  if (looksLikeDate(text)) return 'date';
  if (IDS.some((form) => form.test(text))) return 'id';
  return /\d/.test(text) ? text.replaceAll(/\d+/g, '0') : undefined;
}

/** Years are left out, as they often name columns. */
export function isQuantity(cell: unknown): boolean {
  return kindOf(cell) === 'number';
}

export function holdsData(line: Line): boolean {
  return filled(line).some(isQuantity);
}
