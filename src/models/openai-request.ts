import type {
  ChatCompletionAssistantMessageParam as AssistantMessage,
  ChatCompletionCreateParamsNonStreaming as ChatRequest,
  ChatCompletionMessageParam as ChatMessage,
} from 'openai/resources/chat/completions';
import type { JsonSchema } from '../domain/json.ts';
import type { Message, ModelRequest, ModelTurn } from '../domain/model.ts';

/** llama.cpp unrolls a bound into that many grammar rules, and refuses the request when they are too many. */
const MAX_GRAMMAR_BOUND = 100;

/** `author` marks the turns that this model wrote. */
export function toChat(request: ModelRequest, author: string): Omit<ChatRequest, 'model'> {
  const { system, messages, tools = [], responseSchema } = request;
  const chat = {
    messages: [...(system ? [{ role: 'system' as const, content: system }] : []), ...toMessages(messages, author)],
  };
  // A response format constrains every token, which leaves a local model no way to make a call.
  if (tools.length > 0) {
    const functions = tools.map(({ name, description, input }) => ({
      type: 'function' as const,
      function: { name, description, parameters: { type: 'object', properties: {}, ...portable(input) } },
    }));
    return { ...chat, tools: functions };
  }
  if (!responseSchema) return chat;
  return {
    ...chat,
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
    const own = message.native?.model === author ? (message.native.content as Partial<AssistantMessage>) : undefined;
    const said = own ?? retold(message, position);
    wireIds = new Map(message.calls.map(({ id }, index) => [id, said.tool_calls?.[index]?.id]));
    return [{ ...said, role: 'assistant' }];
  });
}

/** Its ids are nine letters and digits, as Mistral's chat templates demand, and unique in the conversation. */
function retold({ text, calls }: ModelTurn, position: number): AssistantMessage {
  const digits = (value: number): string => value.toString(36).padStart(4, '0');
  const toolCalls = calls.map(({ name, args }, index) => ({
    id: `c${digits(position)}${digits(index)}`,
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
