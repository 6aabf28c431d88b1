import type { ResolvedConfig } from '../config/config.ts';
import type { JsonObject } from '../domain/json.ts';
import { digest } from '../store/hash.ts';
import { within } from './within.ts';

const IDENTIFY_TIMEOUT_MS = 30_000;

/**
 * Equal for runs of one caller. What was fetched or made for one is never handed to another.
 * When `identify` names nobody, the whole context does: that can keep a caller from its own, but never merges two.
 */
export async function callerOf(
  { identify }: Pick<ResolvedConfig, 'identify'>,
  { scope, context }: { scope: string; context: JsonObject },
): Promise<string> {
  const naming = identify && within(IDENTIFY_TIMEOUT_MS, () => identify(structuredClone(context)));
  const name: unknown = await naming?.catch(() => undefined);
  const isName = (typeof name === 'string' && name !== '') || Number.isFinite(name);
  return digest(scope, isName ? String(name) : context);
}
