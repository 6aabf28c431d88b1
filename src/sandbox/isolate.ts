import { hash } from 'node:crypto';
import type { Failure } from '../domain/errors.ts';
import { MB } from '../domain/limits.ts';
import { sizeOf } from '../domain/wire.ts';
import type { Answer, Child, Death } from './child.ts';
import { tooLarge, tooMuchCpu, tooMuchMemory } from './exceeded.ts';
import type { Home, Pool, Tenant } from './pool.ts';
import {
  type Attachment,
  type GuestSettings,
  type Opening,
  type Outgoing,
  packWire,
  type StepMessage,
  type StepReply,
} from './protocol.ts';
import { ReportReader } from './reports.ts';
import { type Bundle, type Delivery, type Isolate, IsolateLost, type StartOptions, type Step } from './types.ts';

/** Replayed work may take this many times the CPU limit, and counts against later work at this rate. */
const REPLAY_ALLOWANCE = 4;
const REPLAY_RATE = 0.5;

/**
 * The isolate's own timeout goes by the clock, which on a busy machine runs ahead of CPU time. A program that it
 * stops too early is lost, not failed, and then gets much longer when it is alone.
 */
const CLOCK_PER_CPU = { shared: 1.25, alone: 10 };

/** isolated-vm takes no smaller limit. */
const MIN_MEMORY_MB = 8;

const TAMPERED: Failure = {
  code: 'program_error',
  message:
    'The program broke the runtime that it shares built-in objects with. Leave globals and prototypes as they are.',
};

/** The parent's side of one program. It keeps the account of CPU time, and says whose fault a death is. */
export class PooledIsolate implements Isolate {
  readonly #pool: Pool;
  readonly #bundle: Bundle;
  readonly #options: StartOptions;
  readonly #reports: ReportReader;
  readonly #tenant: Tenant;
  #home: Home | undefined;
  #interrupt: ((answer: { death: Death }) => void) | undefined;
  #disposed = false;
  #cpuMs = 0;

  constructor(pool: Pool, bundle: Bundle, options: StartOptions) {
    this.#pool = pool;
    this.#bundle = bundle;
    this.#options = options;
    this.#reports = new ReportReader(options.limits, bundle.positions);
    const { scope, depth = 0, alone = false, limits } = options;
    this.#tenant = { scope, depth, alone, memoryMb: limits.memoryMb };
  }

  async step(deliveries: Delivery[], { replay = false } = {}): Promise<Step> {
    if (this.#disposed) throw new IsolateLost('The isolate was disposed.');
    try {
      const step = await this.#step(deliveries, replay);
      if (step.end) this.dispose();
      return step;
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  park(onDropped: () => void): void {
    this.#tenant.drop = (): void => {
      this.dispose();
      onDropped();
    };
    this.#pool.touch(this.#tenant);
  }

  unpark(): void {
    this.#tenant.drop = undefined;
  }

  dispose(): void {
    if (this.#disposed) return;
    this.#disposed = true;
    this.#interrupt?.({ death: { why: 'closed', detail: 'the isolate was disposed' } });
    this.#pool.release(this.#tenant);
  }

  /** A process that has started, so that no time before then is the program's. */
  async #place(): Promise<Home> {
    const home = await new Promise<Home | undefined>((resolve, reject) => {
      this.#interrupt = (): void => resolve(undefined);
      this.#pool.place(this.#tenant).then((found) => found.child.started.then(() => resolve(found)), reject);
    });
    if (!home || this.#disposed) throw new IsolateLost('The isolate was disposed.');
    return home;
  }

  async #step(deliveries: Delivery[], replay: boolean): Promise<Step> {
    const { limits, input, alone = false } = this.#options;
    const first = !this.#home;
    if (first && sizeOf(input) > limits.resultMb * MB) return failed(tooLarge('The input', limits.resultMb));
    const { child, id } = (this.#home ??= await this.#place());

    const cpuMs = Math.max(0, limits.cpu * (replay ? REPLAY_ALLOWANCE : 1) - this.#cpuMs);
    // In tenths of the limit, because isolated-vm starts a thread for each deadline that is nearer than all before it.
    const roundedMs = (Math.ceil((10 * cpuMs) / limits.cpu) * limits.cpu) / 10;
    const timeoutMs = Math.min(Math.ceil(roundedMs * CLOCK_PER_CPU[alone ? 'alone' : 'shared']) + 50, 2 ** 31 - 1);
    const attachments: Outgoing[] = [];
    const open = first ? this.#opening(child, attachments) : undefined;
    const packed = deliveries.map((delivery) => this.#pack(delivery, attachments));

    const answer = await new Promise<Answer>((resolve, reject) => {
      this.#interrupt = resolve;
      child
        .step({ type: 'step', isolate: id, open, deliveries: packed, cpuMs, timeoutMs }, attachments)
        .then(resolve, reject);
    });
    if ('death' in answer) return failed(this.#blame(answer.death));
    this.#cpuMs += answer.reply.cpuMs * (replay ? REPLAY_RATE : 1);
    const step = this.#read(answer.report);
    if (answer.reply.stopped) return this.#stopped(answer.reply.stopped, step);
    return step.end || this.#reports.waitsAfter(deliveries) ? step : failed(TAMPERED);
  }

  #opening(child: Child, attachments: Outgoing[]): Opening {
    const { runtime = '', program = '', positions: _, ...libraries } = this.#bundle;
    const { now: clock, seed, limits, input } = this.#options;
    const now = typeof clock === 'number' ? clock : clock();
    const digest = hash('sha256', seed, 'buffer');
    const settings: GuestSettings = {
      lossy: input.lossy,
      now,
      seed: [0, 4, 8, 12].map((offset) => digest.readInt32LE(offset)),
      limits,
      placed: [...this.#reports.placed.keys()],
    };
    return {
      memoryMb: Math.max(MIN_MEMORY_MB, Math.ceil(limits.memoryMb)),
      runtime: child.share(runtime),
      libraries: Object.values(libraries).map((code) => child.share(code)),
      program: attachments.push(program) - 1,
      settings: JSON.stringify(settings),
      input: packWire(input, attachments),
    };
  }

  #pack({ id, now, value, error }: Delivery, attachments: Outgoing[]): StepMessage['deliveries'][number] {
    const { resultMb } = this.#options.limits;
    const failure = value && sizeOf(value) > resultMb * MB ? tooLarge("The tool's result", resultMb) : error;
    if (!failure) return { id, now, value: value && packWire(value, attachments) };
    this.#reports.allow(failure.code);
    return { id, now, error: JSON.stringify(failure) };
  }

  #read(report: Attachment[]): Step {
    try {
      return this.#reports.read(report);
    } catch {
      return failed(TAMPERED);
    }
  }

  /** A step that was cut short keeps its logs. Its requests are dropped, as how far it got is a matter of chance. */
  #stopped({ why, detail }: NonNullable<StepReply['stopped']>, { logs, end }: Step): Step {
    const { limits, alone } = this.#options;
    // It passed another limit, caught the error and carried on.
    if (end?.status === 'failed' && end.error.code === 'limit_exceeded') return failed(end.error, logs);
    if (why === 'memory') return failed(tooMuchMemory(limits.memoryMb), logs);
    if (why === 'broken')
      return failed({ code: 'program_error', message: `The program could not run: ${detail}` }, logs);
    if (why === 'starved' && !alone)
      throw new IsolateLost('The machine was too busy to give the program its CPU time.');
    return failed({ ...tooMuchCpu(limits.cpu), ...this.#reports.positionIn(detail) }, logs);
  }

  #blame({ why, detail, proven }: Death): Failure {
    const { limits, alone } = this.#options;
    if (why === 'unstarted') return { code: 'unavailable', message: detail };
    if (why === 'closed' || !(alone || proven)) throw new IsolateLost(`The sandbox's process ended: ${detail}.`);
    if (why === 'cpu') return tooMuchCpu(limits.cpu);
    if (why === 'memory') return tooMuchMemory(limits.memoryMb);
    const message = `The program brought down its process (${detail}), most likely by using too much memory (limits.memoryMb). Work on less data at a time, or raise the limit.`;
    return { code: 'limit_exceeded', message, limit: 'memoryMb' };
  }
}

function failed(error: Failure, logs: string[] = []): Step {
  return { requests: [], logs, end: { status: 'failed', error } };
}
