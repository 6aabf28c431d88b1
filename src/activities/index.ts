/** Every activity, under the name that it has in Temporal history. The names and arguments are a stored format. */
import type { RunKind, RunRef } from '../domain/run.ts';
import { modelTurn } from '../runtime/agent/turn.ts';
import { closeRun } from '../runtime/close-run.ts';
import { openRun } from '../runtime/open-run.ts';
import { advance } from '../runtime/program/advance.ts';
import { closeProgram } from '../runtime/program/close.ts';
import { recordDecision, requestApproval } from '../runtime/questions.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { authoringActivities } from './authoring.ts';
import { callTool, dropCall, finishTool, reconcileWrite, settleWrite } from './calls.ts';
import { activity, delivered } from './context.ts';

export type Activities = ReturnType<typeof createActivities>;

/** With `configFile`, a run that named no config begins under that one. */
export function createActivities(runtime: Runtime, configFile?: string) {
  const { blobs, runs } = runtime.store;
  return {
    openRun: (ref: RunRef, kind: RunKind, input: unknown) =>
      delivered(runtime, async (delivery) => {
        const opened = await openRun(runtime, ref, delivery, kind, input);
        if (configFile !== undefined) await runs.adopt(ref.execution, configFile);
        return opened;
      }),
    closeRun: activity(runtime, closeRun),
    saveState: activity(runtime, (run, piece: string) => blobs.putValue(piece, run.execution)),
    loadState: activity(runtime, (_run, hash: string) => blobs.getValue<string>(hash)),

    requestApproval: activity(runtime, requestApproval),
    recordDecision: activity(runtime, recordDecision),

    // One path under three names, so that history reads as what happened.
    callTool: activity(runtime, callTool),
    tryStrategy: activity(runtime, callTool),
    useTool: activity(runtime, callTool),
    dropCall: activity(runtime, dropCall),
    finishTool: activity(runtime, finishTool),
    reconcileWrite: activity(runtime, reconcileWrite),
    settleWrite: activity(runtime, settleWrite),

    advance: activity(runtime, advance),
    closeProgram: activity(runtime, closeProgram),
    modelTurn: activity(runtime, modelTurn),
    ...authoringActivities(runtime),
  };
}
