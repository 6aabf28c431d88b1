/**
 * Who started a run. Anyone who can reach Temporal can give a workflow any input, so a name in it counts only with a
 * seal that was made from the store's secret.
 */
import { createHmac } from 'node:crypto';
import type { Starter } from '../domain/start.ts';
import { digest } from '../store/hash.ts';
import type { RunRecord } from '../store/runs.ts';

type Request = Pick<RunRecord, 'runId' | 'request' | 'context'>;

export function sealStarter(secret: string, request: Request, by: string, schedule?: string): Starter {
  const sealed = digest(by, request.request, request.context, schedule === undefined ? request.runId : { schedule });
  return { by, schedule, seal: createHmac('sha256', secret).update(sealed).digest('hex') };
}

/** `undefined` when nobody has vouched for it. `starter` is as it came in the input. */
export function starterOf(secret: string, request: Request, starter: Starter | undefined): string | undefined {
  const { by, schedule, seal } = starter ?? {};
  if (typeof by !== 'string' || (schedule !== undefined && !request.runId.startsWith(`${schedule}-`))) return undefined;
  return digest(seal) === digest(sealStarter(secret, request, by, schedule).seal) ? by : undefined;
}
