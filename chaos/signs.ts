import type { Sign } from './steps.ts';

/** In a worker. It resolves unless the worker is killed at this sign. */
export async function tell(sign: Sign, runId: string): Promise<void> {
  const sent = JSON.stringify({ args: { op: sign }, runId, pid: process.pid });
  await (await fetch(`${process.env.CHAOS_SERVICE}/sign?${new URLSearchParams({ sent }).toString()}`)).text();
}
