import { isUint8Array } from 'node:util/types';
import type IsolatedVM from 'isolated-vm';
import {
  type Attachment,
  type GuestApi,
  PROGRAM_FILE,
  type StepMessage,
  type StepReply,
  unpackWire,
} from '../protocol.ts';

/** The runtime or a library. Its cached code is made here, from our own text, before any program has run beside it. */
export interface SharedScript {
  code: string;
  cachedData?: IsolatedVM.ExternalCopy<ArrayBuffer>;
}

type Outcome = Omit<StepReply, 'isolate'> & { report: Attachment[] };
type Entries = { [Name in keyof GuestApi]: IsolatedVM.Reference };

const COPY = { copy: true } as const;

/** One isolate. The host holds references into it, and it holds none to the host. */
export class Guest {
  readonly #isolate: IsolatedVM.Isolate;
  readonly #context: IsolatedVM.Context;
  readonly #entries: Entries;

  constructor(ivm: typeof IsolatedVM, runtime: SharedScript, memoryMb: number) {
    // The runtime reports rejections. Without a handler, the addon would throw one out of an unrelated call.
    this.#isolate = new ivm.Isolate({ memoryLimit: memoryMb, onUnhandledRejection: () => {} });
    this.#context = this.#isolate.createContextSync();
    this.#load(runtime, 'runtime.js');
    const entry = (name: keyof GuestApi): IsolatedVM.Reference =>
      this.#context.evalSync(`guest.${name}`, { reference: true });
    this.#entries = { start: entry('start'), deliver: entry('deliver'), take: entry('take') };
  }

  async step(message: StepMessage, attachments: Attachment[], libraries: SharedScript[]): Promise<Outcome> {
    const { open, inline, timeoutMs: timeout } = message;
    const timed = { timeout, arguments: COPY, result: COPY };
    // The addon keeps each timeout in memory until it is due. With no neighbour to harm, the parent's watch will do
    // for the runtime's own entry.
    const taken = inline ? { ...timed, timeout: 0 } : timed;
    // Microtasks drain before each entry returns, and inside its timeout.
    const enter = <Name extends keyof GuestApi>(name: Name, ...args: Parameters<GuestApi[Name]>): unknown =>
      this.#entries[name][inline ? 'applySync' : 'apply'](undefined, args, name === 'take' ? taken : timed);

    const before = this.#isolate.cpuTime;
    const cpuMs = (): number => (this.#isolate.isDisposed ? 0 : Number(this.#isolate.cpuTime - before) / 1e6);
    let stopped: Outcome['stopped'];
    let taking: unknown;
    try {
      if (open) {
        for (const library of libraries) this.#load(library, 'library.js');
        this.#context.evalSync(String(attachments[open.program]), { filename: PROGRAM_FILE, timeout });
        const { json, binaries } = unpackWire(open.input, attachments);
        await enter('start', open.settings, json, binaries);
      }
      let left = message.deliveries.length;
      for (const { id, now, error, value } of message.deliveries) {
        if (cpuMs() > message.cpuMs) break;
        const wire = value && unpackWire(value, attachments);
        const delivering = enter('deliver', id, now, error, wire?.json, wire?.binaries);
        if (inline) continue;
        // The isolate's thread runs entries in order, so the last needs no round trip of its own.
        if (--left === 0) taking = enter('take');
        await Promise.allSettled([delivering, taking]);
        await delivering;
      }
      if (cpuMs() > message.cpuMs) stopped = { why: 'cpu', detail: '' };
    } catch (error) {
      stopped = this.#explain(error, cpuMs() > message.cpuMs);
    }
    try {
      // After a timeout too, for the logs.
      let given = await (taking ?? enter('take'));
      while (given === null) given = await enter('take');
      const report = [given].flat();
      if (!report.every((item) => typeof item === 'string' || isUint8Array(item))) throw new TypeError('Not a report.');
      return { cpuMs: cpuMs(), stopped, report };
    } catch (error) {
      return { cpuMs: cpuMs(), stopped: stopped ?? this.#explain(error, cpuMs() > message.cpuMs), report: [] };
    }
  }

  dispose(): void {
    if (!this.#isolate.isDisposed) this.#isolate.dispose();
  }

  #load(shared: SharedScript, filename: string): void {
    const { code, cachedData } = shared;
    const script = this.#isolate.compileScriptSync(code, { filename, cachedData, produceCachedData: !cachedData });
    shared.cachedData ??= (script as IsolatedVM.CachedDataResult).cachedData;
    script.runSync(this.#context, { release: true });
  }

  #explain(error: unknown, overBudget: boolean): Outcome['stopped'] {
    if (this.#isolate.isDisposed) return { why: 'memory', detail: '' };
    const { message, stack = '' } = error instanceof Error ? error : new Error(String(error));
    if (message !== 'Script execution timed out.') return { why: 'broken', detail: message.slice(0, 500) };
    return { why: overBudget ? 'cpu' : 'starved', detail: stack.slice(0, 4000) };
  }
}
