/** What the flags of a command that starts runs, now or later, ask of those runs. */
import type { RunOptions } from '../client.ts';
import type { JsonObject } from '../domain/json.ts';
import { checkFile, objectArgument } from './input.ts';
import { demand, type Caller, type TokenFlags } from './token.ts';

export interface RunFlags extends TokenFlags {
  file?: string[];
  scope?: string;
  context?: string;
  tools?: string[];
  plan?: boolean;
  dryRun?: boolean;
  atomic?: boolean;
}

type Options = Omit<RunOptions, 'id' | 'files'> & { files: string[] };

/** `by` comes from the token alone, because the client vouches for it. */
export async function runOptionsOf(flags: RunFlags, caller: Caller | undefined): Promise<Options> {
  const { file: files = [], scope, tools, plan, dryRun, atomic } = flags;
  const context = await objectArgument(flags.context, '--context');
  await Promise.all(files.map(checkFile));
  const options = { scope, context, files, tools, plan, dryRun, atomic };
  if (caller === undefined) return options;

  demand(caller, 'start');
  const { scopeFor } = await import('../http/tokens.ts');
  return {
    ...options,
    by: caller.name,
    scope: caller.scopes ? scopeFor(caller, scope) : scope,
    context: caller.context ? { ...context, ...(caller.context as JsonObject) } : context,
  };
}
