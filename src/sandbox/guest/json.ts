import { exactNumber, parseJson } from '../../domain/json-text.ts';

type Reviver = (this: unknown, key: string, value: unknown, context: { source?: string }) => unknown;

const { parse } = JSON;

/** A program's `JSON.parse`. A long id comes out as it does from a tool: as a string of its digits. */
export function parseWithEveryDigit(text: string, reviver?: Reviver): unknown {
  if (typeof reviver !== 'function') return parseJson(String(text));
  // One that asks for the source reads the digits itself.
  if (reviver.length > 2) return parse(text, reviver);
  return parse(text, function (this: unknown, key, value: unknown, context: { source?: string }) {
    const source = typeof value === 'number' ? context.source : undefined;
    return reviver.call(this, key, source === undefined ? value : exactNumber(source), context);
  });
}
