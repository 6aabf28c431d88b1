/** Files and JSON from the command line. Every fault here is wrong usage, and is found before anything starts. */
import { readFile, stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import { parseExactly } from '../domain/json-text.ts';
import { WireError } from '../domain/wire.ts';
import { isRecord, type Json, type JsonObject } from '../domain/json.ts';
import { sentence } from '../domain/text.ts';

const UNREADABLE: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

export function wrongUsage(message: string): ToolwrightError {
  return new ToolwrightError('invalid_input', message);
}

function unreadable(path: string, error: NodeJS.ErrnoException): ToolwrightError {
  return wrongUsage(`Cannot read ${path}: ${UNREADABLE[error.code ?? ''] ?? messageOf(error)}.`);
}

export async function checkFile(path: string): Promise<void> {
  const found = await stat(path).catch((error: Error) => Promise.reject(unreadable(path, error)));
  if (found.isDirectory()) throw wrongUsage(`Cannot read ${path}: ${UNREADABLE.EISDIR}.`);
}

/** `-` is stdin. */
export async function readText(path: string): Promise<string> {
  const reading = path === '-' ? buffer(process.stdin) : readFile(path);
  const bytes = await reading.catch((error: Error) => Promise.reject(unreadable(path, error)));
  const { legacyHookDecode } = await import('@exodus/bytes/encoding.js');
  const text = legacyHookDecode(bytes);
  // A guess at the encoding could change a name or an amount in silence.
  const garbled = text.split('\n').findIndex((line) => line.includes('\ufffd') || line.includes('\0'));
  if (garbled === -1) return text;
  throw wrongUsage(`Line ${garbled + 1} of ${path} is not UTF-8 text; save the file as UTF-8.`);
}

export async function readJson(path: string): Promise<Json> {
  return parseJson(await readText(path), path);
}

/** JSON as typed, or `@FILE`. */
export async function jsonArgument(text: string | undefined, label: string): Promise<Json | undefined> {
  if (text === undefined) return undefined;
  return text.startsWith('@') ? readJson(text.slice(1)) : parseJson(text, label);
}

export async function objectArgument(text: string | undefined, label: string): Promise<JsonObject | undefined> {
  const value = await jsonArgument(text, label);
  if (value === undefined || isRecord(value)) return value;
  throw wrongUsage(`${label} must be a JSON object, as in '{"name":"value"}'.`);
}

/** A JSON Schema is an object, so anything that does not look like one names a file. */
export function schemaArgument(text: string | undefined, label: string): Promise<JsonObject | undefined> {
  return objectArgument(text === undefined || /^\s*[{@]/.test(text) ? text : `@${text}`, label);
}

export function parseJson(text: string, label: string): Json {
  if (text.trim() === '') throw wrongUsage(`${label} is empty; it should hold JSON.`);
  try {
    return parseExactly(text, label.replace(/^The /, 'the '));
  } catch (error) {
    if (error instanceof WireError) throw new ToolwrightError('invalid_input', error.message);
    throw wrongUsage(`${label} is not valid JSON: ${sentence(likelyCause(text, messageOf(error)))}`);
  }
}

/** The parser's message, with the usual slip behind it when there is one outside the strings. */
function likelyCause(text: string, message: string): string {
  const bare = text.replaceAll(/"(?:[^"\\\n]|\\.)*"/g, '""');
  const slips: [RegExp, string][] = [
    [/^[^\s{["]+\.json$/, 'to read a file, put @ before its name'],
    [/^\s*```/, 'remove the Markdown fence around it'],
    [/\b(NaN|Infinity|undefined)\b/, 'JSON has no NaN, Infinity or undefined'],
    [/\/[/*]/, 'JSON has no comments'],
    [/['‘’“”]/, 'JSON takes only straight double quotes'],
    [/,\s*[\]}]/, 'JSON allows no comma after the last item'],
    [/[{,]\s*\w+\s*:/, 'names need double quotes, which a shell keeps only inside single quotes'],
  ];
  const slip = slips.find(([pattern]) => pattern.test(bare))?.[1];
  const said = message
    .replace(/ is not valid JSON$/, '')
    .split(/\s+/)
    .join(' ');
  return slip === undefined ? said : `${said}; ${slip}`;
}
