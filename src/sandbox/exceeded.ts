import type { Limits } from '../domain/limits.ts';
import type { Failure } from '../domain/errors.ts';

// Each message names the key to change. This file also runs inside the guest.

function exceeded(problem: string, limit: keyof Limits, advice: string): Failure {
  return { code: 'limit_exceeded', message: `${problem} (limits.${limit}). ${advice}, or raise the limit.`, limit };
}

export function tooMuchCpu(ms: number): Failure {
  return exceeded(`The program used more than ${ms / 1000} s of CPU time`, 'cpu', 'Look for a loop that never ends');
}

export function tooMuchMemory(mb: number): Failure {
  return exceeded(`The program used more than ${mb} MB of memory`, 'memoryMb', 'Work on less data at a time');
}

export function tooManyCalls(calls: number): Failure {
  return exceeded(`The program made more than ${calls} tool calls and timers`, 'calls', 'Ask for more in each call');
}

export function tooMuchLog(kb: number): Failure {
  return exceeded(`The program printed more than ${kb} KB`, 'logKb', 'Print less');
}

export function tooMuchSource(kb: number): Failure {
  return exceeded(`The program's source is over ${kb} KB`, 'sourceKb', 'Pass data as input or in a file');
}

/** `what` starts the sentence: "The result". */
export function tooLarge(what: string, mb: number): Failure {
  return exceeded(`${what} is over ${mb} MB`, 'resultMb', 'Pass less at a time');
}
