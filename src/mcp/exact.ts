/** The SDK rounds numbers as it parses. So each request is read here first, and marked if that would change an argument. */
import { pipeline, Transform, type Readable } from 'node:stream';
import { ToolwrightError } from '../domain/errors.ts';
import { parseExactly } from '../domain/json-text.ts';
import { WireError } from '../domain/wire.ts';
import { Lines } from '../net/lines.ts';

const REFUSAL = 'toolwright/refusal';

/** The client's messages. One over `maxBytes` ends the stream with an error. */
export function markInexact(channel: Readable, maxBytes: number): Readable {
  const lines = new Lines(maxBytes);
  const marking = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      try {
        for (const line of lines.add(chunk)) this.push(`${marked(line)}\n`);
        done();
      } catch (error) {
        done(error as Error);
      }
    },
  });
  // An error reaches the transport as one of `marking`.
  return pipeline(channel, marking, () => {});
}

/** `start()`, unless the request with this `_meta` was marked. */
export async function exactly<T>(meta: Record<string, unknown> | undefined, start: () => Promise<T>): Promise<T> {
  const refusal = meta?.[REFUSAL];
  if (typeof refusal === 'string') throw new ToolwrightError('invalid_input', refusal);
  return start();
}

function marked(line: string): string {
  if (lossIn(line) === undefined) return line;
  const request = JSON.parse(line, (_key, value: unknown, context?: { source?: string }) =>
    typeof value === 'number' ? JSON.rawJSON(context!.source!) : value,
  ) as { params?: { arguments?: unknown; _meta?: object } };
  const loss = lossIn(JSON.stringify(request.params?.arguments ?? null));
  if (loss === undefined) return line;
  return JSON.stringify({
    ...request,
    params: { ...request.params, _meta: { ...request.params!._meta, [REFUSAL]: loss } },
  });
}

/** What is not JSON is the SDK's to deal with. */
function lossIn(json: string): string | undefined {
  try {
    parseExactly(json, 'the arguments');
    return undefined;
  } catch (error) {
    return error instanceof WireError ? error.message : undefined;
  }
}
