/** Reads a chat completion as local servers really send it, which is looser than OpenAI's own types say. */
import { z } from 'zod';
import { isRecord, type Json, type JsonObject } from '../domain/json.ts';
import { ModelError, type ModelCall, type ModelReply, type ModelRequest, type TokenUsage } from '../domain/model.ts';
import { clip } from '../domain/text.ts';
import { badReply, unreachable } from './failures.ts';
import { withIds } from './turns.ts';

const Text = z
  .union([z.string(), z.array(z.object({ type: z.string(), text: z.string().default('') }))])
  .nullish()
  .transform((content) =>
    Array.isArray(content) ? content.map(({ type, text }) => (type === 'text' ? text : '')).join('') : (content ?? ''),
  );

const ToolCall = z.looseObject({
  id: z.string().nullish(),
  function: z.object({ name: z.string().nullish(), arguments: z.unknown().optional() }),
});

const Choice = z.object({
  finish_reason: z.string().nullish(),
  message: z.object({
    content: Text,
    refusal: z.string().nullish(),
    tool_calls: z.array(ToolCall).nullish(),
    // Reasoning models want these back with the results of their calls.
    reasoning: z.json().optional(),
    reasoning_content: z.json().optional(),
    reasoning_details: z.json().optional(),
  }),
});

const Completion = z.object({
  choices: z.tuple([Choice], z.unknown()),
  usage: z.object({ prompt_tokens: z.number().catch(0), completion_tokens: z.number().catch(0) }).nullish(),
});

export interface Reading {
  request: ModelRequest;
  author: string;
  contextTokens: number;
}

export function toReply(response: unknown, { request, author, contextTokens }: Reading): ModelReply {
  const completion = Completion.safeParse(response).data;
  if (!completion)
    throw unreachable('The response is not a chat completion. Check `baseUrl`, which usually ends in /v1');
  const [{ message, finish_reason: ending }] = completion.choices;
  const { content, refusal, tool_calls: toolCalls, ...reasoning } = message;
  const usage = {
    inputTokens: completion.usage?.prompt_tokens ?? 0,
    outputTokens: completion.usage?.completion_tokens ?? 0,
  };
  if (refusal) throw badReply(`The model refused: ${refusal}`, false, usage);
  checkEnding(ending, usage, contextTokens);

  const said = withoutThoughts(content);
  if (!toolCalls?.length) {
    const { text, calls } = callsInText(said, request, usage);
    if (text === '' && calls.length === 0) throw badReply('The model gave an empty answer', true, usage);
    return { turn: { role: 'model', text, calls: withIds(calls) }, usage };
  }
  const calls = withIds(
    toolCalls.map(({ id, function: { name, arguments: args } }) => ({ id, ...toCall(name, args, usage) })),
  );
  // A server parses the arguments in its history strictly, even those that it sent loosely itself.
  const resent = calls.map(({ id, name, args }, index) => ({
    ...toolCalls[index],
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
  const native = { model: author, content: { content: said, ...reasoning, tool_calls: resent } as Json };
  const hasOwnIds = calls.every(({ id }, index) => id === toolCalls[index]?.id);
  return { turn: { role: 'model', text: said, calls, ...(hasOwnIds && { native }) }, usage };
}

function checkEnding(ending: string | null | undefined, usage: TokenUsage, contextTokens: number): void {
  if (ending === 'content_filter') throw badReply("The server's content filter blocked the answer", false, usage);
  if (ending === 'abort' || ending === 'error')
    throw badReply(`The server broke off the answer (${ending})`, true, usage);
  if (ending !== 'length' && ending !== 'model_length') return;
  if (usage.inputTokens + usage.outputTokens >= contextTokens && usage.inputTokens > usage.outputTokens) {
    const message = 'The conversation is too long: it left no room in the context for the answer.';
    throw new ModelError(message, { retryable: false, fault: 'context', usage });
  }
  throw badReply(
    "The model reached a token limit before it finished. Raise `maxOutputTokens` or the server's context size",
    true,
    usage,
  );
}

/** Some chat templates write the opening tag themselves, so that the model's text has only the closing one. */
function withoutThoughts(content: string): string {
  return content.replace(/^\s*<think>[^]*?(<\/think>|$)|^[^]*?\n<\/think>(?=\n|$)/, '').trim();
}

type Call = Omit<ModelCall, 'id'>;

/**
 * Small models write a call as text, and the server passes it on. It counts only in the model's own call tags at the
 * end of the text, or as the whole text: JSON quoted in a sentence is not a call.
 */
function callsInText(text: string, { tools = [] }: ModelRequest, usage: TokenUsage): { text: string; calls: Call[] } {
  const callOf = (json: unknown): Call | undefined =>
    isRecord(json) && tools.some(({ name }) => name === json.name) && ('arguments' in json || 'parameters' in json)
      ? toCall(json.name as string, json.arguments ?? json.parameters, usage)
      : undefined;
  const whole = callOf(parseJson(/^```(?:json)?\n([^]*)```$/.exec(text)?.[1] ?? text));
  if (whole) return { text: '', calls: [whole] };
  const [before = '', ...tagged] = text.split('<tool_call>');
  if (tools.length === 0 || tagged.length === 0 || !(before === '' || text.endsWith('</tool_call>'))) {
    return { text, calls: [] };
  }
  // A pair of tags holds one call, or a list of them.
  const written = tagged.flatMap((each) => parseJson(each.replace(/<\/tool_call>\s*$/, '')));
  const calls = written.flatMap((each) => callOf(each) ?? []);
  if (calls.length === written.length) return { text: before.trim(), calls };
  throw badReply(`The model wrote a tool call that cannot be used: ${clip(text, 200)}`, true, usage);
}

/** Never guesses at broken JSON: half of a payment's arguments must not become a payment. */
function toCall(name: string | null | undefined, sent: unknown, usage: TokenUsage): Call {
  if (!name) throw badReply('The model wrote a tool call with no name', true, usage);
  const decode = (value: unknown): unknown => (typeof value === 'string' ? parseJson(value.trim() || '{}') : value);
  // Some servers encode the arguments twice, and some not at all.
  const args = decode(decode(sent ?? {}));
  if (args === null || isRecord(args)) return { name, args: (args ?? {}) as JsonObject };
  const shown = clip(typeof sent === 'string' ? sent : JSON.stringify(sent), 200);
  throw badReply(`The model called ${name} with arguments that are not a JSON object: ${shown}`, true, usage);
}

/** Takes line breaks and tabs inside a string as themselves, since that is how models write code. */
function parseJson(text: string): unknown {
  const escaped = text.replace(/"(?:[^"\\]|\\[^])*"?/g, (string) =>
    string.replace(/[\n\r\t]/g, (character) => JSON.stringify(character).slice(1, -1)),
  );
  try {
    return JSON.parse(escaped);
  } catch {
    return undefined;
  }
}
