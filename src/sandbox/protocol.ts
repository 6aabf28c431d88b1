// What the parent, the child process and the guest say to each other.
//
// A waiting run keeps the guest runtime that it started with, so `GuestApi`, `GuestSettings`, `PackedWire` and
// `GuestReport` are a stored format: add to them, and never change what is there.
import type { Failure } from '../domain/errors.ts';
import type { Limits } from '../domain/limits.ts';
import type { Wire } from '../domain/wire.ts';

/** Long text and bytes travel beside a message, which names them by index, so that they are never escaped. */
export type Attachment = string | Uint8Array;

/** What is sent may also be text that is already in UTF-8. It arrives as a string. */
export type Outgoing = Attachment | { utf8: Uint8Array };

export interface PackedWire {
  json: string | number;
  binaries?: { path: (string | number)[]; data: number }[];
  lossy?: Wire['lossy'];
}

const INLINE_CHARS = 2048;

export function packWire(wire: Wire, attachments: Outgoing[]): PackedWire {
  if (wire.utf8) return { json: attachments.push({ utf8: wire.utf8 }) - 1 };
  const { json, binaries, lossy } = wire;
  return {
    json: json.length <= INLINE_CHARS ? json : attachments.push(json) - 1,
    binaries: binaries?.map(({ path, data }) => ({ path, data: attachments.push(data) - 1 })),
    lossy,
  };
}

export function unpackWire({ json, binaries, lossy }: PackedWire, attachments: Attachment[]): Wire {
  const text = typeof json === 'string' ? json : attachments[json];
  if (typeof text !== 'string') throw new TypeError('A value lacks its text.');
  const wire = { json: text, ...(lossy && { lossy }) };
  if (!binaries) return wire;
  return {
    ...wire,
    binaries: binaries.map(({ path, data: index }) => {
      const data = attachments[index];
      if (typeof data !== 'object') throw new TypeError('A value lacks its bytes.');
      return { path, data };
    }),
  };
}

/** The guest's entry points. Only copies of plain data go in and come out. */
export interface GuestApi {
  start(settings: string, input: string, binaries?: Wire['binaries']): void;
  deliver(id: number, now: number, error?: string, json?: string, binaries?: Wire['binaries']): void;
  /** A `GuestReport` as JSON, followed by its attachments when it has any. `null` asks to be called again. */
  take(): string | Attachment[] | null;
}

export interface GuestSettings {
  now: number;
  /** Four 32-bit integers. */
  seed: number[];
  limits: Pick<Limits, 'calls' | 'logKb' | 'resultMb'>;
  /** Of the input. */
  lossy?: Wire['lossy'];
  /** The tools whose calls need no `from`. */
  placed?: string[];
}

/** `stack` holds positions in the generated program, which the parent maps back. */
export type GuestFailure = Omit<Failure, 'line' | 'column'> & { stack?: string };

export interface GuestReport {
  requests: (
    /** `from` is a line and a column of the generated program. Older runtimes never send it. */
    | { kind: 'call'; id: number; tool: string; args: PackedWire; from?: [number, number] }
    | { kind: 'timer'; id: number; at: number }
    | { kind: 'clear-timer'; id: number }
  )[];
  logs: string[];
  end?: { value: PackedWire } | { error: GuestFailure };
  /** With the end: the rejections that nothing ever handled. */
  unhandled?: GuestFailure[];
  /** With a returned value. Older runtimes never send it. */
  left?: Leftovers;
}

/** The work that a program left undone. Calls are given by id. */
export interface Leftovers {
  unawaited: number[];
  /** Their `Promise.all` had rejected. */
  stranded: number[];
  /** They lost a race, and the program never looked at their results, if any came. */
  givenUp: number[];
  /** A timer or a promise would have made further calls. */
  more: boolean;
}

/** The file name of the program in stack traces. */
export const PROGRAM_FILE = 'program.js';

export interface Opening {
  memoryMb: number;
  /** Shared scripts, by the number that a `script` message gave them. */
  runtime: number;
  libraries: number[];
  /** The index of an attachment. */
  program: number;
  settings: string;
  input: PackedWire;
}

export interface StepMessage {
  type: 'step';
  isolate: number;
  open?: Opening;
  deliveries: { id: number; now: number; error?: string; value?: PackedWire }[];
  /** The CPU time that the step may use, and the clock time after which one entry into the guest is stopped. */
  cpuMs: number;
  timeoutMs: number;
  /** Run on the child's main thread: faster, but it would hold up any neighbour. */
  inline: boolean;
}

export type ParentMessage = StepMessage | { type: 'script'; id: number } | { type: 'dispose'; isolate: number };

/** The answer to a step. Its attachments are the guest's report, if there is one, and then the report's own. */
export interface StepReply {
  isolate: number;
  cpuMs: number;
  /** `starved` is a timeout with CPU time to spare. `broken` is any other error from the isolate. */
  stopped?: { why: 'cpu' | 'starved' | 'memory' | 'broken'; detail: string };
}
