/** An agent's conversation. A program that the model ran, and a write that it made, stand at their call. */
import type { VNode } from 'preact';
import type { ConversationEntry, RecordedWrite } from '../../domain/record.ts';
import { Badge, Text } from '../parts.tsx';
import { Code, Long, Prose, Value } from '../value.tsx';
import { Call, Write } from '../write.tsx';
import { Program, type InRun } from './program.tsx';

type Props = InRun & { writes: RecordedWrite[] };
type ModelCall = Extract<ConversationEntry, { role: 'model' }>['calls'][number];

const SPEAKERS = { user: 'User', model: 'Model', tool: 'Tools' };
const SHOWN_REPLY_CHARS = 600;

export function Conversation({ entries, ...rest }: Props & { entries: ConversationEntry[] }): VNode {
  return (
    <ol class="conversation">
      {entries.map((entry, at) => (
        <li key={at}>
          <h4>{SPEAKERS[entry.role]}</h4>
          <div class="plain">
            {entry.role !== 'tool' && entry.text.trim() !== '' && <Prose text={entry.text} />}
            {entry.role === 'model' && entry.calls.map((call) => <Called call={call} {...rest} />)}
            {entry.role === 'tool' &&
              entry.replies.map(({ name, text, isError }) => (
                <div class="reply">
                  <Text as="code">{name}</Text> {isError && <Badge>failed</Badge>}
                  <Long
                    text={text}
                    first={SHOWN_REPLY_CHARS}
                    render={(shown) => (
                      <Text as="pre" class="quiet">
                        {shown}
                      </Text>
                    )}
                  />
                </div>
              ))}
          </div>
        </li>
      ))}
    </ol>
  );
}

function Called({ call: { name, args, path }, writes, ...inRun }: Props & { call: ModelCall }): VNode {
  const program = inRun.programs.find((each) => each.path === path && each.tool === undefined);
  const { code, ...others } = args;
  const write = writes.find((each) => each.path === path);
  if (write) {
    return (
      <ul class="entries">
        <Write write={write} />
      </ul>
    );
  }
  if (!program && !(typeof code === 'string' && code.includes('\n')))
    return (
      <div>
        Calls <Call tool={name} args={args} />
      </div>
    );
  return (
    <>
      <p>
        Calls <Text as="code">{name}</Text>
      </p>
      {Object.keys(others).length > 0 && <Value value={others} />}
      {program ? <Program times={[program]} {...inRun} /> : <Code text={code as string} />}
    </>
  );
}
