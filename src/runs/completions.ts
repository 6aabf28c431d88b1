import type { Client as Temporal } from '@temporalio/client';
import { COMPLETED_SIGNAL } from '../domain/recovery.ts';
import type { Ledger } from '../store/ledger.ts';
import { isGone } from './close.ts';

/** Wakes the runs that wait for this write. The signal says only where to look, so anyone may send it. */
export async function announceCompletion({ completions }: Ledger, temporal: Temporal, key: string): Promise<void> {
  for (const runId of await completions.listeners(key)) {
    await temporal.workflow
      .getHandle(runId)
      .signal(COMPLETED_SIGNAL, { key })
      .catch((error: unknown) => {
        if (!isGone(error)) throw error;
      });
  }
  await completions.remove(key);
}
