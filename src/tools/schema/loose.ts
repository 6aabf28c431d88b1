/** Models fill in optional arguments with `null`, and send lists and numbers as JSON text. */
import { parseArguments } from '../../domain/json-text.ts';
import { isRecord, type Json, type JsonObject } from '../../domain/json.ts';
import { placeOf, typeOf, type Place } from './places.ts';
import type { Schema } from './schema.ts';

/** What a model meant by `args`. A value changes only where the schema has no use for it as it is. */
export async function tighten(args: JsonObject, schema: Schema): Promise<JsonObject> {
  const tight = meant(args, placeOf(schema.typed?.() ?? schema.json)) as JsonObject;
  if (JSON.stringify(tight) === JSON.stringify(args)) return args;
  // A zod schema may prepare its input in ways that its JSON Schema does not show.
  const passes = (value: Json): Promise<boolean> =>
    schema.check(value).then(
      ({ ok }) => ok,
      () => false,
    );
  return schema.refined && !(await passes(tight)) && (await passes(args)) ? args : tight;
}

function meant(value: Json, place: Place): Json {
  if (typeof value === 'string') return place.admits('string') ? value : decoded(value, place);
  if (Array.isArray(value)) return value.map((item, index) => meant(item, place.at(index)));
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).flatMap(([name, item]) => {
    const isBlank = item === null && place.declares(name) && !place.requires(name) && !place.at(name).admits('null');
    return isBlank ? [] : [[name, meant(item, place.at(name))]];
  });
  return Object.fromEntries(fields) as JsonObject;
}

function decoded(text: string, place: Place): Json {
  let value: Json;
  try {
    value = parseArguments(text);
  } catch {
    return text;
  }
  return typeof value !== 'string' && place.admits(typeOf(value)) ? meant(value, place) : text;
}
