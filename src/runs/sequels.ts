/** Whether a run may be resumed or undone, and what the run that does so starts from. Its client and its worker both ask. */
import type { ResolvedConfig } from '../config/config.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { SEQUEL_SCHEMAS, titleOfCode, type Sequel, type SequelType } from '../domain/start.ts';
import type { Departure } from '../store/checkpoints.ts';
import { digest } from '../store/hash.ts';
import type { RunRecord, RunSettings, StoredRun } from '../store/runs.ts';
import type { JobMember } from '../store/sequels.ts';
import type { Store } from '../store/store.ts';
import { parseOptions } from '../tools/options.ts';

export type SequelRecords = Pick<Store, 'approvals' | 'checkpoints' | 'ledger' | 'lineages' | 'sequels'>;

/** Who is asking for a sequel, and under which config. */
export interface Asker extends Pick<RunRecord, 'startedBy' | 'configFile'> {
  /** Of the sequel, once it has one. Its client may have joined it to the lineage already. */
  execution?: string;
  rules: Pick<ResolvedConfig['approvals'], 'settle' | 'undo'>;
}

const VERBS = { resume: 'resumed', undo: 'undone' };

/** Throws `invalid_input`. */
export function parseSequel(type: SequelType, input: unknown): Sequel {
  return { ...parseOptions(SEQUEL_SCHEMAS[type], input, `The request to ${type}`), type };
}

/** What a resume of this run starts from. `undefined` when nothing is known of what it was to do. */
export async function departureFrom(
  store: SequelRecords,
  parent: StoredRun,
  sequel: Sequel,
): Promise<Departure | undefined> {
  const { execution, transcript } = parent;
  const known = await store.checkpoints.get(execution);
  if (!known)
    return transcript === undefined ? undefined : { job: { kind: 'agent', head: transcript }, from: { execution } };
  const { job } = known.start;
  // A resume that never got to work has left all as it found it.
  const from = known.stop ? { ...known.stop, execution } : { execution, ...known.start.from };
  const plan = from.plan && sequel.plan ? { id: from.plan.id } : from.plan;
  if (sequel.code !== undefined) return { job, from: { execution: from.execution, plan }, isCorrected: true };
  return { job, from: { ...from, plan } };
}

/** It keeps its parent's caller, and all that the parent was limited by. */
export async function sequelRecord(
  store: SequelRecords,
  parent: StoredRun,
  sequel: Sequel,
  ids: Pick<RunRecord, 'runId' | 'execution'>,
): Promise<RunRecord> {
  const { type, code, plan } = sequel;
  const { scope, context, kind, title } = parent;
  const request = digest(type, parent.execution, code, plan);
  const record = { ...ids, scope, context, startedAt: Date.now(), request };
  if (type === 'undo') {
    return {
      ...record,
      kind: 'undo',
      title: `Undo of ${parent.runId}`,
      settings: { tools: parent.settings.tools, undoes: parent.runId },
    };
  }
  const { adopted: _adopted, undoes: _undoes, seed = parent.execution, ...kept } = parent.settings;
  const settings: RunSettings = { ...kept, resumes: parent.runId, ...(plan && { plan }) };
  const replays =
    kind === 'call' || (kind === 'program' && (await departureFrom(store, parent, sequel))?.from?.head !== undefined);
  return {
    ...record,
    kind,
    title: code === undefined ? title : titleOfCode(code),
    settings: replays ? { ...settings, seed } : settings,
  };
}

/** Throws what stands in its way, but for what `checkTurn` finds. */
export async function checkSequel(
  store: SequelRecords,
  parent: StoredRun,
  sequel: Sequel,
  asker: Asker,
): Promise<void> {
  const { type, code } = sequel;
  const { runId, kind, status, settings, finishedAt } = parent;
  const refuse = (errorCode: ToolwrightError['code'], why: string): ToolwrightError =>
    new ToolwrightError(errorCode, `Run "${runId}" cannot be ${VERBS[type]}, because ${why}`);

  if (finishedAt === undefined) throw refuse('conflict', 'it has not finished. Wait for it, or cancel it first.');
  if (settings.dryRun) throw refuse('invalid_input', 'it was a dry run, and wrote nothing.');
  if (kind === 'undo') {
    const next =
      type === 'resume'
        ? `To finish it, undo "${settings.undoes}" again.`
        : 'To make those writes again, start a new run.';
    throw refuse('invalid_input', `it is an undo. ${next}`);
  }
  if (asker.configFile !== undefined && (parent.configFile ?? asker.configFile) !== asker.configFile) {
    throw refuse('not_allowed', 'it began under another config file, and no other may do its work.');
  }
  if (type === 'resume') {
    if (status === 'completed') throw refuse('conflict', 'it has completed.');
    if (code !== undefined && kind !== 'program')
      throw refuse('invalid_input', 'corrected code is only for a program. Leave it out.');
    if (!(await departureFrom(store, parent, sequel))) {
      const why = parent.version === 1 ? 'release 0.1 did not keep what it was to do' : 'it never began';
      throw refuse(
        'conflict',
        `${why}. ${settings.resumes === undefined ? 'Start a new run' : `Resume "${settings.resumes}"`} instead.`,
      );
    }
    if (code === undefined) await checkNothingUndone(store, parent);
  }
  await checkStarter(store, parent, type, asker);
}

/** Its journal or its conversation holds results that are no longer true. */
export async function checkNothingUndone({ ledger }: Pick<Store, 'ledger'>, { root, kind }: StoredRun): Promise<void> {
  if (!(await ledger.hasUndone(root))) return;
  const next =
    kind === 'program'
      ? 'Resume it with its program (--code FILE), which then runs from the top.'
      : 'Start a new run instead.';
  throw new ToolwrightError(
    'conflict',
    `Writes of this job have been undone, so it cannot go on from where it stopped. ${next}`,
  );
}

/** One starter for whom nobody vouched makes `notRequester` fail for the whole lineage, for good. */
async function checkStarter(
  store: SequelRecords,
  { root, runId }: StoredRun,
  type: SequelType,
  asker: Asker,
): Promise<void> {
  const { settle, undo } = asker.rules;
  const { hasUnvouched } = await store.lineages.starters(root, asker.execution);
  if (hasUnvouched && type === 'undo' && undo?.notRequester) {
    const message = `Undoing needs someone other than the requester (approvals.undo), but nobody vouched for who started run "${runId}", or another of its lineage. It can be undone only under a rule without notRequester.`;
    throw new ToolwrightError('not_allowed', message);
  }
  if (hasUnvouched || asker.startedBy !== undefined) return;
  if (!settle?.notRequester && !undo?.notRequester && !(await store.approvals.hasKeptRequesterOut(root))) return;
  const message = `A rule keeps the requesters of run "${runId}" from approving it, so it must be known who asks to ${type} it. Give a token (--token), or the option "by".`;
  throw new ToolwrightError('not_allowed', message);
}

/** Throws unless the job is at rest and, for a resume, `parent` is its last run. */
export function checkTurn(type: SequelType, { execution, runId }: StoredRun, members: JobMember[]): void {
  if (!members.some((member) => member.execution === execution)) {
    throw new ToolwrightError('not_found', `Run "${runId}" has been pruned, or never began.`);
  }
  const last = members.findLast(({ sequel }) => sequel !== 'undo')!;
  if (type === 'resume' && last.execution !== execution) {
    const message = `Run "${runId}" has already been resumed, and its job went on as "${last.runId}". A run is resumed only once.`;
    throw new ToolwrightError('conflict', message);
  }
  const open = members.find(({ isFinished }) => !isFinished);
  if (!open) return;
  const doing = open.sequel === 'undo' ? 'is undoing' : 'is still at work on';
  throw new ToolwrightError(
    'conflict',
    `Run "${open.runId}" ${doing} the job of "${runId}". Wait for it, or cancel it first.`,
  );
}

/** Throws when another sequel was first. Whoever asks again for this run is told the same. */
export function joinJob(
  { sequels }: SequelRecords,
  execution: string,
  type: SequelType,
  parent: StoredRun,
): Promise<void> {
  return sequels.join(execution, type, parent, (members) => checkTurn(type, parent, members));
}
