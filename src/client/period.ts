/** Times as people give them. One that could mean two things is refused. */
import { TZDate } from '@date-fns/tz';
import { z } from 'zod';
import { durationMs, MINUTES_OR_MONTHS } from '../domain/duration.ts';
import { ToolwrightError } from '../domain/errors.ts';
import type { Moment, Period } from '../domain/record.ts';
import { clip } from '../domain/text.ts';
import type { Span } from '../store/pages.ts';

const FORMS = 'Give a duration such as "7d", a date such as "2026-03-31", or a time such as "2026-03-31T09:00Z".';
const DATED = /^(?<date>\d{4}-\d\d-\d\d)(?:[T ](?<time>\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(?<zone>Z|[-+]\d\d:?\d\d)?)?$/i;

/** A date begins at midnight in `timeZone`. Throws `invalid_input`. */
export function spanOf({ since, until }: Period, timeZone = 'UTC', now = Date.now()): Span {
  const timeOf = (name: string, moment?: Moment): number | undefined => {
    const time = moment === undefined ? undefined : parse(moment, timeZone, now);
    if (typeof time !== 'string') return time;
    throw new ToolwrightError('invalid_input', `${name} "${clip(String(moment), 100)}" ${time}`);
  };
  const span = { since: timeOf('since', since), until: timeOf('until', until) };
  if (span.since === undefined || span.until === undefined || span.since < span.until) return span;
  const [from, to] = [span.since, span.until].map((time) => new Date(time).toISOString());
  throw new ToolwrightError(
    'invalid_input',
    `since (${from}) must be earlier than until (${to}), which is not included. For one day, give the next as until.`,
  );
}

/** Gives what is wrong, if it is no time. */
function parse(moment: Moment, timeZone: string, now: number): number | string {
  if (moment instanceof Date) return moment.getTime();
  if (MINUTES_OR_MONTHS.test(moment))
    return 'could mean minutes or months. Give minutes as in "3m", or days as in "90d".';
  const ago = /^\d/.test(moment) && moment.length < 100 ? durationMs(moment) : undefined;
  if (ago !== undefined) return Math.max(0, now - ago);

  const { date, time, zone } = DATED.exec(moment)?.groups ?? {};
  if (date === undefined) {
    const isUnordered = /^\d\d?[-/.]\d\d?[-/.]\d+$/.test(moment);
    return `${isUnordered ? 'does not say which part is the month' : 'is not a time'}. ${FORMS}`;
  }
  if (!z.iso.date().safeParse(date).success) return 'is not a day of the calendar.';
  if (time === undefined) {
    const [year, month, day] = date.split('-').map(Number);
    return new TZDate(year!, month! - 1, day!, timeZone).getTime();
  }
  if (zone === undefined) return `has no time zone. Add one, as in "${date}T${time}Z" or "${date}T${time}+02:00".`;
  const parsed = Date.parse(`${date}T${time}${zone.toUpperCase()}`);
  return Number.isNaN(parsed) ? 'is not a time of day.' : parsed;
}

/** The fields of a `Period`, for a schema. */
export const periodOptions = {
  since: z.union([z.string(), z.date()], 'expected a Date, or text such as "7d" or "2026-03-31"').optional(),
  until: z.union([z.string(), z.date()], 'expected a Date, or text such as "7d" or "2026-03-31"').optional(),
};
