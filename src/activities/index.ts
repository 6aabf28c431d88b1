/** Every activity, under the name that it has in Temporal history. The names and arguments are a stored format. */
import { modelTurn, type TurnNeeds } from '../agent/turn.ts';
import type { WorkshopNeeds } from '../authoring/workshop.ts';
import type { ModelAttempt, Turn } from '../domain/agent.ts';
import type { Advance, Closed } from '../domain/program.ts';
import type { RunKind, RunRef } from '../domain/run.ts';
import type { Programs } from '../programs/programs.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { closeRun, type Closing } from '../runs/close.ts';
import type { RunOpener } from '../runs/open.ts';
import { recordDecision, requestApproval, type Asking, type Deciding } from '../runs/questions.ts';
import type { Store } from '../store/store.ts';
import { authoringActivities } from './authoring.ts';
import { callActivities, type CallNeeds } from './calls.ts';
import { activity, delivered, type Host } from './context.ts';

export type Activities = ReturnType<typeof createActivities>;

interface Needs {
  host: Host;
  store: Store;
  opener: RunOpener;
  programs: Programs;
  calls: CallNeeds;
  agent: TurnNeeds;
  workshop: WorkshopNeeds;
  timeOfSignal: unknown;
}

export function createActivities({ host, store, opener, programs, calls, agent, workshop, timeOfSignal }: Needs) {
  const shim = (run: ActiveRun): never =>
    ({ ...run, store, emit: run.emit.bind(run), runtime: { timeOfSignal } }) as never;
  return {
    openRun: (ref: RunRef, kind: RunKind, input: unknown) =>
      delivered(host, (delivery) => opener.open(ref, delivery, kind, input)),
    closeRun: activity(host, (run, closing: Closing) => closeRun(store, run, closing)),
    saveState: activity(host, (run, piece: string) => store.blobs.putValue(piece, run.execution)),
    loadState: activity(host, (_run, hash: string) => store.blobs.getValue<string>(hash)),

    requestApproval: activity(host, (run, asking: Asking) => requestApproval(shim(run), asking)),
    recordDecision: activity(host, (run, deciding: Deciding) => recordDecision(shim(run), deciding)),

    advance: activity(host, (run, request: Advance) => programs.advance(run, request)),
    closeProgram: activity(host, (run, closed: Closed) => programs.close(run, closed)),
    modelTurn: activity(host, (run, turn: Turn, attempt: ModelAttempt) => modelTurn(agent, run, turn, attempt)),
    ...callActivities(host, calls),
    ...authoringActivities(host, workshop, agent.models),
  };
}
