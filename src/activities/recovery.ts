import type { Client as Temporal } from '@temporalio/client';
import type { UnansweredCalls } from '../calls/unanswered.ts';
import type { Call } from '../domain/call.ts';
import type { Failure } from '../domain/errors.ts';
import type { JobRecords } from '../recovery/job.ts';
import { openWrites } from '../recovery/open-writes.ts';
import type { Resumes } from '../recovery/resume.ts';
import type { Undos } from '../recovery/undo.ts';
import { activity, delivered, type Host } from './context.ts';

export interface RecoveryNeeds {
  store: JobRecords;
  unansweredCalls: UnansweredCalls;
  undos: Undos;
  resumes: Resumes;
  temporal: Temporal;
}

export function recoveryActivities(host: Host, { store, unansweredCalls, undos, resumes, temporal }: RecoveryNeeds) {
  return {
    openWrites: activity(host, (run, after: string) => openWrites(store, unansweredCalls, run, after)),
    listUndos: activity(host, (run) => undos.list(run)),
    loadUndos: activity(host, (_run, page: string) => store.blobs.getValue<Call[]>(page)),
    reportUndo: activity(host, (run, stopped: Failure | null) => undos.report(run, stopped ?? undefined)),
    // Temporal lets no workflow do this to itself.
    cancelAgain: (runId: string) =>
      delivered(host, async ({ workflowRun }) => {
        await temporal.workflow.getHandle(runId, workflowRun).cancel();
      }),
    beginResume: activity(host, (run) => resumes.begin(run)),
    closeResume: activity(host, (run) => resumes.close(run)),
  };
}
