import type { Failure } from '../../domain/errors.ts';
import { clip } from '../../domain/text.ts';
import { type GuestFailure, PROGRAM_FILE } from '../protocol.ts';
import { show } from './show.ts';

const MAX_MESSAGE_CHARS = 2000;
const MAX_STACK_CHARS = 8000;
const PROGRAM_FRAME = new RegExp(`${PROGRAM_FILE}:(\\d{1,9}):(\\d{1,9})`);

/** Only these keep their code when uncaught. A program's own `error.code` means something else. */
const raised = new WeakMap<object, Failure>();

/** Turns `site`, which was made where the program asked and so has that stack, into the error for a failure. */
export function toError(failure: Failure, site = new Error()): Error {
  const { code, message, details } = failure;
  raised.set(site, failure);
  const frames = String(site.stack).replace(/^.*/, '');
  return Object.assign(site, { name: 'ToolError', message, code, details, stack: `ToolError: ${message}${frames}` });
}

/** The innermost line and column of the program on this error's stack. */
export function originOf(site: Error): [number, number] | undefined {
  try {
    const [, line, column] = PROGRAM_FRAME.exec(String(site.stack)) ?? [];
    return line === undefined ? undefined : [Number(line), Number(column)];
  } catch {
    // The program's own `Error.prepareStackTrace` threw.
    return undefined;
  }
}

export function toFailure(thrown: unknown): GuestFailure {
  try {
    if (!(thrown instanceof Error))
      return { code: 'program_error', message: tidy(`The program threw ${show(thrown)}`) };
    const stack = String(thrown.stack).slice(-MAX_STACK_CHARS);
    const failure = raised.get(thrown);
    if (failure) return { ...failure, message: clip(thrown.message, MAX_MESSAGE_CHARS), stack };
    const cause = thrown.cause === undefined ? '' : ` (caused by ${show(thrown.cause)})`;
    return { code: 'program_error', message: tidy(show(thrown) + cause), stack };
  } catch {
    return { code: 'program_error', message: 'The program threw a value that cannot be read.' };
  }
}

/** The engine quotes the compiled code. This puts back what the author wrote, and says what stands in for Node. */
function tidy(message: string): string {
  return clip(message, MAX_MESSAGE_CHARS)
    .replace(/\(0 ?, import_\w+\.([\w$]+)\)/g, '$1')
    .replace(
      /\b(fetch|process|XMLHttpRequest) is not defined$/,
      '$&. A program reaches the outside only through tools.',
    )
    .replace(/\bBuffer is not defined$/, '$&. Use Uint8Array, TextEncoder, TextDecoder, atob and btoa.');
}
