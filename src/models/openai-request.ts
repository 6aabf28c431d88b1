import type { JsonSchema } from '../domain/json.ts';
import type { Message, ModelRequest, ModelTurn } from '../domain/model.ts';
import { alternating, nativeOf, wireId } from './history.ts';
import { toolInput } from './schemas.ts';

interface ChatMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: unknown;
  reasoning_content?: unknown;
  tool_calls?: { id: string; type: 'function'; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

/** llama.cpp unrolls a bound into that many grammar rules, and refuses the request when they are too many. */
const MAX_GRAMMAR_BOUND = 100;

/** `author` marks the turns that this model wrote. With `wantsReasoning`, no turn goes without `reasoning_content`. */
export function toChat(request: ModelRequest, author: string, wantsReasoning = false): object {
  const { system, tools = [], responseSchema } = request;
  const told = toMessages(alternating(request.messages), author);
  const reasons = wantsReasoning || told.some((message) => 'reasoning_content' in message);
  const messages = [
    ...(system ? [{ role: 'system', content: system }] : []),
    ...told.map((message) =>
      reasons && message.role === 'assistant' ? { reasoning_content: ' ', ...message } : message,
    ),
  ];
  // A response format constrains every token, which leaves a local model no way to make a call.
  if (tools.length > 0) {
    const functions = tools.map(({ name, description, input }) => ({
      type: 'function',
      function: { name, description, parameters: portable(toolInput(input)) },
    }));
    return { messages, tools: functions };
  }
  if (!responseSchema) return { messages };
  return {
    messages,
    response_format: { type: 'json_schema', json_schema: { name: 'answer', schema: portable(responseSchema) } },
  };
}

function toMessages(messages: Message[], author: string): ChatMessage[] {
  let wireIds = new Map<string, string | undefined>();
  return messages.flatMap((message, position): ChatMessage[] => {
    if (message.role === 'user') return [{ role: 'user', content: message.text }];
    if (message.role === 'tool') {
      return message.replies.map(({ id, text, isError }) => ({
        role: 'tool',
        tool_call_id: wireIds.get(id) ?? id,
        content: isError && !/^error\b/i.test(text) ? `Error: ${text}` : text,
      }));
    }
    const said = { ...retold(message, position), ...(nativeOf(message, author)?.content as Partial<ChatMessage>) };
    wireIds = new Map(message.calls.map(({ id }, index) => [id, said.tool_calls?.[index]?.id]));
    return [said];
  });
}

function retold({ text, calls }: ModelTurn, position: number): ChatMessage {
  const toolCalls = calls.map(({ name, args }, index) => ({
    id: wireId(position, index),
    type: 'function' as const,
    function: { name, arguments: JSON.stringify(args) },
  }));
  return { role: 'assistant', content: text, ...(calls.length > 0 && { tool_calls: toolCalls }) };
}

/** Local servers compile a schema to a grammar, and fail on rules that they cannot express. We validate those. */
function portable(schema: JsonSchema): JsonSchema {
  const kept = JSON.stringify(schema, (key, value: unknown) => {
    if (typeof value === 'string' && (key === 'pattern' || key === '$schema')) return undefined;
    return typeof value === 'number' && /^max(Length|Items)$/.test(key) && value > MAX_GRAMMAR_BOUND
      ? undefined
      : value;
  });
  return JSON.parse(kept) as JsonSchema;
}
