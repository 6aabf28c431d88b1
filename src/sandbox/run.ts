import { randomUUID } from 'node:crypto';
import {
  type Delivery,
  type GuestRequest,
  type Isolate,
  IsolateLost,
  type ProgramEnd,
  type RunOptions,
  type StartOptions,
} from './types.ts';

type Finished = ProgramEnd & { logs: string[] };

const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** Runs a program to its end with no journal, and once more, alone, if its process is lost. */
export async function runToEnd(open: (options: StartOptions) => Isolate, options: RunOptions): Promise<Finished> {
  const { scope, depth, input, limits, signal } = options;
  for (let alone = false; ; alone = true) {
    signal?.throwIfAborted();
    const isolate = open({ scope, depth, input, limits, alone, now: Date.now, seed: randomUUID() });
    try {
      return await drive(isolate, options);
    } catch (error) {
      signal?.throwIfAborted();
      if (alone || !(error instanceof IsolateLost)) throw error;
    }
  }
}

async function drive(isolate: Isolate, { onCall, signal, timers: mode = 'wait' }: RunOptions): Promise<Finished> {
  const logs: string[] = [];
  const ready: Omit<Delivery, 'now'>[] = [];
  /** Soonest last. */
  let timers: { id: number; at: number }[] = [];
  let calls = 0;
  let skippedMs = 0;
  let thrown: { error: unknown } | undefined;
  let wake = (): void => {};

  const now = (): number => Date.now() + skippedMs;

  function stop(): void {
    isolate.dispose();
    wake();
  }

  async function serve({ id, tool, args }: Extract<GuestRequest, { kind: 'call' }>): Promise<void> {
    calls++;
    try {
      ready.push({ id, ...(await onCall(tool, args)) });
    } catch (error) {
      thrown ??= { error };
    }
    calls--;
    wake();
  }

  function accept(requests: GuestRequest[]): void {
    for (const request of requests) if (request.kind === 'call') void serve(request);
    if (requests.every(({ kind }) => kind === 'call')) return;
    const cleared = new Set(requests.filter(({ kind }) => kind === 'clear-timer').map(({ id }) => id));
    timers = [...timers, ...requests.filter((request) => request.kind === 'timer')].filter(
      ({ id }) => !cleared.has(id),
    );
    timers.sort((a, b) => b.at - a.at || b.id - a.id);
  }

  async function nextDeliveries(): Promise<Delivery[]> {
    for (;;) {
      signal?.throwIfAborted();
      if (thrown) throw thrown.error;
      const timer = timers.at(-1);
      // Only an idle program skips, so a timeout never beats the call that it races.
      const skips = mode === 'skip' && calls === 0 && ready.length === 0;
      if (timer && skips) skippedMs += Math.max(0, timer.at - now());
      // One timer at a time, since it may set another that is due before the next.
      if (timer && timer.at <= now()) {
        ready.push({ id: timer.id });
        timers.pop();
      }
      if (ready.length > 0) return ready.splice(0).map((delivery) => ({ ...delivery, now: now() }));
      let timeout: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        wake = resolve;
        if (timer) timeout = setTimeout(resolve, Math.min(timer.at - now(), MAX_TIMEOUT_MS));
      });
      clearTimeout(timeout);
    }
  }

  signal?.addEventListener('abort', stop);
  try {
    for (let deliveries: Delivery[] = []; ; deliveries = await nextDeliveries()) {
      const step = await isolate.step(deliveries);
      for (const line of step.logs) logs.push(line);
      if (step.end) return { ...step.end, logs };
      accept(step.requests);
    }
  } finally {
    signal?.removeEventListener('abort', stop);
    isolate.dispose();
  }
}
