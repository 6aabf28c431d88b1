/** The person. Says yes or no as planned, and answers "did it happen?" truthfully from the service's records. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, Decision, PendingApproval } from 'toolwright';
import type { Write } from './plan.ts';
import type { Service } from './service.ts';

export interface Answer {
  op: string;
  runId: string;
  /** Taken before the answer is sent. */
  at: number;
  said: 'yes' | 'no' | 'happened' | 'not-happened';
}

const POLL_MS = 200;

export class Approver {
  /** By question, so one that is sent again after an outage counts once. */
  readonly answers = new Map<string, Answer>();
  readonly #client: Client;
  readonly #writes: Map<string, Write>;
  readonly #service: Service;
  readonly #answering = new Set<string>();

  constructor(client: Client, writes: Map<string, Write>, service: Service) {
    this.#client = client;
    this.#writes = writes;
    this.#service = service;
  }

  /** What an outage makes fail is still listed at the next look. */
  async work(until: AbortSignal): Promise<void> {
    for (; !until.aborted; await sleep(POLL_MS)) {
      for (const question of await this.#client.approvals().catch(() => [])) {
        if (this.#answering.has(question.id)) continue;
        this.#answering.add(question.id);
        const done = (): unknown => this.#answering.delete(question.id);
        this.#answer(question).then(done, done);
      }
    }
  }

  async #answer({ id, runId, kind, args, hint }: PendingApproval): Promise<void> {
    const { op, denied, thinkMs } = this.#writes.get((args as { op: string }).op)!;
    await sleep(thinkMs);
    const decision: Decision =
      kind === 'outcome'
        ? { outcome: this.#service.happened(op) ? 'happened' : 'not-happened' }
        : { approved: !denied && !hint.includes('with the same arguments') };
    const said = 'outcome' in decision ? decision.outcome : decision.approved ? 'yes' : 'no';
    if (!this.answers.has(id)) this.answers.set(id, { op, runId, said, at: performance.now() });
    await this.#client.decide(id, { ...decision, by: 'chaos' });
  }
}
