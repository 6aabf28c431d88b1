/** The SDK reads messages with `JSON.parse`, which rounds a long id. Here our parser gets at the text first. */
import { parseJSONRPCMessage, type JSONRPCMessage, type ReadBuffer } from '@modelcontextprotocol/client';
import type { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { createParser } from 'eventsource-parser';
import { parseJson } from '../../domain/json-text.ts';
import { Lines } from './lines.ts';

/**
 * The transport has no hook for this, and a subclass would lose the SDK's safe probe of a server's protocol version.
 * So its buffer is replaced, and package.json names the one version of the SDK that this is tested with.
 */
export function readExactly(transport: StdioClientTransport, maxBytes: number): void {
  const lines = new Lines(maxBytes);
  let unread: string[] = [];
  const buffer: Pick<ReadBuffer, 'append' | 'readMessage' | 'clear'> = {
    append: (chunk) => void (unread = unread.concat(lines.add(chunk as Buffer))),
    // The transport reads on after a line that throws, such as a server's banner.
    readMessage: (): JSONRPCMessage | null =>
      unread.length > 0 ? parseJSONRPCMessage(parseJson(unread.shift()!)) : null,
    clear: () => void (unread = []),
  };
  Object.assign(transport, { _readBuffer: buffer });
}

export function exactResponse(response: Response): Response {
  if (!response.ok || !response.body || !/^text\/event-stream/i.test(response.headers.get('content-type') ?? '')) {
    return Object.assign(response, { json: async () => parseJson(await response.text()) });
  }
  const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(exactEvents());
  return new Response(events, response);
}

function exactEvents(): TransformStream<string, Uint8Array> {
  let parser: ReturnType<typeof createParser>;
  return new TransformStream({
    start(stream) {
      const write = (fields: Record<string, string | number | undefined>): void => {
        const given = Object.entries(fields).filter(([, value]) => value !== undefined);
        stream.enqueue(Buffer.from(`${given.map(([name, value]) => `${name}: ${value}\n`).join('')}\n`));
      };
      parser = createParser({
        onEvent: ({ id, event, data }) => write({ id, event, data: exactData(data) }),
        onRetry: (retry) => write({ retry }),
      });
    },
    transform: (text) => parser.feed(text),
  });
}

/** An event that holds no JSON still counts, for its id. */
function exactData(data: string): string {
  try {
    return JSON.stringify(parseJson(data));
  } catch {
    return '';
  }
}
