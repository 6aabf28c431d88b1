import type { Done, Failed } from '../domain/call.ts';
import { causes, type StrategyError } from '../domain/cascade.ts';
import { clip } from '../domain/text.ts';
import type { Frame } from './frame.ts';

export const MAX_ERROR_CHARS = 500;

/** Goes down `names` one at a time, until one answers or fails in a way that forbids a fallback. */
export async function tryStrategies<Value>(
  frame: Frame,
  names: string[],
  tryOne: (frame: Frame, name: string, errors: StrategyError[]) => Promise<Done<Value> | Failed>,
): Promise<Done<Value> | Failed | { status: 'exhausted'; errors: StrategyError[] }> {
  const errors: StrategyError[] = [];
  for (const name of names) {
    const outcome = await frame.nest(`strategy:${name}`, (inner) => tryOne(inner, name, [...errors]));
    if (outcome.status === 'done' || !outcome.fallback) return outcome;
    errors.push({ strategy: name, message: clip(outcome.error.message, MAX_ERROR_CHARS) });
  }
  return { status: 'exhausted', errors };
}

/** The end of an attempt's summary: why it is being made. */
export function because(errors: StrategyError[], attempt: number, lastError: string | undefined): string {
  if (attempt > 1) return `, attempt ${attempt}, after: ${lastError}`;
  return errors.length > 0 ? `, because ${causes(errors.slice(-1))}` : '';
}
