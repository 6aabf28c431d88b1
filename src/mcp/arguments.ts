import type { Client } from '../client.ts';
import type { JsonObject } from '../domain/json.ts';
import { tighten } from '../tools/schema/loose.ts';
import { toSchema } from '../tools/schema/schema.ts';
import type { Terms } from './runs.ts';

/** A client's calls are written by a model, with a model's slips. The run says what is wrong with an unknown tool. */
export async function meantBy({ tools }: Client, { scope }: Terms, name: string, args: object): Promise<object> {
  const tool = await tools.show(name, { scope }).catch(() => undefined);
  return tool ? tighten(args as JsonObject, toSchema(tool.input, 'input')) : args;
}
