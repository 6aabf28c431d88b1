import type { Caller, Outcome } from '../domain/call.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { IsolateLost, type ProgramEnd } from '../sandbox/types.ts';
import { digest } from '../store/hash.ts';
import { Clock } from './clock.ts';
import { Instance } from './instance.ts';
import { LiveProgram } from './live.ts';

export interface Beginning {
  path: string;
  code: string;
  input: Wire;
  caller: Caller;
  /** It will have a journal. */
  durable?: boolean;
}

/** A program that has yet to take its first step, or why it does not compile. */
export async function begin(run: ActiveRun, beginning: Beginning, alone: boolean): Promise<LiveProgram | ProgramEnd> {
  const { path, code, input, caller } = beginning;
  const { sandbox, config } = run.runtime;
  const compiled = await sandbox.compile(code, config.limits);
  if ('error' in compiled) return { status: 'failed', error: compiled.error };
  // The seed is the call's, so that a reset draws the same numbers and its writes keep their keys.
  const origin = { ...compiled, input, caller, limits: config.limits, seed: digest(run.execution, path) };
  const clock = beginning.durable ? await Clock.recall(run.store.clocks, run.execution, origin) : new Clock();
  return new LiveProgram(run, path, new Instance(run, origin, clock, alone));
}

/** When a child process dies, each of its programs starts over alone, where a death can only be its own. */
export async function aloneIfLost<T>(work: (alone: boolean) => Promise<T>): Promise<T> {
  try {
    return await work(false);
  } catch (error) {
    if (error instanceof IsolateLost) return work(true);
    throw error;
  }
}

export function outcomeOf(end: ProgramEnd): Outcome<Wire> {
  return end.status === 'returned' ? { status: 'done', value: end.value } : end;
}
