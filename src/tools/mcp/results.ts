/** How a server's result becomes one value, with none of its parts left out. */
import { stringify } from 'safe-stable-stringify';
import { ifJson, parseJson } from '../../domain/json-text.ts';
import { isRecord } from '../../domain/json.ts';
import { placeOf } from '../schema/places.ts';

export interface RemoteResult {
  content: unknown[];
  structuredContent?: unknown;
  isError: boolean;
}

/** The field for the parts that `structuredContent` does not hold. */
export const PARTS = '_content';

const PRINTED_NUMBER = /^-?\d+(\.0|\.\d*[1-9])?(e[-+]\d+)?$/;

/** The tool has run by now, so nothing about its result is refused. */
export function toResult({ content, structuredContent, isError }: Record<string, unknown>): RemoteResult {
  const parts = [content ?? []].flat().map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part));
  return { content: parts, structuredContent, isError: Boolean(isError) };
}

/**
 * `structuredContent`, else parsed JSON, else text. A result with more than text is a list of its parts.
 * A `structuredContent` of null is a field left unset, unless the tool's output schema takes null.
 */
export function valueOf({ structuredContent: data, content }: RemoteResult, schema?: unknown): unknown {
  if (data !== undefined && (data !== null || (isRecord(schema) && placeOf(schema).admits('null')))) {
    const parts = notWithin(data, content).map(withBytes);
    if (parts.length === 0) return data;
    return { ...(isRecord(data) && !(PARTS in data) ? data : { result: data }), [PARTS]: parts };
  }
  if (content.length === 0) return null;
  if (!content.every(isText)) return content.map(withBytes);
  const texts = content.map(({ text }) => text);
  const values = texts.map((text) => ifJson(text, parseText));
  if (values.includes(undefined)) return texts.join('\n');
  // Some servers send a list as one part for each item.
  return values.length === 1 ? values[0] : values;
}

/** A version such as `1.10`, or a hash such as `8123e45`, is JSON too, but no language prints a number so. */
function parseText(text: string): unknown {
  const value = parseJson(text);
  return typeof value === 'number' && !PRINTED_NUMBER.test(text.trim()) ? text : value;
}

/** What the `structuredContent` of `value` may have been, the likeliest first. */
export function structuresOf(value: unknown): unknown[] {
  if (!isRecord(value) || !(PARTS in value)) return [value];
  const { [PARTS]: _parts, ...rest } = value;
  return [rest, value, ...(Object.keys(rest).join() === 'result' ? [rest.result] : [])];
}

/** All that an error result says. Bytes have no place in a message, so only their size is given. */
export function reasonOf({ structuredContent: data, content }: RemoteResult): string {
  const said = content.map((part) =>
    isText(part)
      ? part.text
      : JSON.stringify(withBytes(part), (_key, value: unknown) =>
          ArrayBuffer.isView(value) ? `${value.byteLength} bytes` : value,
        ),
  );
  const json = stringify(data ?? {})!;
  if (json !== '{}' && !content.some((part) => spellingsOf(part).includes(json))) said.push(JSON.stringify(data));
  return said.join('\n') || 'no reason given';
}

/** Servers repeat their data as text: the whole of it, or one field, or a list as one part for each item. */
function notWithin(data: unknown, content: unknown[]): unknown[] {
  let unmatched = content
    .filter((part) => !isText(part) || part.text.trim() !== '')
    .map((part) => ({ part, spellings: spellingsOf(part) }));
  const fields = isRecord(data) ? Object.values(data) : [data];
  for (const values of [[data], fields, fields.filter(Array.isArray).flat()]) {
    if (unmatched.length === 0) break;
    const held = new Set(values.map((value) => stringify(value)));
    unmatched = unmatched.filter(({ spellings }) => !spellings.some((each) => held.has(each)));
  }
  return unmatched.map(({ part }) => part);
}

function spellingsOf(part: unknown): (string | undefined)[] {
  if (!isText(part)) return [stringify(part)];
  const parsed = ifJson(part.text, (json) => [stringify(parseJson(json))]) ?? [];
  return [stringify(part.text), stringify(part), ...parsed];
}

function isText(part: unknown): part is { text: string } {
  return isRecord(part) && part.type === 'text' && typeof part.text === 'string';
}

function withBytes(part: unknown): unknown {
  if (!isRecord(part)) return part;
  const bytes = (base64: string): Uint8Array =>
    new Uint8Array(Buffer.from(base64.replace(/^data:[^,]*,/, ''), 'base64'));
  const { type, data, resource } = part;
  if ((type === 'image' || type === 'audio') && typeof data === 'string') return { ...part, data: bytes(data) };
  if (type !== 'resource' || !isRecord(resource) || typeof resource.blob !== 'string') return part;
  return { ...part, resource: { ...resource, blob: bytes(resource.blob) } };
}
