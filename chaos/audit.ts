/** Holds what the runs say against what the service saw. Each finding is a sentence, and every list must be empty. */
import type { RunResult } from 'toolwright';
import type { Answer } from './approver.ts';
import { ASKS_FROM, type Plan, type PlannedRun } from './plan.ts';
import type { Received } from './service.ts';

export interface Evidence extends Pick<Plan, 'runs' | 'writes'> {
  results: Map<string, RunResult>;
  received: Received[];
  answers: Answer[];
  /** The ops that a `reconcile` was told had not happened. */
  disowned: Set<string>;
}

export type Findings = Record<'repeatedWrites' | 'unapprovedWrites' | 'lostRuns' | 'wrongReports', string[]>;

export function audit(evidence: Evidence): Findings {
  const { runs, writes, results, received, answers } = evidence;
  const made = Map.groupBy(
    received.filter((request) => request.made),
    ({ op }) => op,
  );
  const hadYes = ({ op, runId, at }: Received): boolean =>
    answers.some((answer) => answer.op === op && answer.runId === runId && answer.said === 'yes' && answer.at < at);
  return {
    repeatedWrites: [...made]
      .filter(([, all]) => all.length > 1)
      .map(([op, all]) => `${op} was made ${all.length} times, by ${all.map(({ runId }) => runId).join(', ')}`),
    unapprovedWrites: received
      .filter((request) => writes.get(request.op)!.amount >= ASKS_FROM && !hadYes(request))
      .map(({ op, runId }) => `${runId} sent ${op} with no yes`),
    lostRuns: runs.flatMap((run) => lossOf(run, results.get(run.id))),
    wrongReports: runs.flatMap((run) => (results.has(run.id) ? misreports(run, evidence) : [])),
  };
}

/** Programs and agents carry on past a failed write, so only a lone call may fail, and only as its write did. */
function lossOf({ id, kind }: PlannedRun, result: RunResult | undefined): string[] {
  if (!result) return [`${id} never finished`];
  const { code = '', message } = result.error ?? {};
  const isFair = result.status === 'completed' || (kind === 'call' && ['denied', 'tool_failed'].includes(code));
  return isFair ? [] : [`${id} ended as ${result.status}: ${message}`];
}

function misreports({ id, kind, stages }: PlannedRun, evidence: Evidence): string[] {
  const { writes, results, received, answers, disowned } = evidence;
  const result = results.get(id)!;
  const told = kind === 'program' ? ((result.result ?? []) as { op: string; ok: boolean }[]) : undefined;
  const opOf = ({ args }: { args: unknown }): string => (args as { op: string }).op;

  return [...new Set([...stages.flat(), ...result.writes].map(opOf))].flatMap((op) => {
    const planned = writes.get(op);
    if (!planned) return [];
    const lines = result.writes.filter((line) => opOf(line) === op);
    const done = lines.filter(({ status }) => status === 'done');
    const makers = received.filter((request) => request.op === op && request.made).map(({ runId }) => runId);
    const madeHere = makers.filter((runId) => runId === id).length;
    const wasToldOk = told ? told.some((each) => each.op === op && each.ok) : result.status === 'completed';
    const isExcused = disowned.has(op) || answers.some((each) => each.op === op && each.said === 'not-happened');
    // Both of a cascade's breakers may be open, and then nothing is tried.
    const mustBeMade = !planned.denied && !isExcused && planned.tool !== 'book';
    const faults = {
      'is not reported as often as the service made it': done.filter(({ reused }) => !reused).length !== madeHere,
      'is reported done, but the service never made it': done.length > 0 && makers.length === 0,
      'is left unknown or in conflict': lines.some(({ status, conflict }) => status === 'unknown' || conflict),
      'was not made, for no reason': mustBeMade && done.length === 0,
      'was denied, but is not reported so': planned.denied && planned.tool !== 'book' && lines[0]?.status !== 'denied',
      'is reported with no approver': planned.amount >= ASKS_FROM && done.some(({ approvedBy }) => !approvedBy),
      'gave its caller the wrong outcome': kind !== 'agent' && (wasToldOk ? makers.length === 0 : madeHere > 0),
    };
    const reported = lines.map(({ status }) => status).join(', ') || 'nothing';
    return Object.entries(faults).flatMap(([fault, is]) => (is ? [`${id}: ${op} ${fault} (${reported})`] : []));
  });
}
