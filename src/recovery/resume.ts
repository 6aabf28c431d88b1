/** Setting a resumed run to work, and accounting for it at its end. */
import { resumeTranscript, type Transcripts } from '../agent/transcripts.ts';
import { inherit } from '../calls/ledger.ts';
import { failed, type Failed } from '../domain/call.ts';
import type { Degradation } from '../domain/confidence.ts';
import { failureOf } from '../domain/errors.ts';
import { count } from '../domain/text.ts';
import type { Resumption } from '../domain/undoing.ts';
import type { Segment } from '../programs/journal.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { checkNothingUndone } from '../runs/sequels.ts';
import type { Stop } from '../store/checkpoints.ts';
import type { Store } from '../store/store.ts';
import { jobState } from './job.ts';
import { standingOf, type StandingRecords } from './standing.ts';

type Records = StandingRecords & Pick<Store, 'checkpoints' | 'programs' | 'runs'>;

export class Resumes {
  readonly #store: Records;
  readonly #transcripts: Transcripts;

  constructor(store: Records, transcripts: Transcripts) {
    this.#store = store;
    this.#transcripts = transcripts;
  }

  /** After its job's open writes have had their chance to be settled. */
  async begin(run: ActiveRun): Promise<Resumption | Failed> {
    const store = this.#store;
    const { record, execution } = run;
    const { start } = (await store.checkpoints.get(execution))!;
    const { plan, made } = start.from!;
    const state = await jobState(store, record.job);
    const open = state.open.find((write) => write.execution !== execution);
    if (open) {
      const message = `It is not known whether ${open.tool} happened (key ${open.key}), so nothing was resumed. Settle it, and resume this run.`;
      return failed('outcome_unknown', message);
    }
    // An undo that was open may just have turned out to be done.
    const refusal = !start.isCorrected && (await checkNothingUndone(store, record).catch(failureOf));
    if (refusal) return { status: 'failed', error: refusal };

    const { reusable, rewound, wentOn, freed } = await standingOf(store, start, state);
    if (plan) await store.plans.free(plan.id, freed);
    let { job } = start;
    const stop: Stop = { made, wentOn };
    if (job.kind === 'agent') {
      stop.head = await resumeTranscript(store, this.#transcripts, run, { head: job.head, ...start.from! });
      job = { ...job, head: stop.head };
    } else {
      await inherit(store.ledger, record, state.executions, reusable);
    }
    if (job.kind === 'program' && rewound) {
      const segment: Segment = { ...rewound.segment, resumedAt: record.startedAt };
      stop.head = await store.blobs.putRecord(segment, execution);
      job = { ...job, head: stop.head };
      await store.programs.add(execution, { path: '0', source: job.source });
      await run.emit({ type: 'program.started', path: '0' });
    }
    await store.checkpoints.set(execution, stop);
    return { job, plan, made };
  }

  /** A write that the job made, and that this run has not asked for, stands though its result says nothing of it. */
  async close({ execution }: ActiveRun): Promise<Degradation[]> {
    const left = await this.#store.ledger.reusable.left(execution);
    return [...Map.groupBy(left, ({ tool }) => tool)].map(([tool, all]) => ({
      confidence: 'medium',
      reason: `Before it was resumed, this job made ${count(all.length, 'write')} of ${tool} that this run did not ask for. ${all.length === 1 ? 'It stands' : 'They stand'}.`,
    }));
  }
}
