import ms from 'ms';
import { ToolwrightError } from './errors.ts';

export const MINUTES_OR_MONTHS = /\d ?M$/;

/** Milliseconds in a duration such as `'30s'` or `'7d'`, or `undefined` when it is not one. A unit is required. */
export function durationMs(text: string): number | undefined {
  const parsed: number | undefined =
    /[a-z]$/i.test(text) && !MINUTES_OR_MONTHS.test(text) ? ms(text as ms.StringValue) : undefined;
  return parsed !== undefined && parsed >= 0 ? Math.round(parsed) : undefined;
}

export function parseDuration(text: string): number {
  const parsed = durationMs(text);
  if (parsed !== undefined) return parsed;
  throw new ToolwrightError(
    'invalid_input',
    `"${text}" is not a duration. Give a unit, as in "30s", "5m" (minutes) or "90d".`,
  );
}

/** For people: "2 hours". */
export function formatDuration(millis: number): string {
  return ms(Math.max(0, Math.round(millis)), { long: true });
}
