/** Holds each job, through all its resumes and undos, against the service's record. Repeats are found in `repeats.ts`. */
import { isDeepStrictEqual } from 'node:util';
import type { RunResult, WriteReport } from 'toolwright';
import type { Answer } from './approver.ts';
import { isUndo, jobIdOf, opOf, originalOf, sequelOf, undoOf } from './names.ts';
import { wasRefused, type Turns } from './operator.ts';
import type { Report } from './reports.ts';
import type { SeededJob, Write } from './scenario.ts';
import { standingIn, type Received } from './service.ts';
import type { Accepted } from './webhook.ts';

export interface JobEvidence {
  writes: Map<string, Write>;
  reports: Map<string, Report>;
  received: Received[];
  answers: Answer[];
  turns: Turns;
  accepted: Accepted[];
}

export type JobFindings = Record<
  'lostRuns' | 'wrongReports' | 'wrongUndos' | 'wrongResumes' | 'wrongCompletions',
  string[]
>;

/** One job's part of the evidence, less the writes that are in conflict. */
interface Case extends Omit<JobEvidence, 'turns'>, SeededJob {
  turns: string[][];
  /** Those of its runs that were not refused, oldest first. */
  results: RunResult[];
  isSure: (op: string) => boolean;
}

/** A write that fails, a slip or a cancel. */
const FAIR_ENDS = ['tool_failed', 'program_error', 'model_failed', 'cancelled', 'timeout'];

/** A conflict says that a write's count, and what was said of it, may be wrong. So those in `conflicts` are passed over. */
export function auditJobs(jobs: SeededJob[], evidence: JobEvidence, conflicts: Set<string>): JobFindings {
  const unsure = new Set([...conflicts].map(originalOf));
  const isSure = (op: string): boolean => !unsure.has(originalOf(op));
  const cases = jobs.map((seeded): Case => {
    const isOwn = ({ runId, op }: { runId: string; op: string }): boolean => jobIdOf(runId) === seeded.id && isSure(op);
    const turns = evidence.turns.get(seeded.id) ?? [];
    const results = turns.flat().flatMap((id) => evidence.reports.get(id)?.result ?? []);
    const own = { received: evidence.received.filter(isOwn), accepted: evidence.accepted.filter(isOwn) };
    return { ...evidence, ...seeded, ...own, turns, results: results.filter((each) => !wasRefused(each)), isSure };
  });
  const ended = cases.filter(({ id, reports }) => reports.has(id));
  return {
    lostRuns: cases.flatMap(losses),
    wrongReports: ended.flatMap((each) => [...wrongLines(each), ...wrongUndoReports(each)]),
    wrongUndos: ended.flatMap((each) => [...strayUndos(each), ...misordered(each), ...stillStanding(each)]),
    wrongResumes: ended.flatMap((each) => [...rivalries(each), ...remade(each), ...unmade(each)]),
    wrongCompletions: ended.flatMap(wrongCompletions),
  };
}

function those(faults: Record<string, boolean | undefined>, subject: string): string[] {
  return Object.entries(faults).flatMap(([fault, is]) => (is ? [`${subject} ${fault}`] : []));
}

function opsOf({ stages, isSure }: Case): string[] {
  return stages.flat().map(opOf).filter(isSure);
}

function losses(all: Case): string[] {
  const { id, job, turns, reports, results, stages } = all;
  if (!reports.has(id)) return [`${id} never finished`];
  const hasConflict = opsOf(all).length < stages.flat().length;
  const isFair = (code: string): boolean => FAIR_ENDS.includes(code) || (code === 'outcome_unknown' && hasConflict);
  return [
    ...turns.flat().flatMap((runId) => {
      const { listedAs, result } = reports.get(runId) ?? {};
      return listedAs === result?.status ? [] : [`${runId} has ended, but is listed as ${listedAs}`];
    }),
    ...results.flatMap(({ runId, status, error }) =>
      !error || isFair(error.code) ? [] : [`${runId} ended as ${status} (${error.code}): ${error.message}`],
    ),
    ...those({ 'never completed': job.resume && !results.some(hasCompleted) }, id),
  ];
}

function hasCompleted({ runId, status }: RunResult): boolean {
  return status === 'completed' && sequelOf(runId) !== 'undo';
}

/** Each run's `writes`, as they stand at the end. */
function wrongLines({ results, received, isSure }: Case): string[] {
  const made = received.filter((request) => request.made);
  const truthOf = (key: string): WriteReport['status'] =>
    made.some(({ undoes }) => undoes?.key === key) ? 'undone' : 'done';

  return results.flatMap(({ runId, writes }) => {
    const lines = writes.filter((line) => isSure(opOf(line)));
    const madeHere = made.filter((request) => request.runId === runId);
    const saysMade = ({ status }: WriteReport): boolean => status === 'done' || status === 'undone';
    const wrong = lines.flatMap((line) => {
      const { key, status, reused } = line;
      const wasMade = (reused ? made : madeHere).some(({ writeKey }) => writeKey === key);
      const faults = {
        'is left open': ['unknown', 'pending', 'sending'].includes(status),
        'was not made': saysMade(line) && !wasMade,
        [`is ${truthOf(key)} at the service`]: saysMade(line) && wasMade && status !== truthOf(key),
      };
      return those(faults, `${runId}: ${opOf(line)} (${status})`);
    });
    const missing = madeHere.filter(({ writeKey }) => {
      return lines.filter((line) => line.key === writeKey && !line.reused && saysMade(line)).length !== 1;
    });
    return [...wrong, ...missing.map(({ op }) => `${runId}: ${op} was made, but is not reported once as made`)];
  });
}

/** Each run's `undo`, against what the service had done by that run's end. */
function wrongUndoReports(all: Case): string[] {
  const { job, results, received, writes, isSure } = all;
  return results.flatMap(({ runId, status, undo, writes: lines }, index) => {
    const isUndoRun = sequelOf(runId) === 'undo';
    if (!undo)
      return those({ 'has no report of its undo': isUndoRun || (job.atomic && status !== 'completed') }, runId);
    const soFar = new Set(results.slice(0, index + 1).map((result) => result.runId));
    const record = received.filter((request) => soFar.has(request.runId));
    const sentHere = record.filter((request) => request.runId === runId && isUndo(request.op));
    const wasCancelled = isUndoRun && status === 'cancelled';
    const [undone, left] = [undo.undone, undo.left].map((list) => list.map(opOf).filter(isSure));

    return opsOf(all).flatMap((op) => {
      const isLeft = left!.includes(op);
      const wasUndoneHere = sentHere.some((request) => request.op === undoOf(op) && request.made);
      const stands = standingIn(record, op) !== undefined;
      // A cancel does not wait to learn how the last undo ended.
      const mayNotKnow = wasCancelled && isLeft && sentHere.at(-1)?.op === undoOf(op);
      const hasFailed = lines.some((line) => opOf(line) === undoOf(op) && line.status === 'failed');
      const faults = {
        'is reported as undone, but the service did not undo it': undone!.includes(op) && !wasUndoneHere,
        'was undone, but is not reported so': wasUndoneHere && !undone!.includes(op) && !mayNotKnow,
        'is reported as standing, but does not stand': isLeft && !stands && !mayNotKnow,
        'stands, but is not named': stands && !isLeft,
        'is left, though its undo did not fail': isLeft && writes.has(undoOf(op)) && !hasFailed && !wasCancelled,
      };
      return those(faults, `${runId}: ${op}`);
    });
  });
}

/** Each request for an undo, whether or not the service made it. */
function strayUndos({ received, answers, job, results }: Case): string[] {
  return received.flatMap((request, index) => {
    const { op, runId, path, args, undoes, beganAt } = request;
    if (!isUndo(op)) return [];
    const original = received
      .slice(0, index)
      .findLast((earlier) => earlier.op === originalOf(op) && earlier.made && earlier.at < beganAt);
    if (!original) return [`${runId} sent ${op}, whose write had not been made`];
    const hasYes = answers.some((each) => each.runId === runId && each.said === 'undo' && each.at < beganAt);
    const hasStopped = results.some((result) => result.runId === runId && result.status !== 'completed');
    const faults = {
      'for another write than the last': !isDeepStrictEqual(undoes, {
        key: original.writeKey,
        receipt: original.receipt,
      }),
      'with other arguments than its write': !isDeepStrictEqual({ ...args, op: original.op }, original.args),
      'to another supplier than its write': path !== original.path,
      'with no yes': sequelOf(runId) === 'undo' ? !hasYes : !(job.atomic && hasStopped),
    };
    return those(faults, `${runId} sent ${op}`);
  });
}

/** Within one run, newest first. The writes of one stage ran together, and have no order. */
function misordered({ received, stages }: Case): string[] {
  const stageOf = (op: string): number => stages.findIndex((stage) => stage.some(({ args }) => args.op === op));
  const undos = received.flatMap(({ runId, undoes }) => {
    const original = received.find(({ writeKey, made }) => made && undoes !== undefined && writeKey === undoes.key);
    return original ? [{ runId, op: original.op, madeAt: original.at }] : [];
  });
  return undos.flatMap(({ runId, op, madeAt }, index) => {
    const older = undos
      .slice(0, index)
      .find((earlier) => earlier.runId === runId && earlier.madeAt < madeAt && stageOf(earlier.op) !== stageOf(op));
    return older ? [`${runId} undid ${older.op} before ${op}, which is newer`] : [];
  });
}

function stillStanding(all: Case): string[] {
  const { id, job, writes, received } = all;
  return opsOf(all)
    .filter((op) => job.undo && writes.has(undoOf(op)) && standingIn(received, op))
    .map((op) => `${id} was undone, but ${op} stands`);
}

function rivalries({ turns, reports, received }: Case): string[] {
  const hasWorked = (id: string): boolean => {
    const result = reports.get(id)?.result;
    const saysSo = result !== undefined && (!wasRefused(result) || result.writes.length > 0);
    return saysSo || received.some(({ runId }) => runId === id);
  };
  return turns.flatMap((ids) => {
    const working = ids.filter(hasWorked).length;
    return working === 1 ? [] : [`${working} of ${ids.join(' and ')} went to work`];
  });
}

/** Only a corrected program makes an undone write anew. */
function remade({ received }: Case): string[] {
  return received
    .filter(({ op }, index) => received.slice(0, index).some((earlier) => earlier.op === undoOf(op) && earlier.made))
    .filter(({ runId }) => sequelOf(runId) !== 'code')
    .map(({ runId, op }) => `${runId} sent ${op} after its undo`);
}

/** When a run of the job completed, every write stood, and its program had the receipt of each. */
function unmade(all: Case): string[] {
  const { kind, results, received, writes } = all;
  const { runId, result } = results.find(hasCompleted) ?? {};
  if (runId === undefined) return [];
  const record = received.filter((request) => sequelOf(request.runId) !== 'undo');
  return opsOf(all).flatMap((op) => {
    if (writes.get(op)!.denied) return [];
    const standing = standingIn(record, op);
    const hasOther = kind === 'program' && (result as Record<string, string>)[op] !== standing?.receipt;
    return those(
      { [`without ${op}`]: !standing, [`with a wrong receipt for ${op}`]: standing && hasOther },
      `${runId} completed`,
    );
  });
}

function wrongCompletions({ accepted, answers }: Case): string[] {
  return accepted.flatMap(({ op, at, when, word, verdicts }) => {
    const settlements = answers.filter((each) => each.op === op && each.said.endsWith('happened'));
    // An error may then be word of the earlier attempt under its key, and so ends nothing.
    const isAmbiguous = word === 'error' && settlements.some((each) => each.at < at);
    const faults = {
      'was accepted twice': !isAmbiguous && verdicts.filter((verdict) => verdict === 'accepted').length > 1,
      [`was told ${verdicts.join(', ')}`]: verdicts.some((each) => each !== 'accepted' && each !== 'already_completed'),
      'never came, and nobody was asked': when === 'never' && !settlements.some((each) => each.at > at),
    };
    return those(faults, `The completion of ${op}`);
  });
}
