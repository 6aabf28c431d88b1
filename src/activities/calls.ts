import { attemptCall, FIRST_ATTEMPT } from '../calls/attempt.ts';
import * as drop from '../calls/drop.ts';
import * as made from '../calls/made.ts';
import { recordAttempt } from '../calls/timeline.ts';
import * as unknown from '../calls/unknown.ts';
import type { Settlement } from '../domain/approval.ts';
import type { Attempt, AttemptResult, Call, Outcome, SubProgram, Unknown } from '../domain/call.ts';
import type { JsonSchema, Payload } from '../domain/json.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { packResult, unpackCall, unpackOutcome } from '../runs/payloads.ts';

export async function callTool(run: ActiveRun, packed: Call, attempt: Attempt): Promise<AttemptResult> {
  const began = Date.now();
  const call = await unpackCall(run, packed);
  const result = await attemptCall(run, call, attempt, run.delivery.signal);
  await recordAttempt(run, call, attempt, result, { durationMs: Date.now() - began });
  return packResult(run, result);
}

export async function dropCall(run: ActiveRun, packed: Call, dropping: drop.Dropping): Promise<AttemptResult> {
  const call = await unpackCall(run, packed);
  const result = await drop.dropCall(run, call, dropping);
  await recordAttempt(run, call, FIRST_ATTEMPT, result, { durationMs: 0, failedAs: dropping.status });
  return packResult(run, result);
}

export async function finishTool(
  run: ActiveRun,
  packed: Call,
  { output, degradation, outcome }: Pick<SubProgram, 'output' | 'degradation'> & { outcome: Outcome },
): Promise<Outcome> {
  const call = await unpackCall(run, packed);
  const schema = await run.store.blobs.unpackValue<JsonSchema | null>(output);
  const result = await made.finishTool(run, call, {
    output: schema,
    degradation,
    outcome: await unpackOutcome(run, outcome),
  });
  await recordAttempt(run, call, FIRST_ATTEMPT, result, { durationMs: 0 });
  return packResult(run, result);
}

export async function reconcileWrite(
  run: ActiveRun,
  packed: unknown.InDoubt<Payload>,
): Promise<Outcome | 'not-yet' | null> {
  const doubt = { ...packed, call: await unpackCall(run, packed.call) };
  const found = await unknown.reconcileWrite(run, doubt);
  return found === 'not-yet' ? found : cleared(run, doubt, found);
}

export async function settleWrite(
  run: ActiveRun,
  packed: unknown.InDoubt<Payload>,
  settlement: Settlement,
): Promise<Outcome | Unknown | null> {
  const doubt = { ...packed, call: await unpackCall(run, packed.call) };
  const settled = await unknown.settleWrite(run, doubt, settlement);
  return settled?.status === 'unknown' ? settled : cleared(run, doubt, settled);
}

async function cleared(
  run: ActiveRun,
  { call, attempt }: unknown.InDoubt,
  outcome: Outcome<Wire> | null,
): Promise<Outcome | null> {
  if (outcome === null) return null;
  await recordAttempt(run, call, attempt, outcome, { durationMs: 0 });
  return packResult(run, outcome);
}
