/** What a schema cannot see in a call's arguments: a field that was `undefined`, and a number that lacks digits. */
import type { JsonSchema } from '../domain/json.ts';
import { LONG_NUMBER } from '../domain/json-text.ts';
import { clip } from '../domain/text.ts';
import { decodeValue, encodeArguments, formatPath, WireError, type Path, type Wire } from '../domain/wire.ts';
import { placeOf, withLongNumbers, type Place } from './places.ts';
import type { Checked, Schema } from './schema.ts';
import type { Tool } from './tool.ts';

export async function checkArguments(
  { input, kind }: { input: Schema; kind?: Tool['kind'] },
  args: Wire,
): Promise<Checked> {
  const problem = args.unset && unsetProblem(placeOf(input.json), args.unset);
  if (problem) return { ok: false, problem };
  const value = decodeValue(args);
  if (!LONG_NUMBER.test(args.json)) return input.check(value);
  try {
    // A model's provider, or another language's client, may have rounded one before it got here.
    encodeArguments(value, 'them');
  } catch (error) {
    if (error instanceof WireError) return { ok: false, problem: error.message.replace(/\.$/, '') };
    throw error;
  }
  // A server is sent the digits as they are.
  if (kind === 'mcp') return input.check(value);
  const read = readLongNumbers(value, input.json);
  return read.ok ? input.check(read.value) : read;
}

/** Where the schema takes only a number, a string of many digits is that number if it has them all, or else refused. */
export function readLongNumbers(given: unknown, schema: JsonSchema): Checked {
  let problem: string | undefined;
  const value = withLongNumbers(
    given,
    () => placeOf(schema),
    (digits, path) => {
      if (String(Number(digits)) === digits) return Number(digits);
      problem ??=
        `${formatPath(path) || 'it'} takes a number, and a number cannot keep every digit of ${clip(digits, 50)}. ` +
        'Never round an id or an amount: the schema has to take it as a string';
      return digits;
    },
  );
  return problem === undefined ? { ok: true, value } : { ok: false, problem };
}

/** Left out of `{ where: { id: undefined } }`, the one condition would be gone, and every row would match. */
function unsetProblem(root: Place, unset: Path[]): string | undefined {
  const lost = unset.find((path) => {
    const holder = path.slice(0, -1).reduce((place, key) => place.at(key), root);
    return !holder.declares(String(path.at(-1))) && holder.isOpen();
  });
  return (
    lost &&
    `${clip(formatPath(lost), 200)} is undefined, and is not an optional field. Give it a value, or leave it out`
  );
}
