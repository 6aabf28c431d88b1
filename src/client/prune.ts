import { z } from 'zod';
import type { Pruned } from '../store/prune.ts';
import type { Store } from '../store/store.ts';
import { duration, parseOptions } from '../tools/options.ts';

export interface PruneOptions {
  /** How long ago a run must have finished. Default: `'30d'`. */
  olderThan?: string;
  /** Counts what would go, and removes nothing. Default: false. */
  dryRun?: boolean;
}

/** Strict, so that a misspelt `dryRun` removes nothing. */
const schema = z.strictObject({ olderThan: duration.prefault('30d'), dryRun: z.boolean().default(false) });

export async function prune(store: Store, options: PruneOptions = {}): Promise<Pruned> {
  const { olderThan, dryRun } = parseOptions(schema, options, 'The request to prune');
  const now = Date.now();
  return store.prune({ before: now - olderThan, now, dryRun });
}
