/** The number that `digits` spells, or `digits` itself where a number would be another value, as with a long id. */
export function exactNumber(digits: string): number | string {
  const value = Number(digits);
  if (!Number.isFinite(value)) return digits;
  return /^[-+]?[\d.]+$/.test(digits) && Math.abs(value) > Number.MAX_SAFE_INTEGER ? digits : value;
}

/** `JSON.parse`, except that an integer too long for a number keeps its digits, as a string. */
export function parseJson(text: string): unknown {
  // A reviver is several times slower, and only long numbers need it.
  if (!/(?<![.\d])\d{16}|\de\+?\d{3}/i.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value: unknown, context?: { source?: string }) =>
    typeof value === 'number' ? exactNumber(context!.source!) : value,
  );
}
