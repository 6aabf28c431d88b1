import type { Failure } from '../domain/errors.ts';
import type { Limits } from '../domain/limits.ts';
import type { Wire } from '../domain/wire.ts';

/**
 * Everything that a program needs in order to run again exactly: its code with its libraries, and the guest runtime.
 * Each part is stored as its own blob, so a part that many programs share is stored once.
 */
export type Bundle = Record<string, string>;

/** What a program asks for. Ids count up from 1, in the order of asking. */
export type GuestRequest =
  | { kind: 'call'; id: number; tool: string; args: Wire; line?: number }
  /** `at` is the guest's clock when it asked, plus the delay. */
  | { kind: 'timer'; id: number; at: number }
  | { kind: 'clear-timer'; id: number };

/** The answer to one request. `now` becomes the guest's clock. A timer has neither a value nor an error. */
export interface Delivery {
  id: number;
  now: number;
  value?: Wire;
  error?: Failure;
}

export type ProgramEnd =
  | {
      status: 'returned';
      value: Wire;
      /** Says what work it left undone, if any, in a sentence or two. What lost a race does not count. */
      unfinished?: string;
      /** The calls that lost a race, and whose results it never looked at. */
      givenUp?: number[];
    }
  | { status: 'failed'; error: Failure };

/** What the guest did before it could go no further. */
export interface Step {
  requests: GuestRequest[];
  /** The lines printed during this step. */
  logs: string[];
  /** The program is over, and its isolate is gone. */
  end?: ProgramEnd;
}

/** Decides which processes a program may run in. */
export interface Placement {
  /** Programs of different scopes never share a process, even one after the other. */
  scope: string;
  /** Greater than that of any program that waits for this one, or a full pool could keep both waiting. Default: 0. */
  depth?: number;
}

export interface StartOptions extends Placement {
  input: Wire;
  /** The guest's clock until the first delivery. A function is called once the program has a process. */
  now: number | (() => number);
  /** Seeds `Math.random`. */
  seed: string;
  limits: Limits;
  /** Gives it a child process to itself, as after an `IsolateLost`. */
  alone?: boolean;
}

/**
 * One running program. The same bundle, options and deliveries always give the same requests, logs and end,
 * however the deliveries are grouped into steps.
 */
export interface Isolate {
  /**
   * Delivers each in turn, draining microtasks after each, and stops early at the program's end. The first step also
   * starts the program, after any wait for a process, and may have no deliveries. One step at a time. Rejects only
   * with `IsolateLost`.
   *
   * `replay` marks work that once fitted the CPU limit, and so must not fail it by running a little slower.
   */
  step(deliveries: Delivery[], options?: { replay?: boolean }): Promise<Step>;
  /** Until `unpark`, the sandbox may dispose of it to make room for another program, and then calls `onDropped`. */
  park(onDropped: () => void): void;
  unpark(): void;
  /** Safe to call twice, and during a step. */
  dispose(): void;
}

/** The child process died and this program may be innocent. Replay it with `alone`, where a death is its own. */
export class IsolateLost extends Error {}

export interface SandboxOptions {
  /** Pure-JavaScript packages that programs may import, besides the vetted ones. */
  libraries: string[];
  /** The folder that those packages resolve from. */
  resolveDir: string;
  /** `auto` uses bubblewrap where it works; `required` refuses to run without it. */
  bubblewrap: 'auto' | 'required' | 'off';
}

export interface Library {
  name: string;
  /** A few lines for a model: what it is for and how to call it here. */
  usage: string;
}

export interface Layer {
  name: string;
  on: boolean;
  detail: string;
}

/** `badImport`: it imports what programs may not, or cannot. */
export type Compiled = { bundle: Bundle } | { error: Failure; badImport?: true };

export interface Sandbox {
  /** What programs may import. */
  readonly libraries: Library[];
  compile(source: string, limits: Limits): Promise<Compiled>;
  open(bundle: Bundle, options: StartOptions): Isolate;
  /** Which layers of containment are on. */
  layers(): Promise<Layer[]>;
  stats(): { processes: number; isolates: number };
  close(): Promise<void>;
}
