/** Every activity, under the name that it has in Temporal history. The names and arguments are a stored format. */
import type { Client as Temporal } from '@temporalio/client';
import { modelTurn } from '../agent/turn.ts';
import type { RunKind, RunRef } from '../domain/run.ts';
import { advance } from '../programs/advance.ts';
import { closeProgram } from '../programs/close.ts';
import { closeRun } from '../runs/close.ts';
import { openRun } from '../runs/open.ts';
import { recordDecision, requestApproval } from '../runs/questions.ts';
import type { Runtime } from '../runs/runtime.ts';
import { authoringActivities } from './authoring.ts';
import { callTool, dropCall, finishTool, reconcileWrite, settleWrite } from './calls.ts';
import { activity, delivered } from './context.ts';
import { Wanted } from './wanted.ts';

export type Activities = ReturnType<typeof createActivities>;

/** With `configFile`, a run that named no config begins under that one. */
export function createActivities(runtime: Runtime, temporal: Temporal, configFile?: string) {
  const host = { runtime, wanted: new Wanted(temporal) };
  const { blobs, runs } = runtime.store;
  return {
    openRun: (ref: RunRef, kind: RunKind, input: unknown) =>
      delivered(host, async (delivery) => {
        const opened = await openRun(runtime, ref, delivery, kind, input);
        if (configFile !== undefined) await runs.adopt(ref.execution, configFile);
        return opened;
      }),
    closeRun: activity(host, closeRun),
    saveState: activity(host, (run, piece: string) => blobs.putValue(piece, run.execution)),
    loadState: activity(host, (_run, hash: string) => blobs.getValue<string>(hash)),

    requestApproval: activity(host, requestApproval),
    recordDecision: activity(host, recordDecision),

    // One path under three names, so that history reads as what happened.
    callTool: activity(host, callTool),
    tryStrategy: activity(host, callTool),
    useTool: activity(host, callTool),
    dropCall: activity(host, dropCall),
    finishTool: activity(host, finishTool),
    reconcileWrite: activity(host, reconcileWrite),
    settleWrite: activity(host, settleWrite),

    advance: activity(host, advance),
    closeProgram: activity(host, closeProgram),
    modelTurn: activity(host, modelTurn),
    ...authoringActivities(host),
  };
}
