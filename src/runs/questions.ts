/** The store's record of what the workflow asks and is told. */
import { approvalOf, type DatedAnswer, type Heard, type Question, type Settlement } from '../domain/approval.ts';
import type { Approvals, StoredQuestion } from '../store/approvals.ts';
import type { Blobs } from '../store/blobs.ts';
import type { ActiveRun } from './active-run.ts';

export interface Asking {
  path: string;
  question: Question;
  requestedAt: number;
  expiresAt: number;
}

interface Needs {
  approvals: Approvals;
  blobs: Blobs;
  /** When Temporal took a signal, which may be long before a worker saw it. */
  timeOfSignal(runId: string, heard: Heard): Promise<number | undefined>;
}

export class Questions {
  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  async open(run: ActiveRun, { path, question, requestedAt, expiresAt }: Asking): Promise<void> {
    const { runId } = run.record;
    await this.#needs.approvals.open(run.execution, question, requestedAt, expiresAt);
    const args = await this.#needs.blobs.unpackJson(question.args);
    await run.emit({ type: 'approval.requested', path, approval: approvalOf(question, runId, args, expiresAt) });
  }

  /** Gives the settlement that counts. */
  async settle(run: ActiveRun, settling: Settling): Promise<Settlement> {
    const { path, id } = settling;
    const question = (await this.#needs.approvals.get(id))!;
    const settlement = await this.#firstInTime(run, question, settling);
    const { kind, tool, requestedAt } = question;
    const { status, by, note } = settlement;
    const waitedMs = Date.now() - requestedAt;
    await run.emit({ type: 'approval.settled', path, approvalId: id, kind, tool, status, by, note, waitedMs });
    await this.#needs.approvals.settle(id, settlement);
    return settlement;
  }

  /**
   * A workflow knows only when it saw a signal, and has not seen one that was never sent. So an answer is dated by the
   * store, where a client puts it first, or else by Temporal's history.
   */
  async #firstInTime(run: ActiveRun, question: StoredQuestion, settling: Settling): Promise<Settlement> {
    const { settlement, heard } = settling;
    const { answer, expiresAt } = question;
    const isLate = settlement.status === 'expired';
    // An answer can slip into the store just as its question expires, and its sender has then been told so.
    if (settlement.status === 'withdrawn' || (isLate && question.settlement?.status === 'expired')) return settlement;
    if (!heard || (answer && answer.settlement.receipt === heard.settlement.receipt))
      return answer?.settlement ?? settlement;
    if (!answer && !isLate) return settlement;

    const at = (await this.#needs.timeOfSignal(run.record.runId, heard)) ?? Infinity;
    const answers: DatedAnswer[] = [...(answer ? [answer] : []), { settlement: heard.settlement, at }];
    return answers.filter((each) => each.at < expiresAt).sort((a, b) => a.at - b.at)[0]?.settlement ?? settlement;
  }
}

export interface Settling {
  path: string;
  id: string;
  /** How the question ended as far as the workflow can tell. */
  settlement: Settlement;
  heard?: Heard;
}
