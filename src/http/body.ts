import type { IncomingMessage } from 'node:http';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import { parseExactly } from '../domain/json-text.ts';
import { MB } from '../domain/limits.ts';
import { WireError } from '../domain/wire.ts';

/** Far below what overflows the stack of the code that a value goes on to. */
const MAX_DEPTH = 100;

/** Throws `invalid_input` or `limit_exceeded`. */
export async function readJson(request: IncomingMessage, maxMb: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxMb * MB) break;
    chunks.push(chunk);
  }
  if (size > maxMb * MB) {
    // The rest is discarded, not cut off, so that the caller gets this answer instead of a broken connection.
    request.resume();
    throw new ToolwrightError('limit_exceeded', `The request is over the limit of ${maxMb} MB (serve.maxBodyMb).`);
  }

  let body: unknown;
  try {
    body = parseExactly(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)), 'the body');
  } catch (error) {
    if (error instanceof WireError) throw new ToolwrightError('invalid_input', error.message);
    throw new ToolwrightError('invalid_input', `The body is not JSON: ${messageOf(error)}.`);
  }
  if (isDeeper(body, MAX_DEPTH)) {
    throw new ToolwrightError('limit_exceeded', `The body is nested more than ${MAX_DEPTH} levels deep.`);
  }
  return body;
}

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeper(item, levels - 1));
}
