import type { Content, GenerateContentConfig, Part } from '@google/genai';
import type { CallReply, Message, ModelRequest, ModelTurn } from '../domain/model.ts';
import { badReply } from './failures.ts';
import { toolInput } from './schemas.ts';

/** Gemini refuses a call in its history that has no signature, unless it has this one. */
const FOREIGN_SIGNATURE = 'skip_thought_signature_validator';
const MAX_DECLARATIONS = 512;

/** `author` marks the turns that this model wrote. */
export function toContents(messages: Message[], author: string): Content[] {
  let asked: Content | undefined;
  return messages.map((message) => {
    if (message.role === 'user') return { role: 'user', parts: [{ text: message.text }] };
    if (message.role === 'tool') return { role: 'user', parts: message.replies.map((each) => answer(each, asked)) };
    asked =
      message.native?.model === author ? { role: 'model', ...(message.native.content as Content) } : retold(message);
    return asked;
  });
}

export function toConfig({ system, tools = [], responseSchema }: ModelRequest): GenerateContentConfig {
  if (tools.length > MAX_DECLARATIONS) {
    const cause = `Gemini takes at most ${MAX_DECLARATIONS} direct tools, and this run has ${tools.length}`;
    throw badReply(`${cause}. Narrow the run's \`tools\`, or give some expose: 'code'`, false);
  }
  const functionDeclarations = tools.map(({ name, description, input }) => ({
    name,
    description,
    parametersJsonSchema: toolInput(input),
  }));
  return {
    // One call of ours is one billed request.
    automaticContinuation: false,
    ...(system && { systemInstruction: system }),
    ...(tools.length > 0 && { tools: [{ functionDeclarations }] }),
    // Before Gemini 3, asking for both is an error. The caller validates the answer in any case.
    ...(responseSchema &&
      tools.length === 0 && { responseMimeType: 'application/json', responseJsonSchema: responseSchema }),
  };
}

function retold({ text, calls }: ModelTurn): Content {
  const parts = calls.map(({ name, args }, index): Part => ({
    functionCall: { name, args },
    ...(index === 0 && { thoughtSignature: FOREIGN_SIGNATURE }),
  }));
  return { role: 'model', parts: text ? [{ text }, ...parts] : parts };
}

/** The result stays a string, because Gemini reads a `$ref` key in an object as a reference of its own. */
function answer({ id, name, text, isError }: CallReply, asked: Content | undefined): Part {
  const knownToGemini = asked?.parts?.some(({ functionCall }) => functionCall?.id === id);
  return {
    functionResponse: { ...(knownToGemini && { id }), name, response: { [isError ? 'error' : 'output']: text } },
  };
}
