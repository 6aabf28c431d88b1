/** Versions 2 to 4 of the AI SDK's specification agree on all of a request that we use. */
import type { LanguageModelV4CallOptions, LanguageModelV4Message } from '@ai-sdk/provider';
import type { Message, ModelRequest, ModelTurn } from '../domain/model.ts';
import { alternating, nativeOf, wireId } from './history.ts';
import { toolInput } from './schemas.ts';

export type Part = Extract<LanguageModelV4Message, { role: 'assistant' }>['content'][number];

/** `author` marks the turns that this model wrote. */
export function toCallOptions(
  request: ModelRequest,
  author: string,
  wantsReasoning = false,
): LanguageModelV4CallOptions {
  const { system, messages, tools = [], responseSchema } = request;
  const prompt = toPrompt(alternating(messages), author, wantsReasoning);
  if (system) prompt.unshift({ role: 'system', content: system });
  if (tools.length > 0) {
    const functions = tools.map(({ name, description, input }) => ({
      type: 'function' as const,
      name,
      description,
      inputSchema: toolInput(input),
    }));
    return { prompt, tools: functions, toolChoice: { type: 'auto' } };
  }
  return {
    prompt,
    ...(responseSchema && { responseFormat: { type: 'json', name: 'answer', schema: responseSchema } }),
  };
}

function toPrompt(messages: Message[], author: string, wantsReasoning: boolean): LanguageModelV4Message[] {
  const wireIds = new Map<string, string>();
  return messages.map((message, position): LanguageModelV4Message => {
    if (message.role === 'user') return { role: 'user', content: [{ type: 'text', text: message.text }] };
    if (message.role === 'tool') {
      const content = message.replies.map(({ id, name, text, isError }) => ({
        type: 'tool-result' as const,
        toolCallId: wireIds.get(id) ?? id,
        toolName: name,
        output: { type: isError ? ('error-text' as const) : ('text' as const), value: text },
      }));
      return { role: 'tool', content };
    }
    const parts = (nativeOf(message, author)?.content as Part[] | undefined) ?? retold(message);
    let index = 0;
    const content = parts.map((part): Part => {
      if (part.type !== 'tool-call') return part;
      const toolCallId = part.toolCallId || wireId(position, index);
      wireIds.set(message.calls[index++]!.id, toolCallId);
      return { ...part, toolCallId };
    });
    if (wantsReasoning && !content.some(({ type }) => type === 'reasoning'))
      content.unshift({ type: 'reasoning', text: ' ' });
    return { role: 'assistant', content };
  });
}

function retold({ text, calls }: ModelTurn): Part[] {
  const parts = calls.map(({ name, args }): Part => ({
    type: 'tool-call',
    toolCallId: '',
    toolName: name,
    input: args,
  }));
  // Anthropic refuses a text of white space.
  return text.trim() ? [{ type: 'text', text }, ...parts] : parts;
}
