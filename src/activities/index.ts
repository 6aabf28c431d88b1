/** Every activity, under the name that it has in Temporal history. The names and arguments are a stored format. */
import { modelTurn, type TurnNeeds } from '../agent/turn.ts';
import type { WorkshopNeeds } from '../authoring/workshop.ts';
import type { ModelAttempt, Turn } from '../domain/agent.ts';
import type { Advance, Closed } from '../domain/program.ts';
import type { RunKind, RunRef } from '../domain/run.ts';
import type { Programs } from '../programs/programs.ts';
import { closeRun, type Closing } from '../runs/close.ts';
import type { RunOpener } from '../runs/open.ts';
import type { Asking, Questions, Settling } from '../runs/questions.ts';
import type { Store } from '../store/store.ts';
import { authoringActivities } from './authoring.ts';
import { callActivities, type CallNeeds } from './calls.ts';
import { activity, delivered, type Host } from './context.ts';

export type Activities = ReturnType<typeof createActivities>;

interface Needs {
  host: Host;
  store: Store;
  opener: RunOpener;
  questions: Questions;
  programs: Programs;
  calls: CallNeeds;
  agent: TurnNeeds;
  workshop: WorkshopNeeds;
}

export function createActivities({ host, store, opener, questions, programs, calls, agent, workshop }: Needs) {
  return {
    openRun: (ref: RunRef, kind: RunKind, input: unknown) =>
      delivered(host, (delivery) => opener.open(ref, delivery, kind, input)),
    closeRun: activity(host, (run, closing: Closing) => closeRun(store, run, closing)),
    saveState: activity(host, (run, piece: string) => store.blobs.putValue(piece, run.execution)),
    loadState: activity(host, (_run, hash: string) => store.blobs.getValue<string>(hash)),

    requestApproval: activity(host, (run, asking: Asking) => questions.open(run, asking)),
    recordDecision: activity(host, (run, settling: Settling) => questions.settle(run, settling)),

    advance: activity(host, (run, request: Advance) => programs.advance(run, request)),
    closeProgram: activity(host, (run, closed: Closed) => programs.close(run, closed)),
    modelTurn: activity(host, (run, turn: Turn, attempt: ModelAttempt) => modelTurn(agent, run, turn, attempt)),
    ...callActivities(host, calls),
    ...authoringActivities(host, workshop, agent.models),
  };
}
