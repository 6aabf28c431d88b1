import pidusage from 'pidusage';
import { z } from 'zod';
import { messageOf } from '../domain/errors.ts';
import { MB } from '../domain/limits.ts';
import { encodeParts, frameReader } from './frames.ts';
import type { Launched } from './launcher.ts';
import { linger } from './linger.ts';
import type { Attachment, Outgoing, ParentMessage, StepMessage, StepReply } from './protocol.ts';

export interface Death {
  why: 'cpu' | 'memory' | 'crash' | 'unstarted' | 'closed';
  detail: string;
  /** The running step had the process to itself and passed the limit by itself, so no replay need tell. */
  proven?: boolean;
}

export type Answer = { reply: StepReply; report: Attachment[] } | { death: Death };

interface RunningStep {
  answer(answer: Answer): void;
  inline: boolean;
  startedAt: number;
  /** After this much time, on the clock and on the CPU, the child has failed to stop the step by itself. */
  allowedMs: number;
  /** What the child had used when the watch first saw this step. */
  first?: Usage;
}

/** Bytes, and milliseconds of CPU time. */
type Usage = Pick<pidusage.Status, 'memory' | 'ctime'>;

const WATCH_EVERY_MS = 50;
const GRACE_MS = 1000;
/** A child that neither answers nor computes is given this many times the step's allowance. */
const HANG_FACTOR = 20;
/** Node itself, a spare isolate, and memory that was freed but not yet given back. */
const BASE_MB = 256;
/** An isolate may overshoot its limit between collections. */
const MEMORY_FACTOR = 2;
/** What crosses is held as bytes, as text and as the isolate's copy. */
const FRAME_COPIES = 3;

const replySchema = z.compile(
  z.object({
    isolate: z.number(),
    cpuMs: z.number().min(0),
    stopped: z.object({ why: z.enum(['cpu', 'starved', 'memory', 'broken']), detail: z.string().max(4000) }).optional(),
  }),
) satisfies z.ZodType<StepReply>;

/** The parent's end of one child process: it sends steps, trusts no reply, and watches time and memory from outside. */
export class Child {
  /** The memory limit of each isolate that lives here. */
  readonly residents = new Map<number, number>();
  /** Resolves when the process is ready, or is known never to be. */
  readonly started: Promise<void>;
  death: Death | undefined;
  /** Whether a program that has the process to itself may run on its main thread. */
  mayInline = true;
  /** Called once, when it is next no longer `blocked`. */
  onUnblocked: (() => void) | undefined;

  readonly #steps = new Map<number, RunningStep>();
  readonly #scripts = new Map<string, number>();
  #process: Launched | undefined;
  #unsent: Uint8Array[] = [];
  #watch: NodeJS.Timeout | undefined;
  #peakResidentsMb = 0;
  #largestFrameMb = 0;

  constructor(launching: Promise<Launched>) {
    this.started = launching.then(
      (launched) => this.#attach(launched),
      (error: unknown) => this.kill({ why: 'unstarted', detail: messageOf(error) }),
    );
  }

  /** Its main thread is running a program, so a newcomer would have to wait. */
  get blocked(): boolean {
    return this.#steps.values().some(({ inline }) => inline);
  }

  get #mostMb(): number {
    return BASE_MB + this.#peakResidentsMb * MEMORY_FACTOR + this.#largestFrameMb * FRAME_COPIES;
  }

  async gone(): Promise<void> {
    await this.started;
    await this.#process?.exited;
  }

  /** The number by which the child knows a shared script. Each is sent once. */
  share(code: string): number {
    let id = this.#scripts.get(code);
    if (id === undefined) {
      this.#scripts.set(code, (id = this.#scripts.size));
      this.#send({ type: 'script', id }, [code]);
    }
    return id;
  }

  step(message: Omit<StepMessage, 'inline'>, attachments: Outgoing[]): Promise<Answer> {
    if (this.death) return Promise.resolve({ death: this.death });
    return new Promise((answer) => {
      const inline = this.mayInline && this.residents.size === 1;
      const frameMb = this.#send({ ...message, inline }, attachments);
      const carryingMs = message.deliveries.length / 5 + frameMb * 20;
      const allowedMs = message.cpuMs * 1.5 + carryingMs + GRACE_MS;
      this.#steps.set(message.isolate, { answer, inline, startedAt: performance.now(), allowedMs });
      this.#watch ??= setTimeout(() => void this.#inspect(), WATCH_EVERY_MS);
      this.#watch.ref();
      if (inline) linger();
    });
  }

  admit(isolate: number, memoryMb: number): void {
    this.residents.set(isolate, memoryMb);
    const total = this.residents.values().reduce((sum, mb) => sum + mb);
    this.#peakResidentsMb = this.residents.size === 1 ? total : Math.max(this.#peakResidentsMb, total);
  }

  evict(isolate: number): void {
    this.residents.delete(isolate);
    // Nothing but a kill interrupts the main thread, and an inline step has no neighbour to lose.
    if (this.#steps.get(isolate)?.inline) this.kill({ why: 'closed', detail: 'its program was disposed' });
    // Later, because the child then prepares its next isolate, and could take the core from whoever awaits this one.
    else setImmediate(() => this.#send({ type: 'dispose', isolate }));
  }

  kill(death: Death): void {
    if (this.death) return;
    this.death = death;
    clearTimeout(this.#watch);
    this.#process?.kill();
    for (const step of this.#steps.values()) step.answer({ death });
    this.#steps.clear();
  }

  #attach(launched: Launched): void {
    this.#process = launched;
    if (this.death) return launched.kill();
    const read = frameReader(
      (message, report) => this.#receive(replySchema.parse(message), report),
      () => this.#mostMb * MB,
    );
    launched.channel.on('data', (chunk: Buffer) => {
      try {
        read(chunk);
      } catch {
        this.kill({ why: 'crash', detail: 'a malformed message' });
      }
    });
    void launched.exited.then((how) => {
      const outOfMemory = /out of memory|heap limit|invalid (table |array )?(size|length)|is_heap_oom/i.test(how);
      this.kill({ why: outOfMemory ? 'memory' : 'crash', detail: how.split('\n', 1).join('') });
    });
    for (const step of this.#steps.values()) step.startedAt = performance.now();
    for (const frame of this.#unsent.splice(0)) launched.channel.write(frame);
  }

  /** Returns the size of the frame in MB. */
  #send(message: ParentMessage, attachments?: Outgoing[]): number {
    if (this.death) return 0;
    let frameMb = 0;
    for (const part of encodeParts(message, attachments)) {
      if (this.#process) this.#process.channel.write(part);
      else this.#unsent.push(part);
      frameMb += part.length / MB;
    }
    this.#largestFrameMb = Math.max(this.#largestFrameMb, frameMb);
    return frameMb;
  }

  #receive(reply: StepReply, report: Attachment[]): void {
    const step = this.#steps.get(reply.isolate);
    if (!step) throw new Error('A reply to no step.');
    this.#steps.delete(reply.isolate);
    // The watch is all that keeps this process alive for a step.
    if (this.#steps.size === 0) this.#watch?.unref();
    step.answer({ reply, report });
    const { onUnblocked } = this;
    this.onUnblocked = undefined;
    onUnblocked?.();
  }

  async #inspect(): Promise<void> {
    const pid = this.#steps.size > 0 ? this.#process?.pid : undefined;
    // It fails when the process has just gone, which `exited` reports.
    const usage = pid === undefined ? undefined : await pidusage(pid).catch(() => undefined);
    if (pid !== undefined) this.#judge(usage);
    this.#watch = this.#steps.size > 0 ? setTimeout(() => void this.#inspect(), WATCH_EVERY_MS) : undefined;
  }

  #judge(usage: Usage | undefined): void {
    for (const step of this.#steps.values()) {
      const elapsed = performance.now() - step.startedAt;
      if (elapsed > step.allowedMs * HANG_FACTOR) return this.kill({ why: 'crash', detail: 'no answer' });
      if (!usage) continue;
      const first = (step.first ??= usage);
      if (usage.memory > this.#mostMb * MB) {
        // What earlier programs left behind is not this one's fault.
        const proven = step.inline && usage.memory - first.memory > (this.#mostMb - BASE_MB) * MB;
        return this.kill({ why: 'memory', detail: 'too much memory', proven });
      }
      if (Math.min(elapsed, usage.ctime - first.ctime) > step.allowedMs) {
        return this.kill({ why: 'cpu', detail: 'too much CPU time', proven: step.inline });
      }
    }
  }
}
