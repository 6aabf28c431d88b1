/** Reading the calls of a turn, whichever provider sent them. */
import { isRecord, type JsonObject } from '../domain/json.ts';
import type { ModelCall, TokenUsage } from '../domain/model.ts';
import { clip } from '../domain/text.ts';
import { parseAnswer } from './digits.ts';
import { badReply } from './failures.ts';

export type Call = Omit<ModelCall, 'id'>;

/** An id for a call that came with none. */
export function callId(index: number): string {
  return `call_${index + 1}`;
}

/** Keeps the provider's ids when they tell the turn's calls apart, and otherwise numbers the calls. */
export function withIds(calls: (Call & { id?: string | null })[]): ModelCall[] {
  const distinct = new Set(calls.map(({ id }) => id).filter(Boolean)).size === calls.length;
  return calls.map(({ id, name, args }, index) => ({ id: distinct ? id! : callId(index), name, args }));
}

/** Never guesses at broken JSON: half of a payment's arguments must not become a payment. */
export function toCall(name: string | null | undefined, sent: unknown, usage: TokenUsage): Call {
  if (!name) throw badReply('The model wrote a tool call with no name', true, usage);
  const decode = (value: unknown): unknown => (typeof value === 'string' ? parseLoosely(value.trim() || '{}') : value);
  // Some servers encode the arguments twice, and some not at all.
  const args = decode(decode(sent ?? {}));
  if (args === null || isRecord(args)) return { name, args: (args ?? {}) as JsonObject };
  const shown = clip(typeof sent === 'string' ? sent : JSON.stringify(sent), 200);
  throw badReply(`The model called ${name} with arguments that are not a JSON object: ${shown}`, true, usage);
}

/** Takes line breaks and tabs inside a string as themselves, since that is how models write code. */
export function parseLoosely(text: string): unknown {
  const escaped = text.replace(/"(?:[^"\\]|\\[^])*"?/g, (string) =>
    string.replace(/[\n\r\t]/g, (character) => JSON.stringify(character).slice(1, -1)),
  );
  return parseAnswer(escaped, true);
}
