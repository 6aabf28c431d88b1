/**
 * The person, scripted. It reads no hint: it says yes unless it planned a no or the service has made the write already,
 * and answers "did it happen?" truthfully from the service's records.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, Decision, PendingApproval } from 'toolwright';
import { now } from './clock.ts';
import { Committee } from './committee.ts';
import { opOf } from './names.ts';
import type { Write } from './scenario.ts';
import type { Service } from './service.ts';

export interface Answer {
  op: string;
  runId: string;
  /** As the question showed them. */
  args: unknown;
  /** Taken before the answer is sent. */
  at: number;
  /** `undo` is a yes to an undo's list, and has no op. */
  said: 'yes' | 'no' | 'happened' | 'not-happened' | 'undo';
}

const POLL_MS = 200;

export class Approver {
  /** By question, asking and answer, so one that is sent again after an outage counts once. */
  readonly answers = new Map<string, Answer>();
  readonly committee: Committee;
  readonly #client: Client;
  readonly #writes: Map<string, Write>;
  readonly #service: Service;
  readonly #answering = new Set<string>();

  constructor(client: Client, writes: Map<string, Write>, service: Service) {
    this.committee = new Committee(client, writes);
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

  async #answer(question: PendingApproval): Promise<void> {
    const { id, runId, kind, args, requestedAt } = question;
    if (kind === 'plan') return this.committee.vote(question);
    if (kind === 'undo') {
      if (!this.answers.has(id)) this.answers.set(id, { op: '', runId, args, said: 'undo', at: now() });
      await this.#client.decide(id, { approved: true, by: 'chaos' });
      return;
    }
    const { op, tool, denied, thinkMs } = this.#writes.get(opOf(question))!;
    await sleep(thinkMs);
    const receipt = this.#service.receiptOf(op);
    const happened = receipt !== undefined;
    const decision: Decision =
      kind === 'outcome' ? { outcome: happened ? 'happened' : 'not-happened' } : { approved: !denied && !happened };
    const said = 'outcome' in decision ? decision.outcome : decision.approved ? 'yes' : 'no';
    const name = `${id} ${requestedAt} ${said}`;
    if (!this.answers.has(name)) this.answers.set(name, { op, runId, args, said, at: now() });
    const stated = said === 'happened' &&
      (tool === 'payout' || runId.startsWith('job-')) && { result: { receipt: receipt! } };
    await this.#client.decide(id, { ...decision, ...stated, by: 'chaos' });
  }
}
