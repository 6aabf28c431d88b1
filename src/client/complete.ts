import { ToolwrightError } from '../domain/errors.ts';
import type { Completion, CompletionVerdict } from '../domain/recovery.ts';
import type { Scopes } from '../domain/run.ts';
import type { Services } from './link.ts';

export interface CompleteOptions {
  /** A write of another scope is not found. */
  scope?: Scopes;
  /** Who says so, for the timeline. */
  by?: string;
}

export async function complete(
  _s: Services,
  _key: string,
  _c: Completion,
  _o: CompleteOptions,
  _t: boolean,
): Promise<CompletionVerdict> {
  throw new ToolwrightError('unavailable', 'Completing is not built yet.');
}
