/** Values are wires inside an activity, and payloads in history. */
import type { AttemptResult, Call, Done, Outcome } from '../domain/call.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from './active-run.ts';

export async function packResult<Result extends AttemptResult<Wire> | 'not-yet' | null>(
  run: ActiveRun,
  result: Result,
): Promise<Exclude<Result, Done<Wire>> | Done> {
  const given: AttemptResult<Wire> | 'not-yet' | null = result;
  if (given === null || given === 'not-yet' || given.status !== 'done') return result as Exclude<Result, Done<Wire>>;
  return { ...given, value: await run.pack(given.value) };
}

export async function unpackOutcome({ store }: ActiveRun, outcome: Outcome): Promise<Outcome<Wire>> {
  return outcome.status === 'done' ? { ...outcome, value: await store.blobs.unpack(outcome.value) } : outcome;
}

export async function unpackCall({ store }: ActiveRun, call: Call): Promise<Call<Wire>> {
  return { ...call, args: await store.blobs.unpack(call.args) };
}
