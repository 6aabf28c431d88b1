/** Sorts a program's calls: plain reads are served here, and the rest are lined up for the workflow. */
import { setMaxListeners } from 'node:events';
import { attemptCall, FIRST_ATTEMPT } from '../calls/attempt.ts';
import { MAX_ARGUMENT_CHARS } from '../calls/timeline.ts';
import type { AttemptResult, Caller, Outcome } from '../domain/call.ts';
import type { ReadSummary } from '../domain/events.ts';
import type { Payload } from '../domain/json.ts';
import { clip } from '../domain/text.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { CallRequest } from './instance.ts';

/** The answer to a call, yet to be delivered. */
export interface Arrival {
  id: number;
  at: number;
  outcome: Outcome<Wire>;
  /** The value as the workflow holds it. */
  stored?: Payload;
  fromWorkflow?: boolean;
}

export interface Handover {
  request: CallRequest;
  first?: Exclude<AttemptResult<Wire>, Outcome<Wire>>;
}

const READS_AT_ONCE = 100;
/** After this many, the timeline has one line for each tool. */
const READS_LISTED = 10;
const MOST_SUMMARIES = 50;
const MAX_TOOL_CHARS = 100;

export class Dispatcher {
  /** Changes with each activity that carries the program on. */
  run: ActiveRun;
  readonly arrivals: Arrival[] = [];
  readonly handovers: Handover[] = [];
  /** What a read threw, which is an outage and never the read's own failure. */
  crash: { error: unknown } | undefined;
  /** Called when any of the three has changed. */
  onChange = (): void => {};
  readonly #path: string;
  readonly #caller: Caller;
  readonly #stop = new AbortController();
  #queue: CallRequest[] = [];
  #next = 0;
  #reading = 0;
  #summaries: ReadSummary[] = [];

  constructor(run: ActiveRun, path: string, caller: Caller) {
    this.run = run;
    this.#path = path;
    this.#caller = caller;
    setMaxListeners(0, this.#stop.signal);
  }

  get isReading(): boolean {
    return this.#reading > 0;
  }

  add(requests: Iterable<CallRequest>): void {
    for (const request of requests) this.#queue.push(request);
    this.#fill();
  }

  /** The reads that have finished since this was last asked. */
  takeSummaries(): ReadSummary[] {
    return this.#summaries.splice(0);
  }

  stop(): void {
    this.#stop.abort();
  }

  #fill(): void {
    while (this.#reading < READS_AT_ONCE && this.#next < this.#queue.length && !this.#stop.signal.aborted) {
      this.#reading++;
      void this.#serve(this.#queue[this.#next++]!);
    }
    if (this.#next === this.#queue.length) [this.#queue, this.#next] = [[], 0];
  }

  async #serve(request: CallRequest): Promise<void> {
    try {
      const { id, tool: name, args } = request;
      // The same run serves both, so a write can never be taken for a read.
      const { run } = this;
      const tool = await run.tool(name).catch(() => undefined);
      // The attempt says what is wrong with a tool that is missing or closed to code.
      const isPlain =
        tool === undefined || tool.expose === 'direct' || (tool.effect === 'read' && tool.kind !== 'cascade');
      const call = { path: `${this.#path}/${id}`, tool: name, args, caller: this.#caller };
      const result = isPlain ? await attemptCall(run, call, FIRST_ATTEMPT, this.#stop.signal) : undefined;
      if (result?.status === 'done' || result?.status === 'failed') {
        this.arrivals.push({ id, at: Date.now(), outcome: result });
        this.#summarize(request, result.status === 'failed');
      } else {
        this.handovers.push({ request, first: result });
      }
    } catch (error) {
      this.crash ??= { error };
    }
    this.#reading--;
    this.#fill();
    this.onChange();
  }

  #summarize({ tool: name, args }: CallRequest, failed: boolean): void {
    const all = this.#summaries;
    const tool = all.length < MOST_SUMMARIES ? clip(name, MAX_TOOL_CHARS) : 'other tools';
    let summary = all.find((each, index) => index >= READS_LISTED && (each.tool === name || each.tool === tool));
    if (!summary) all.push((summary = { tool, count: 0, failed: 0, args: clip(args.json, MAX_ARGUMENT_CHARS) }));
    summary.count++;
    if (failed) summary.failed++;
  }
}
