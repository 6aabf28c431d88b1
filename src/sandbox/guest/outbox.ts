// Collects what the program does until the host takes it. The first end stands, and nothing after it is recorded.
import type { Failure } from '../../domain/errors.ts';
import { KB, MB } from '../../domain/limits.ts';
import { encodeValue, sizeOf, type Wire } from '../../domain/wire.ts';
import { tooLarge, tooManyCalls, tooMuchLog } from '../exceeded.ts';
import { type Attachment, type GuestReport, type GuestSettings, type PackedWire, packWire } from '../protocol.ts';
import { toError, toFailure } from './failures.ts';
import { unhandled } from './promise.ts';

const { stringify } = JSON;

let limits: GuestSettings['limits'];
let requests: GuestReport['requests'] = [];
let logs: string[] = [];
let attachments: Attachment[] = [];
let end: GuestReport['end'];
let lastId = 0;
let lastSentId = 0;
let logged = 0;

export function begin(given: GuestSettings['limits']): void {
  limits = given;
}

export function hasEnded(): boolean {
  return end !== undefined;
}

export function hasReturned(): boolean {
  return end !== undefined && 'value' in end;
}

export function newestId(): number {
  return lastId;
}

/** Later requests came after the end, so the host never heard of them. */
export function sentUpTo(): number {
  return lastSentId;
}

/** Ends the program even if it catches the throw. */
function abort(failure: Failure): never {
  const error = toError(failure);
  fail(error);
  throw error;
}

export function nextId(): number {
  if (lastId >= limits.calls) abort(tooManyCalls(limits.calls));
  return ++lastId;
}

export function send(request: GuestReport['requests'][number]): void {
  if (end) return;
  requests.push(request);
  lastSentId = lastId;
}

export function pack(wire: Wire, what: string): PackedWire {
  if (sizeOf(wire) > limits.resultMb * MB) throw toError(tooLarge(what, limits.resultMb));
  return packWire(wire, attachments);
}

export function log(line: string): void {
  logged += line.length + 1;
  if (logged > limits.logKb * KB) abort(tooMuchLog(limits.logKb));
  if (!end) logs.push(line);
}

export function finish(result: unknown): void {
  try {
    const value = pack(encodeValue(result, 'the result'), 'The result');
    end ??= { value };
  } catch (error) {
    fail(error);
  }
}

export function fail(thrown: unknown): void {
  const error = toFailure(thrown);
  end ??= { error };
}

/** Nothing can wake a program that awaits no call and no timer. A rejection that it missed is the likely reason. */
export function failAsStuck(): void {
  for (const [promise, reason] of unhandled) {
    unhandled.delete(promise);
    return fail(reason);
  }
  const message = 'The program awaits a promise that nothing will ever settle: no tool call or timer is pending.';
  end = { error: { code: 'program_error', message } };
}

export function take(closing?: Pick<GuestReport, 'unhandled' | 'left'>): string | Attachment[] {
  const report = stringify({ requests, logs, end, ...closing } satisfies GuestReport);
  const taken = attachments.length === 0 ? report : [report, ...attachments];
  requests = [];
  logs = [];
  attachments = [];
  return taken;
}
