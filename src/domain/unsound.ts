/** A caller's value that cannot cross is that caller's mistake. */
import { ToolwrightError } from './errors.ts';
import type { Json } from './json.ts';
import { encodeArguments, locate, WireError } from './wire.ts';

/** Throws `invalid_input` in place of a `WireError`. */
export function refusingUnsound<T>(convert: () => T): T {
  try {
    return convert();
  } catch (error) {
    throw error instanceof WireError ? new ToolwrightError('invalid_input', error.message) : error;
  }
}

/** For what is kept as plain JSON, which has no place for bytes. Throws `invalid_input`. */
export function toJson(value: unknown, root: string): Json {
  const { json, binaries } = refusingUnsound(() => encodeArguments(value, root));
  if (!binaries) return JSON.parse(json) as Json;
  throw new ToolwrightError('invalid_input', `${locate(binaries[0]!.path, root)} is bytes. Give them as Base64 text.`);
}
