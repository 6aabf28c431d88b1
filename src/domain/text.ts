import type { Payload } from './json.ts';

/** Shortens `text` to at most `max` characters, marking the cut. */
export function clip(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 1).toWellFormed()}…`;
}

/** One short line that stands for a value in a summary or on the timeline. */
export function previewOf(payload: Payload, max = 160): string {
  return clip('value' in payload ? JSON.stringify(payload.value) : payload.preview, max);
}

/** `count(2, 'read')` is "2 reads". */
export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`;
}

/** `text` with exactly one closing mark, so that messages from elsewhere can be joined into a paragraph. */
export function sentence(text: string): string {
  const trimmed = text.trim();
  return /[.!?…]$/.test(trimmed) ? trimmed : `${trimmed}.`;
}
