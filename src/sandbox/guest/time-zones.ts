// What a program gets for `@date-fns/tz`. The package reads "2026-07-01 12:00" in the machine's zone, which here is UTC,
// and not in the zone that it is given beside it.
import * as zones from '@date-fns/tz';

export * from '@date-fns/tz';

const NAMES_ITS_ZONE = /\dz\b|\b(z|gmt|utc?|[ecmp][sd]t)\b|:\d\d(\.\d+)?\s*([ap]m\s*)?[+-]\d/i;

/** A text with no zone becomes its fields, which the package does read in the zone. */
function fieldsOf(value: unknown): unknown[] {
  if (typeof value !== 'string' || NAMES_ITS_ZONE.test(value)) return [value];
  const date = new Date(value);
  const day = [date.getUTCFullYear(), date.getUTCMonth(), date.getUTCDate()];
  return [...day, date.getUTCHours(), date.getUTCMinutes(), date.getUTCSeconds(), date.getUTCMilliseconds()];
}

function readingTextInZone<T extends typeof zones.TZDateMini>(Zoned: T): T {
  const adapted = new Proxy(Zoned, {
    construct: (_target, args: unknown[], subclass) =>
      Reflect.construct(Zoned, args.length === 2 ? [...fieldsOf(args[0]), args[1]] : args, subclass) as object,
  });
  const tz = (zone: string, ...args: unknown[]): unknown =>
    Reflect.construct(adapted, [...(args.length === 0 ? [Date.now()] : args), zone]);
  return Object.assign(adapted, { tz });
}

export const TZDate = readingTextInZone(zones.TZDate);
export const TZDateMini = readingTextInZone(zones.TZDateMini);

export function tz(zone: string): (value: Date | number | string) => zones.TZDate {
  return (value) => (typeof value === 'string' ? new TZDate(value, zone) : zones.tz(zone)(value));
}
