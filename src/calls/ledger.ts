/**
 * The ledger's states, and every transition between them.
 *
 *     started → done | failed | retrying | unknown      retrying, failed → started (a retry or a fallback)
 *     retrying → unknown      unknown → done | failed      failed → done | unknown (late, with a conflict)
 *
 * Invariants:
 * - Nothing is sent without a `started` row. That row and the checks on the lineage are one transaction.
 * - Only a `failed` row, or none, lets a write start afresh. An open one is sent again only if it is idempotent.
 * - A write is `failed` only on its own attempt's word, or on a word that was given after the attempt could last land.
 * - A delivery that Temporal has given up on cannot claim after a later one has, or after an earlier one has failed.
 */
import { ToolwrightError } from '../domain/errors.ts';
import type { WriteReport } from '../domain/write-report.ts';
import type { Ledger, LedgerRow, LedgerStatus, RunWrite, Stranding } from '../store/ledger.ts';

/** A request that was sent just before its timeout is given this much longer to land. */
export const GRACE_MS = 2000;

const OPEN: LedgerStatus[] = ['started', 'retrying', 'unknown'];
const IN_FLIGHT: LedgerStatus[] = ['started', 'retrying'];
/** Two calls are the same when any of these is. */
export const HASHES = ['args_hash', 'raw_hash', 'essence_hash'] as const;
const UNKNOWN = { status: 'unknown', ambiguous: 1 } as const;

/** One delivery of one call. `token` is `WORKFLOW_RUN:ACTIVITY:ATTEMPT`. */
export type Claimant = Pick<
  LedgerRow,
  | 'key'
  | 'execution'
  | 'root'
  | 'caller'
  | 'path'
  | 'tool'
  | 'args_hash'
  | 'raw_hash'
  | 'essence_hash'
  | 'own_key'
  | 'token'
  | 'epoch'
  | 'step'
>;

export interface Terms {
  line: RunWrite;
  strategy: string | null;
  idempotent: boolean;
  repeatable: boolean;
  timeoutMs: number;
  cost: number;
  /** Why it needs a yes, given what its lineage has done. Absent when it has one. */
  objections?(history: History): Reason[];
  /** A person has said yes to it, as a line of a plan, though it may still have objections that the line did not show. */
  planned?: boolean;
  /** Whether `history.spent` is needed. */
  hasCeiling: boolean;
}

/** Why a call needs a yes. `ground` tells whether an earlier yes was given for the same reason. */
export interface Reason {
  text: string;
  ground: string;
}

/** What the lineage has done with this tool, and what it has spent with nobody's yes. */
export interface History {
  identical: boolean;
  unknown: boolean;
  stranded?: Stranding;
  spent: number;
}

export type Claim =
  | { verdict: 'send' | 'recorded' | 'unknown' | 'another-caller'; row: LedgerRow }
  | { verdict: 'ask'; reasons: Reason[] }
  | { verdict: 'busy' | 'other-arguments' };

/** How an attempt was sent. Only an idempotent write, sent again by the same strategy, is the same write. */
export interface Sent {
  row: LedgerRow;
  idempotent: boolean;
}

export function isOpen({ status }: LedgerRow): boolean {
  return OPEN.includes(status);
}

/** Whether a write may be sent. */
export function claim(rows: Ledger, claimant: Claimant, terms: Terms): Promise<Claim> {
  const { key, execution, epoch, step } = claimant;
  return locked(rows, claimant, async (ledger) => {
    const row = await ledger.get(key);
    const mine = row !== undefined && isOwn(claimant, row);
    if (mine && isSuperseded(claimant, row)) {
      throw new ToolwrightError('unavailable', 'A later delivery of this call has taken over.');
    }
    // Another delivery may have told the workflow of that claim already. Only the workflow knows which one it heard.
    if (mine && row.status === 'failed' && activityOf(row) === activityOf(claimant)) return { verdict: 'busy' };
    const standing = row?.status === 'failed' ? undefined : row;
    if (standing) {
      const verdict = verdictOn(standing, claimant, terms);
      if (mine && standing.epoch !== epoch) {
        const stranded = standing.stranded === 'reset' ? null : standing.stranded;
        await ledger.change(key, standing.token, [standing.status], { epoch, step, stranded });
      }
      if (verdict === 'unknown') await ledger.change(key, standing.token, IN_FLIGHT, UNKNOWN);
      if (verdict === 'unknown' || verdict === 'recorded') {
        if (!mine) await ledger.report(execution, { ...terms.line, reused: true });
      }
      if (verdict) return { verdict, row: standing };
    }

    const resumed = mine ? standing : undefined;
    if (!resumed) {
      const reasons = terms.objections?.(await historyOf(ledger, claimant, terms)) ?? [];
      if (reasons.length > 0) return { verdict: 'ask', reasons };
      if (!terms.objections || terms.planned) await answerStranded(ledger, claimant);
    }
    const started: LedgerRow = {
      ...blankRow(claimant),
      status: 'started',
      ambiguous: Number(standing !== undefined),
      deadline: Date.now() + terms.timeoutMs + GRACE_MS,
      strategy: terms.strategy,
      unapproved_cost: resumed?.unapproved_cost ?? (terms.objections ? terms.cost : 0),
      conflict: row?.conflict ?? 0,
    };
    // An earlier call that failed must go on saying so, though its key is now this one's.
    if (row && !standing && !mine) await ledger.freezeReports(key, 'failed');
    await ledger.put(started);
    await ledger.report(execution, terms.line);
    return { verdict: 'send', row: started };
  });
}

/** For a key that did or may have happened. Gives nothing when the write may be sent again. */
function verdictOn(
  row: LedgerRow,
  claimant: Claimant,
  terms: Pick<Terms, 'idempotent' | 'strategy'>,
): Exclude<Claim['verdict'], 'ask'> | undefined {
  if (!isOwn(claimant, row)) {
    const isInFlight = IN_FLIGHT.includes(row.status) && row.deadline > Date.now();
    if (!isInFlight && row.caller !== null && row.caller !== claimant.caller) return 'another-caller';
    if (!hasSameArguments(claimant, row)) return 'other-arguments';
    if (isInFlight) return 'busy';
    // Its random defaults differ, and a key is sent again only with the very same arguments.
    if (row.status !== 'done' && row.args_hash !== claimant.args_hash) return 'unknown';
  }
  if (row.status === 'done') return 'recorded';
  return row.status === 'unknown' || !terms.idempotent || row.strategy !== terms.strategy ? 'unknown' : undefined;
}

/** What a claim would be told of a key that did or may have happened. It changes nothing. */
export function foresee(row: LedgerRow, claimant: Claimant): ReturnType<typeof verdictOn> {
  return verdictOn(row, claimant, { idempotent: false, strategy: null });
}

export async function isRepeat(ledger: Ledger, claimant: Claimant): Promise<boolean> {
  const { root, tool } = claimant;
  for (const name of HASHES) if (await ledger.hasIdentical(root, tool, name, claimant[name]!)) return true;
  return false;
}

async function historyOf(ledger: Ledger, claimant: Claimant, terms: Terms): Promise<History> {
  const { root, tool } = claimant;
  return {
    identical: !terms.repeatable && (await isRepeat(ledger, claimant)),
    unknown: await ledger.hasUnknown(root, tool),
    stranded: (await ledger.firstStranded(root, tool))?.stranded ?? undefined,
    spent: terms.hasCeiling ? await ledger.unapprovedCost(root) : 0,
  };
}

/** One yes answers for all that a stopped program wrote, but for only one of the writes that a reset has forgotten. */
async function answerStranded(ledger: Ledger, { root, tool, epoch }: Claimant): Promise<void> {
  const first = await ledger.firstStranded(root, tool);
  if (first?.stranded === 'program') await ledger.clearStranded(root, tool, 'program');
  else if (first) await ledger.change(first.key, first.token, [first.status], { stranded: null, epoch });
}

/** Gives an attempt that has changed nothing so far its full time again. `undefined` when its row has moved on. */
export async function renew(ledger: Ledger, row: LedgerRow, timeoutMs: number): Promise<LedgerRow | undefined> {
  const deadline = Date.now() + timeoutMs + GRACE_MS;
  return (await ledger.change(row.key, row.token, ['started'], { deadline })) ? { ...row, deadline } : undefined;
}

/** A success is the truth, whatever the row has come to say while the attempt was out. Says whether that conflicts. */
export async function succeed(rows: Ledger, sent: Sent, result: string): Promise<boolean> {
  const { key, token } = sent.row;
  const done = { status: 'done', result } as const;
  if (await rows.change(key, token, OPEN, done)) return false;
  return locked(rows, sent.row, async (ledger) => {
    const row = await ledger.get(key);
    if (!row) return true;
    const conflict = contradicts(sent, row);
    const flag = { conflict: Number(conflict) || row.conflict };
    await ledger.change(key, row.token, [row.status], row.status === 'done' ? flag : { ...done, ...flag });
    return conflict;
  });
}

/** The attempt says that nothing happened. False when an earlier one may have, or the row has moved on. */
export async function fail(ledger: Ledger, { row }: Sent): Promise<boolean> {
  return (
    !row.ambiguous && ledger.change(row.key, row.token, ['started', 'unknown'], { status: 'failed', ambiguous: 0 })
  );
}

/** An idempotent write with an open outcome will be sent again within `withinMs`. False when the row has moved on. */
export function retry(ledger: Ledger, { row }: Sent, withinMs: number): Promise<boolean> {
  const deadline = Date.now() + withinMs + GRACE_MS;
  return ledger.change(row.key, row.token, ['started'], { status: 'retrying', ambiguous: 1, deadline });
}

/**
 * The attempt has ended with no clear answer. If `mayHaveSent`, it may have done so just now, as when its worker was
 * frozen. So no earlier "not happened" holds, and one that has been acted on is a conflict.
 */
export function doubt(rows: Ledger, sent: Sent, mayHaveSent: boolean): Promise<{ row: LedgerRow; conflict: boolean }> {
  const { key, token } = sent.row;
  return locked(rows, sent.row, async (ledger) => {
    const row = await ledger.get(key);
    if (!row) return { row: sent.row, conflict: mayHaveSent };
    const conflict = mayHaveSent && contradicts(sent, row);
    const reopens = row.token === token ? isOpen(row) || conflict : conflict && row.status === 'failed';
    const deadline = mayHaveSent ? Math.max(row.deadline + 1, Date.now() + GRACE_MS) : row.deadline;
    const change = { conflict: Number(conflict) || row.conflict, ...(reopens && { ...UNKNOWN, deadline }) };
    await ledger.change(key, row.token, [row.status], change);
    return { row: { ...row, ...change }, conflict };
  });
}

/**
 * Takes the word of a person or of `reconcile`: a `result`, or that it had not happened `asOf` a time.
 * Gives the row as it then is, which is still open when that time was before its deadline.
 */
export function settle(
  rows: Ledger,
  doubted: Pick<LedgerRow, 'key' | 'token'>,
  word: { result: string } | { asOf: number },
): Promise<LedgerRow> {
  const { key, token } = doubted;
  return rows.locked([key], async (ledger) => {
    const { deadline } = (await ledger.get(key))!;
    if ('result' in word) await ledger.change(key, token, OPEN, { status: 'done', result: word.result });
    else if (word.asOf >= deadline) await ledger.change(key, token, OPEN, { status: 'failed', ambiguous: 0 });
    return (await ledger.get(key))!;
  });
}

/** Reports a write as never made, unless it has begun. Then it gives its row, and one in flight is now unknown. */
export function drop(rows: Ledger, claimant: Claimant, line: RunWrite): Promise<LedgerRow | undefined> {
  return locked(rows, claimant, async (ledger) => {
    const row = await ledger.get(claimant.key);
    const isFree = row === undefined || row.status === 'failed';
    if (!isFree && isOwn(claimant, row)) return abandon(ledger, row);
    // The token shuts out a delivery that was given up on but is still on its way to a claim.
    if (isFree) await ledger.put({ ...blankRow(claimant), conflict: row?.conflict ?? 0 });
    await ledger.report(claimant.execution, line);
    return undefined;
  });
}

/** No attempt will see this write through. */
export async function abandon(ledger: Ledger, row: LedgerRow): Promise<LedgerRow> {
  await ledger.change(row.key, row.token, IN_FLIGHT, UNKNOWN);
  return row;
}

/** Lists a write that has failed, claimed or not, and shuts out its stale deliveries. A fallback's claim replaces the line. */
export function reportUnsent(rows: Ledger, claimant: Claimant, line: RunWrite): Promise<void> {
  const { key, execution, token } = claimant;
  return locked(rows, claimant, async (ledger) => {
    const row = await ledger.get(key);
    if (!row) await ledger.put(blankRow(claimant));
    else if (row.status === 'failed' && isOwn(claimant, row) && !isSuperseded(claimant, row)) {
      await ledger.put({ ...row, token });
    }
    await ledger.report(execution, { ...line, status: 'failed' satisfies WriteReport['status'] }, 'keep');
  });
}

/** Counts a read's cost against its lineage, once, unless `objections` has any. */
export function charge(
  rows: Ledger,
  claimant: Claimant,
  cost: number,
  objections: (spent: number) => Reason[],
): Promise<Reason[]> {
  return locked(rows, claimant, async (ledger) => {
    if (await ledger.get(claimant.key)) return [];
    const reasons = objections(await ledger.unapprovedCost(claimant.root));
    const row = {
      ...blankRow(claimant),
      token: '',
      args_hash: '',
      raw_hash: null,
      essence_hash: null,
      unapproved_cost: cost,
    };
    if (reasons.length === 0) await ledger.put({ ...row, status: 'done' });
    return reasons;
  });
}

/** A program has stopped half-way. Whoever runs it again may not know what it wrote. */
export function strandProgram(ledger: Ledger, execution: string, path: string): Promise<void> {
  return ledger.strandBelow(execution, path);
}

/** A workflow run has reached `step`. If an earlier one wrote from there on, this one was reset and has forgotten that. */
export function strandForgotten(ledger: Ledger, execution: string, epoch: number, step: number): Promise<void> {
  return ledger.strandFrom(execution, epoch, step);
}

/** A lineage has one lock, and a tool's own key, which lineages share, has another. */
function locked<T>(rows: Ledger, { root, key, own_key }: Claimant, work: (ledger: Ledger) => Promise<T>): Promise<T> {
  return rows.locked(own_key ? [root, key] : [root], work);
}

/** With its own key, a call that a reset has changed stands where the old one stood, but is not that call. */
function isOwn(claimant: Claimant, row: LedgerRow): boolean {
  const isInPlace = row.execution === claimant.execution && row.path === claimant.path;
  return isInPlace && (!claimant.own_key || hasSameArguments(claimant, row));
}

function hasSameArguments(claimant: Claimant, row: LedgerRow): boolean {
  return HASHES.some((name) => row[name] === claimant[name]);
}

function isSuperseded(claimant: Claimant, row: LedgerRow): boolean {
  const [run, activity, attempt] = claimant.token.split(':');
  const [otherRun, otherActivity, otherAttempt] = row.token.split(':');
  if (otherRun !== run) return row.epoch > claimant.epoch;
  return (Number(otherActivity) - Number(activity) || Number(otherAttempt) - Number(attempt)) > 0;
}

function activityOf({ token }: Pick<LedgerRow, 'token'>): string {
  return token.slice(0, token.lastIndexOf(':'));
}

/** Whether the row says that this attempt did not happen, or has let another write take its place. */
function contradicts({ row: sent, idempotent }: Sent, row: LedgerRow): boolean {
  const isSameWrite = row.token === sent.token || (idempotent && row.strategy === sent.strategy);
  return row.status === 'failed' || !isSameWrite;
}

function blankRow(claimant: Claimant): LedgerRow {
  const flags = { accepted: 0, completed: 0, undoes: null, ambiguous: 0, conflict: 0, deadline: 0, unapproved_cost: 0 };
  return {
    ...claimant,
    status: 'failed',
    ...flags,
    strategy: null,
    result: null,
    stranded: null,
    updated_at: Date.now(),
  };
}
