import { ToolwrightError } from './errors.ts';
import { clip } from './text.ts';

/** `JSON.parse`, but throws `invalid_input` where a long account or order number would be rounded in silence. */
export function parseExactly(text: string, label: string): unknown {
  // A reviver is several times slower, and only long numbers need it.
  if (!/\d{16}|\de\+?\d{3}/i.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value: unknown, { source = '' }: { source?: string } = {}) => {
    if (typeof value !== 'number' || isKept(value, source)) return value;
    const message = `The number ${clip(source, 50)} in ${label} is too large to keep exactly; write it as a string.`;
    throw new ToolwrightError('invalid_input', message);
  });
}

function isKept(value: number, source: string): boolean {
  return Number.isFinite(value) && (!/^-?\d+$/.test(source) || BigInt(value) === BigInt(source));
}
