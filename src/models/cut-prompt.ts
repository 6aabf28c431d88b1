/**
 * Finds out whether a server answered from only part of a prompt.
 *
 * Ollama drops the oldest messages until the rest fits its context, and then cuts tokens from the start of what is
 * left. The one trace is the count of tokens in its usage. We have no tokenizer, so a count can only raise a suspicion.
 * A probe settles it: the same prompt with a longer first message counts the same only if that message was not read.
 */
import { isRecord } from '../domain/json.ts';
import { ModelError, type Message, type ModelRequest } from '../domain/model.ts';
import { asText } from './failures.ts';
import { nativeOf } from './turns.ts';

/** Pieces that tokenizers rarely join: two characters of a script without spaces, a word, three digits, some signs. */
const PIECE =
  /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]{1,2}|[^\s\p{L}\p{N}]?[\p{L}\p{M}]{1,12}|\p{N}{1,3}|[^\s\p{L}\p{N}]+/gu;
/** Measured against the pieces, the most that a message is likely to take, and what its template adds. */
const MOST_TOKENS_A_PIECE = 3;
const TOKENS_OF_A_FRAME = 16;
const SMALLEST_CONTEXT = { ollama: 256, other: 1024 };
/** A probe of a hosted model is billed, so there only a count this close to a context size is suspect. */
const NEAR = 0.02;

/** These refuse a prompt that is too long, so a probe would only cost money. */
const NEVER_CUTS =
  /^api\.(anthropic\.com|openai\.com|deepseek\.com|mistral\.ai|groq\.com|x\.ai)$|\.(openai\.azure|googleapis)\.com$|^bedrock-.*\.amazonaws\.com$/;

interface Counted {
  /** The tokens of the prompt, by the server's usage. */
  counted: number;
  author: string;
  contextTokens: number;
  fromOllama: boolean;
}

export function neverCuts(host: string): boolean {
  return NEVER_CUTS.test(host);
}

export function isFromOllama(body: unknown): boolean {
  return isRecord(body) && body.system_fingerprint === 'fp_ollama';
}

/** `least` is stored with the turn, so that the next count can be held against this one. */
export function judgeCount(request: ModelRequest, reading: Counted): { least: number; suspect: boolean } {
  const { counted, author, contextTokens, fromOllama } = reading;
  const { system, tools = [], messages } = request;
  // Templates show a tool's schema in too many ways to count on any of it.
  const fixed = piecesIn(system) + sum(tools.map(({ description }) => piecesIn(description)));
  const sizes = messages.map((message) => piecesIn(textOf(message)));
  const least = fixed + sum(sizes);

  // No cut leaves this little: the count is missing, made up, or of uncached tokens alone.
  const smallest = fromOllama ? SMALLEST_CONTEXT.ollama : SMALLEST_CONTEXT.other;
  if (counted === 0 || counted < Math.min(smallest, fixed + (sizes.at(-1) ?? 0))) return { least, suspect: false };

  // While a conversation only grows, its count grows by at least the pieces that were added.
  const latest = messages.findLastIndex((message) => nativeOf(message, author)?.prompt);
  const before = latest < 0 ? undefined : nativeOf(messages[latest]!, author)!.prompt;
  const grew = before?.least === fixed + sum(sizes.slice(0, latest));
  const expected = least + (grew ? before.counted - before.least : 0);
  if (counted < expected - TOKENS_OF_A_FRAME) return { least, suspect: true };

  // A small cut hides in what we cannot count, but it leaves the prompt within one message of the context size.
  const dropped = MOST_TOKENS_A_PIECE * Math.max(0, ...sizes.slice(0, -1)) + TOKENS_OF_A_FRAME;
  const usual = 2 ** Math.ceil(Math.log2(Math.max(counted - TOKENS_OF_A_FRAME, smallest)));
  const suspect = [usual, contextTokens].some(
    (size) =>
      counted <= size + TOKENS_OF_A_FRAME && size - counted <= Math.min(dropped, fromOllama ? size : size * NEAR),
  );
  return { least, suspect };
}

/** Settles a suspicion. `count` gives the server's count of another prompt. */
export async function wasCut(
  request: ModelRequest,
  counted: number,
  count: (probe: ModelRequest) => Promise<number | undefined>,
): Promise<boolean> {
  const messages = request.messages.map((message, index) =>
    index === 0 && message.role === 'user' ? { ...message, text: `${message.text}\n\nBe brief.` } : message,
  );
  if ((await count({ ...request, messages })) !== counted) return false;
  if (Math.abs(counted - 2 ** Math.round(Math.log2(counted))) <= TOKENS_OF_A_FRAME) return true;
  // A stand-in for a model may give every prompt the same count.
  return (await count({ purpose: request.purpose, system: '', messages: [{ role: 'user', text: 'Hi.' }] })) !== counted;
}

export function promptWasCut(counted: number): ModelError {
  const message =
    `The server cut the prompt to ${counted.toLocaleString('en-US')} tokens without saying so, and its answer was not used. ` +
    'Give it a larger context (for Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768), and set `contextTokens` to that size.';
  return new ModelError(message, { retryable: false, fault: 'context' });
}

function textOf(message: Message): string {
  if (message.role === 'user') return message.text;
  if (message.role === 'tool') return message.replies.map(({ text }) => text).join('\n');
  // Some templates show arguments without JSON's quotes and escapes.
  const values = message.calls.flatMap(({ args }) => Object.values(args));
  return [message.text, ...values.map(asText)].join('\n');
}

function piecesIn(text: string): number {
  return text.match(PIECE)?.length ?? 0;
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
