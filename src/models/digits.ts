/**
 * Keeps every digit of the numbers in a model's calls. They can be lost in two places.
 *
 * An SDK reads the body with `JSON.parse`, so long numbers are made strings before it sees them. And a server may have
 * rounded one before it wrote the body, as Ollama and Gemini do. So a number that is written just as a rounded one
 * would be stays a number at first, until `doubtfulNumber` has held it against the conversation.
 */
import { isRecord, type Json } from '../domain/json.ts';
import { losesDigits, parseArguments } from '../domain/json-text.ts';
import type { ModelRequest, ModelTurn } from '../domain/model.ts';
import { isFaithful, type Path } from '../domain/wire.ts';

/** Where providers put a call's arguments. A long number elsewhere, such as a seed, must stay one for the SDK. */
const ARGUMENTS = ['args', 'arguments', 'input', 'parameters'];
/** Before the digits of a number that has been made a string, until `withExactNumbers` has noted its place. */
const BARE = '\ue000\ue001';
const LONG_NUMERAL = /\d[\d.]{14,}\d/g;

/** The JSON of a response, or with `isArguments` that of a call's arguments. `undefined` when it is not JSON. */
export function parseAnswer(text: string, isArguments = false): unknown {
  try {
    return merge(JSON.parse(text) as Json, parseArguments(text), isArguments);
  } catch {
    return undefined;
  }
}

/** The body of a response, in a form from which `JSON.parse` loses nothing. */
export function keepingDigits(text: string): string {
  return JSON.stringify(parseAnswer(text)) ?? text;
}

/** A number in the turn's calls that may be a rounded form of the one that the model wrote. */
export function doubtfulNumber({ calls }: ModelTurn, { system, messages, tools }: ModelRequest): number | undefined {
  const long = calls.flatMap(({ args }) => numbersIn(args)).filter(isLong);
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
    const numerals = numeralsIn(call.args, []);
    return numerals.length > 0 ? { ...call, numerals } : call;
  });
  return parseArguments(JSON.stringify({ ...turn, calls }).replaceAll(BARE, '')) as unknown as ModelTurn;
}

function numeralsIn(value: Json, path: Path): Path[] {
  if (typeof value === 'string') return value.startsWith(BARE) ? [path] : [];
  if (typeof value === 'number') return losesDigits(String(value)) ? [path] : [];
  if (typeof value !== 'object' || value === null) return [];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([key, item]) => numeralsIn(item, [...path, key]));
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

function numbersIn(value: Json): number[] {
  if (typeof value === 'number') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(numbersIn) : [];
}

/** Fifteen digits always survive. */
function isLong(number: number): boolean {
  return Math.abs(number) > Number.MAX_SAFE_INTEGER || Number(number.toPrecision(15)) !== number;
}
