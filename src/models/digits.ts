/**
 * Keeps every digit of the numbers in a model's calls. They can be lost in two places.
 *
 * An SDK reads the body with `JSON.parse`, so long numbers are made strings before it sees them. And a server may have
 * rounded one before it wrote the body, as Ollama and Gemini do. So a number that is written just as a rounded one
 * would be stays a number at first, until `doubtfulNumber` has held it against the conversation.
 */
import { isRecord, type Json } from '../domain/json.ts';
import { ifJson, leavesOf, losesDigits, parseArguments } from '../domain/json-text.ts';
import type { ModelRequest, ModelTurn } from '../domain/model.ts';
import { isFaithful } from '../domain/wire.ts';

/** Where providers put a call's arguments. A long number elsewhere, such as a seed, must stay one for the SDK. */
const ARGUMENTS = ['args', 'arguments', 'input', 'parameters'];
/** Before the digits of a number that has been made a string, until `withExactNumbers` has noted its place. */
const BARE = '\ue000\ue001';
const LONG_NUMERAL = /\d[\d.]{14,}\d/g;

/** The JSON of a response, or with `isArguments` that of a call's arguments. `undefined` when it is not JSON. */
export function parseAnswer(text: string, isArguments = false): unknown {
  return ifJson(text, (json) => merge(JSON.parse(json) as Json, parseArguments(json), isArguments));
}

/** The body of a response, in a form from which `JSON.parse` loses nothing. */
export function keepingDigits(text: string): string {
  return JSON.stringify(parseAnswer(text)) ?? text;
}

/** A number in the turn's calls that may be a rounded form of the one that the model wrote. */
export function doubtfulNumber({ calls }: ModelTurn, { system, messages, tools }: ModelRequest): number | undefined {
  const long = calls.flatMap(({ args }) => Array.from(leavesOf(args), ({ leaf }) => leaf)).filter(isLong);
  if (long.length === 0) return undefined;
  const given = JSON.stringify([system, tools, messages.filter(({ role }) => role !== 'model')]);
  const numerals = [...new Set(given.match(LONG_NUMERAL))];
  return long.find((number) => {
    const size = Math.abs(number);
    const alike = numerals.filter((numeral) => Number(numeral) === size);
    if (alike.some((numeral) => numeral !== String(size) && losesDigits(numeral))) return true;
    return alike.length === 0 && !isFaithful(number);
  });
}

/** Once none is in doubt, every long number is a string of its digits. */
export function withExactNumbers(turn: ModelTurn): ModelTurn {
  const calls = turn.calls.map((call) => {
    const numerals = [...leavesOf(call.args)].filter(({ leaf }) => isNumeral(leaf)).map(({ path }) => path);
    return numerals.length > 0 ? { ...call, numerals } : call;
  });
  return parseArguments(JSON.stringify({ ...turn, calls }).replaceAll(BARE, '')) as unknown as ModelTurn;
}

function isNumeral(leaf: Json): boolean {
  return typeof leaf === 'string' ? leaf.startsWith(BARE) : typeof leaf === 'number' && losesDigits(String(leaf));
}

function merge(plain: Json, exact: Json, isArguments: boolean): Json {
  if (Array.isArray(plain)) return plain.map((item, at) => merge(item, (exact as Json[])[at]!, isArguments));
  if (isRecord(plain)) {
    const fields = Object.entries(exact as Record<string, Json>);
    return Object.fromEntries(
      fields.map(([key, item]) => [key, merge(plain[key]!, item, isArguments || ARGUMENTS.includes(key))]),
    );
  }
  if (typeof plain !== 'number' || typeof exact !== 'string') return plain;
  const looksRounded =
    exact === String(plain) || (/e\+?\d/i.test(exact) && Number.isFinite(plain) && !isFaithful(plain));
  return isArguments && !looksRounded ? BARE + exact : plain;
}

/** Fifteen digits always survive. */
function isLong(leaf: Json): leaf is number {
  return (
    typeof leaf === 'number' && (Math.abs(leaf) > Number.MAX_SAFE_INTEGER || Number(leaf.toPrecision(15)) !== leaf)
  );
}
