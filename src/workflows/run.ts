import { condition, workflowInfo } from '@temporalio/workflow';
import type { Approval, ApprovalKind, Settlement } from '../domain/approval.ts';
import { mergeDegradations, overall, type Degradation } from '../domain/confidence.ts';
import type { RunRef, Usage } from '../domain/run.ts';
import type { RunRules } from '../domain/start.ts';

export interface OpenQuestion {
  kind: ApprovalKind;
  requestedAt: number;
  expiresAt: number;
  settlement?: Settlement;
}

/** All that a run knows outside its frames. Plain JSON, carried through continue-as-new. */
export interface RunState {
  rules: RunRules;
  degradations: Degradation[];
  usage: Usage;
  made: Record<string, number>;
  /** Each stays until its settlement is in the store. */
  questions: Record<string, OpenQuestion>;
  cancelled: boolean;
  /** The head of an agent's transcript. */
  transcript?: string;
  /** Time spent at work up to `since`, in milliseconds. */
  clock: { workedMs: number; since: number };
}

/** Far below the 2,000 pending activities that wedge a workflow. */
const MAX_STEPS_AT_ONCE = 200;

export class Run {
  readonly state: RunState;
  /** What `pendingApprovals` lists. */
  readonly waitingFor = new Map<string, Approval>();
  #steps = 0;

  constructor(state: RunState) {
    this.state = state;
  }

  get ref(): RunRef {
    const { workflowId: runId, firstExecutionRunId: execution } = workflowInfo();
    return { runId, execution, confidence: overall(this.state.degradations).confidence, made: this.state.made };
  }

  /** Time during which some step was running. Waiting for a person or a timer is not work. */
  get workedMs(): number {
    const { workedMs, since } = this.state.clock;
    return this.#steps > 0 ? workedMs + Date.now() - since : workedMs;
  }

  /** True once history is long and no step is left running. No further step starts in this execution. */
  get mustContinueAsNew(): boolean {
    return this.#historyIsLong && this.#steps === 0;
  }

  consume(...degradations: (Degradation | undefined)[]): void {
    const added = degradations.filter((each) => each !== undefined);
    if (added.length > 0) this.state.degradations = mergeDegradations(this.state.degradations, added);
  }

  /** Runs `work` when there is room for it. If history grows long first, it is left for the next execution. */
  async admit<T>(work: () => Promise<T>): Promise<T> {
    const hasRoom = (): boolean => !this.#historyIsLong && this.#steps < MAX_STEPS_AT_ONCE;
    while (!hasRoom()) await condition(hasRoom);
    this.#count(1);
    try {
      return await work();
    } finally {
      this.#count(-1);
    }
  }

  get #historyIsLong(): boolean {
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    return continueAsNewSuggested || historyLength >= this.state.rules.historyEvents;
  }

  #count(change: number): void {
    this.state.clock = { workedMs: this.workedMs, since: Date.now() };
    this.#steps += change;
  }
}
