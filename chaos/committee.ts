/** The people who answer plans, scripted. They note what each plan showed, and each vote before it is sent. */
import type { Client, PendingApproval, PlanLine } from 'toolwright';
import type { PlanChanges } from '../dist/domain/plan.js';
import { now } from './clock.ts';
import { REQUESTER, type Write } from './scenario.ts';

export interface Vote extends PlanChanges {
  by: string;
  approved: boolean;
  at: number;
}

export interface SeenPlan {
  id: string;
  runId: string;
  lines: PlanLine[];
  /** When it was first listed. From then on, its run's earlier plans are void. */
  at: number;
  votes: Vote[];
  /** How it ended, and the plan that replaced it. */
  status?: string;
  next?: string;
}

const EDITOR = 'ann';
/** In the order in which they vote under a rule. The first has the role, but started the run. */
const VOTERS = [REQUESTER, EDITOR, 'bob'];

export class Committee {
  readonly #plans = new Map<string, SeenPlan>();
  readonly #client: Client;
  readonly #writes: Map<string, Write>;

  constructor(client: Client, writes: Map<string, Write>) {
    this.#client = client;
    this.#writes = writes;
  }

  /** One vote, so that a fault can come between two. A plan that needs more is still listed at the next look. */
  async vote({ id, runId, lines = [], rules, votes = [], answer }: PendingApproval): Promise<void> {
    const seen = this.#plans.get(id) ?? { id, runId, lines, at: now(), votes: [] };
    this.#plans.set(id, seen);
    const changes = this.#changesTo(lines);
    const isTurnOf = (by: string): boolean =>
      by === REQUESTER ? seen.votes.length === 0 : !votes.some((vote) => vote.by === by);
    const by = answer?.by ?? (rules && !changes ? VOTERS.find(isTurnOf) : undefined) ?? EDITOR;
    const approved = !lines.every((line) => this.#writeOf(line).denied);
    const decision = { by, approved, ...(approved && changes) };
    seen.votes.push({ ...decision, at: now() });
    await this.#client.decide(id, { ...decision, roles: ['finance'] });
  }

  /** Each plan that was seen, oldest first, with how it ended. */
  async plans(): Promise<SeenPlan[]> {
    const all: SeenPlan[] = [];
    for (const seen of this.#plans.values()) {
      const { status, next } = (await this.#client.getApproval(seen.id))?.settlement ?? {};
      all.push({ ...seen, status, next });
    }
    return all;
  }

  #changesTo(lines: PlanLine[]): PlanChanges | undefined {
    const strike = lines.filter((line) => this.#writeOf(line).denied).map(({ line }) => line);
    const edits = lines.flatMap((line) => {
      const { amount, editTo, editRestTo } = this.#writeOf(line);
      const args = line.args as { op: string; amount: number };
      const to = args.amount === amount ? editTo : editRestTo;
      return to === undefined || line.edited ? [] : [[line.line, { ...args, amount: to }] as const];
    });
    return strike.length + edits.length > 0 ? { strike, edits: Object.fromEntries(edits) } : undefined;
  }

  #writeOf({ args }: PlanLine): Write {
    return this.#writes.get((args as { op: string }).op)!;
  }
}
