/** A stored conversation, in the forms that providers take. Each is a pure function of it, so that prefixes stay the same. */
import type { Message, ModelTurn } from '../domain/model.ts';

const HAS_RESULTS: ModelTurn = { role: 'model', text: 'I have the results.', calls: [] };
const GO_ON: Message = { role: 'user', text: 'Go on.' };

/** What `author` may be given back of a turn: nothing, when another model wrote it. */
export function nativeOf(message: Message, author: string): ModelTurn['native'] {
  return message.role === 'model' && message.native?.model === author ? message.native : undefined;
}

/**
 * The conversation without anyone's reasoning. It ends with the user, because a provider that signs reasoning demands
 * some in every turn since the user last spoke.
 */
export function afresh(messages: Message[]): Message[] {
  const told = messages.map((message): Message =>
    message.role === 'model' ? { role: 'model', text: message.text, calls: message.calls } : message,
  );
  return told.at(-1)?.role === 'tool' ? [...told, HAS_RESULTS, GO_ON] : told;
}

/** Claude's signature covers all that came before it, so a turn that was written afresh keeps that history for good. */
export function asLastSeen(messages: Message[], author: string): Message[] {
  const start = messages.findLastIndex((message) => nativeOf(message, author)?.afresh);
  return start < 0 ? messages : [...afresh(messages.slice(0, start)), ...messages.slice(start)];
}

/** Mistral, and many chat templates, take a user's message only after the model's. */
export function alternating(messages: Message[]): Message[] {
  const told: Message[] = [];
  for (const message of messages) {
    const before = told.at(-1);
    if (message.role !== 'user' || before === undefined || before.role === 'model') told.push(message);
    else if (before.role === 'tool') told.push(HAS_RESULTS, message);
    else told[told.length - 1] = { role: 'user', text: `${before.text}\n\n${message.text}` };
  }
  return told;
}

/** For a call whose own id is of no use here: nine letters and digits, as Mistral demands, unique in the conversation. */
export function wireId(position: number, index: number): string {
  const digits = (value: number): string => value.toString(36).padStart(4, '0');
  return `c${digits(position)}${digits(index)}`;
}
