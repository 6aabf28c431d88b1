/**
 * A job under a plan: rehearse, ask, and let its writes through. When one matches no line, that happens again for the rest.
 *
 * Invariant: a job is rehearsed only at rest, with no write in flight. So a plan knows all that was made before it, and
 * from then on no write is held to an earlier one.
 */
import { ActivityFailure, condition, rootCause } from '@temporalio/workflow';
import { refusal, type Question } from '../domain/approval.ts';
import { failed, type Call, type Failed, type PlanTerms, type ProgramSpec } from '../domain/call.ts';
import type { Rehearsing } from '../domain/planning.ts';
import type { ProgramOutcome } from '../domain/program.ts';
import { activities, records } from './activities.ts';
import { ask } from './approval.ts';
import { performCall } from './call.ts';
import { Withdrawn, type Frame } from './frame.ts';
import { Gate, type GateState } from './gate.ts';
import { runProgram } from './program.ts';

export interface Planned {
  /** A program at the frame's path, or direct calls that are made one after another. */
  job: { program: ProgramSpec } | { calls: Call[] };
  /** It is rehearsed before it starts, and not from its first write. */
  atOnce?: boolean;
}

/** How a job ends in place of its own ending: its plan was refused, or was all that a dry run wanted. */
type Stop = Pick<ProgramOutcome, 'outcome'> & Partial<ProgramOutcome> & { withdrawn?: true };

interface Progress {
  round: number;
  /** Present from when a round begins until it ends. */
  request?: Rehearsing;
  /** Rounds in a row that found no line. */
  empty: number;
  stop?: Stop;
}

type Round = { terms: PlanTerms } | { stop: Stop };

const MAX_EMPTY_ROUNDS = 3;
const DRY_RUN = failed('cancelled', 'This is a dry run, so it was not made.');

/** A program that is a job of its own, as a made tool is not. */
export async function runJob(frame: Frame, program: ProgramSpec, atOnce = false): Promise<ProgramOutcome> {
  const work = (inner: Frame): Promise<ProgramOutcome> => runProgram(inner, program, performCall);
  const { value, stop } = await underPlan(frame, { job: { program }, atOnce }, work);
  return { logs: { value: [] }, ...value, ...stop } as ProgramOutcome;
}

/** Gives `stop` if the plan ended the job. `work` is withdrawn then, unless it has `calls`, each of which fails by itself. */
export async function underPlan<T>(
  frame: Frame,
  planned: Planned,
  work: (frame: Frame) => Promise<T>,
): Promise<{ value: T; stop?: Stop } | { value?: undefined; stop: Stop }> {
  if (!frame.run.state.rules.plans) return { value: await work(frame) };
  const kept = frame.local('kept', () => takeKeptPlan(frame, planned));
  const gate = new Gate(frame.local<GateState>('gate', () => ({ terms: {}, opened: 0, ...kept })));
  const progress = frame.local<Progress>('planning', () => ({ round: kept ? 1 : 0, empty: 0 }));
  if (planned.atOnce && !kept) {
    await frame.nest('first', (inner) => playRound(inner, gate, progress, planned));
    if (progress.stop && progress.round === 1) return { stop: progress.stop };
  }

  const frames: { working?: Frame; planning?: Frame } = {};
  let isOver = false;
  const working = frame
    .nest('work', (inner) => work(Object.assign((frames.working = inner), { gate })))
    .finally(() => {
      isOver = true;
      frames.planning?.withdraw();
    });
  const planning = frame.nest('plans', async (inner) => {
    frames.planning = inner;
    const isWanted = (): boolean =>
      gate.waiting.size > 0 && pathsOf(frame, planned).some((path) => gate.isAtRest(path));
    while (!progress.stop) {
      await condition(() => isOver || inner.withdrawn || progress.request !== undefined || isWanted());
      if (progress.request === undefined && (isOver || inner.withdrawn)) return;
      if (progress.request === undefined && gate.state.hasMoved && gate.waiting.values().some(Boolean)) open(gate);
      else await playRound(inner, gate, progress, planned);
    }
    if ('program' in planned.job) frames.working?.withdraw();
  });
  const [value] = await Promise.all([working.finally(() => planning), planning]);
  const { run } = frame;
  const { id, yes } = gate.state.terms;
  if (yes)
    await frame.step('close', () => records(run, 'Account for its plan').closePlan(run.ref, { id: id!, yes }), {
      always: true,
    });
  // A plan that was withdrawn because its job had ended changes nothing in that ending.
  return { value, stop: progress.stop?.withdrawn ? undefined : progress.stop };
}

/** A resumed run's first job that may write is held to the plan that was left. An agent's job is another, with a clock of its own. */
function takeKeptPlan({ run: { state }, path }: Frame, { job }: Planned): Pick<GateState, 'terms' | 'plan'> | null {
  const { keptPlan } = state;
  if (!keptPlan || ('calls' in job && job.calls.length === 0)) return null;
  state.keptPlan = undefined;
  return { terms: keptPlan.yes ? keptPlan : {}, plan: path === '0' ? keptPlan.id : undefined };
}

function pathsOf({ path }: Frame, { job }: Planned): string[] {
  return 'program' in job ? [path] : job.calls.map((call) => call.path);
}

function open(gate: Gate, terms = gate.state.terms): void {
  Object.assign(gate.state, { terms, opened: gate.state.opened + 1, hasMoved: false });
  gate.waiting.clear();
}

async function playRound(frame: Frame, gate: Gate, progress: Progress, planned: Planned): Promise<void> {
  const request = (progress.request ??= requestFor(frame, gate, progress, planned));
  const ended = await frame.nest('round', (inner) => rehearseAndAsk(inner, gate, request)).catch(unlessFailed);
  frame.forget('round');
  const isEmpty = 'terms' in ended && !ended.terms.yes && !ended.terms.unasked;
  Object.assign(progress, { round: progress.round + 1, request: undefined, empty: isEmpty ? progress.empty + 1 : 0 });

  if ('terms' in ended && progress.empty < MAX_EMPTY_ROUNDS) return open(gate, ended.terms);
  const lost = failed('conflict', 'The job makes a write that its rehearsals do not, so it cannot be held to a plan.');
  progress.stop = 'stop' in ended ? ended.stop : { outcome: lost };
  gate.state.closed = progress.stop.outcome.status === 'failed' ? progress.stop.outcome : DRY_RUN;
}

function requestFor(frame: Frame, gate: Gate, { round }: Progress, planned: Planned): Rehearsing {
  const { job } = planned;
  const next = 'calls' in job ? job.calls.findIndex(({ path }) => gate.isAtRest(path)) : 0;
  return {
    path: frame.path,
    round,
    job: 'calls' in job ? { calls: job.calls.slice(Math.max(0, next)) } : job,
    heads: gate.heads,
    within: pathsOf(frame, planned),
    previous: gate.state.plan,
    // After a first round, some write has either needed a yes or left an approved plan.
    mustAsk: frame.run.state.rules.plans !== 'if-needed' || round > 0,
  };
}

async function rehearseAndAsk(frame: Frame, gate: Gate, request: Rehearsing): Promise<Round> {
  const { run } = frame;
  gate.state.terms = {};
  gate.isRehearsing = true;
  const rehearsed = await frame
    .step('rehearse', () => activities(run, 'Rehearse, with nothing written').rehearsePlan(run.ref, request))
    .finally(() => (gate.isRehearsing = false));
  if (rehearsed.status === 'failed') return { stop: { outcome: rehearsed } };
  if (rehearsed.status === 'unasked') return { terms: { unasked: true } };

  const { id, question, degradations, ended } = rehearsed;
  gate.state.plan = id;
  if (run.state.rules.plans === 'dry-run') {
    run.consume(...degradations);
    run.state.dryPlan = id;
    return { stop: ended ?? { outcome: { status: 'done', value: { value: null } } } };
  }
  return question ? askUntilSettled(frame, gate, request, question) : { terms: { id } };
}

async function askUntilSettled(
  frame: Frame,
  gate: Gate,
  request: Rehearsing,
  question: Question<'plan'>,
): Promise<Round> {
  const { run } = frame;
  gate.state.plan = question.id;
  const again = { ...request, previous: question.id };
  const settlement = await ask(frame, question, {
    revise: (inner, changes) =>
      inner.step('revise', () => activities(run, 'Rehearse with the changes').revisePlan(run.ref, again, changes)),
  });
  const { revision } = settlement;
  if (revision?.status === 'replaced') return askUntilSettled(frame, gate, request, revision.question);
  if (settlement.status === 'withdrawn') throw new Withdrawn();
  if (settlement.status !== 'approved') {
    const error = refusal('the plan', settlement, 'none of its writes was made');
    return { stop: { outcome: { status: 'failed', error } } };
  }
  const { by, note, voters } = settlement;
  const id = (gate.state.plan = revision?.id ?? question.id);
  return { terms: { id, yes: { by, note, voters } } };
}

function unlessFailed(error: unknown): Round {
  if (error instanceof Withdrawn) return { stop: { outcome: WITHDRAWN, withdrawn: true } };
  if (!(error instanceof ActivityFailure)) throw error;
  return { stop: { outcome: failed('unavailable', `No worker could rehearse the job: ${rootCause(error)}`) } };
}

const WITHDRAWN: Failed = failed('cancelled', 'Its plan was withdrawn, because its run or its caller had stopped.');
