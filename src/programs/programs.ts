/**
 * The programs of runs. `advance` takes one from its journal's head to its next pause, or to its end.
 *
 * Invariant: a pause is for a reason or after progress, so a program that is never parked still gets past a slow read.
 */
import { LRUCache } from 'lru-cache';
import type { CallPath } from '../calls/attempt.ts';
import { strandProgram } from '../calls/ledger.ts';
import type { PlanLines } from '../calls/lines.ts';
import type { InlineEnd, InlineProgram } from '../calls/made.ts';
import type { UnansweredCalls } from '../calls/unanswered.ts';
import { failed, withValue, type Failed, type Outcome, type ProgramSpec } from '../domain/call.ts';
import type { Degradation } from '../domain/confidence.ts';
import { MB } from '../domain/limits.ts';
import type { Advance, Advanced, CallResult, Closed, HandedCall } from '../domain/program.ts';
import { count } from '../domain/text.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { sha256 } from '../store/hash.ts';
import type { Ledger } from '../store/ledger.ts';
import type { Plans } from '../store/plans.ts';
import type { Store } from '../store/store.ts';
import { aloneIfLost, Driver, outcomeOf, type Pace } from './driver.ts';
import { repeating } from './held-clock.ts';
import { Instance } from './instance.ts';
import type { Instances } from './instances.ts';
import { LiveCalls } from './live-calls.ts';
import type { Parking } from './parking.ts';

type Live = Driver<LiveCalls>;

interface Needs {
  instances: Instances;
  plans: Plans;
  planLines: PlanLines;
  journals: Pick<Store, 'blobs' | 'clocks'>;
  ledger: Ledger;
  sources: Store['programs'];
  checkpoints: Store['checkpoints'];
  callPath: CallPath;
  unansweredCalls: UnansweredCalls;
  parking: Parking;
  /** Aborts when the worker begins to stop. */
  draining: AbortSignal;
}

/** A crash repeats at most this much reading. */
const SLICE_MS = 5000;
/** While the workflow holds calls, their results wait at most this long. */
const SHARED_SLICE_MS = 1000;
/** Calls for the workflow wait this long for the reads beside them. */
const HANDOVER_MS = 50;
const MAX_SEGMENT_BYTES = 32 * MB;
const RECORDED_PROGRAMS = 10_000;

const STOPPED = failed('cancelled', 'The program was stopped, because its run was cancelled or its caller had ended.');

export class Programs {
  readonly #needs: Needs;
  readonly #recorded = new LRUCache<string, true>({ max: RECORDED_PROGRAMS });

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  advance(run: ActiveRun, request: Advance): Promise<Advanced> {
    return aloneIfLost((alone) => this.#advance(run, request, alone));
  }

  /** Runs a program that only reads, with no journal. Gives up, with `undefined`, as soon as it needs a workflow. */
  async runInline(run: ActiveRun, inline: InlineProgram, signal: AbortSignal): Promise<InlineEnd | undefined> {
    if (!run.rehearsal) await this.#recordOnce(run, inline);
    return aloneIfLost(async (alone) => {
      const program = this.#live(run, inline.path, await this.#needs.instances.begin(run, inline, { alone }));
      if (!(program instanceof Driver)) return { outcome: program, degradations: [] };
      const pauseAt = (): number => (program.handovers.length > 0 ? 0 : Infinity);
      await program.drive({ signal, sleeps: 'pause', pauseAt }).finally(() => program.dispose());
      const { end } = program.instance;
      return end && { outcome: outcomeOf(end), degradations: program.degradations };
    });
  }

  /** Accounts for what a program leaves behind when it ends before its writes do, or half-way through them. */
  async close({ execution }: ActiveRun, closed: Closed): Promise<Degradation[]> {
    const { ledger } = this.#needs;
    const late: string[] = [];
    // One that ended half-way has its reason already.
    for (const id of closed.halfWay ? [] : closed.unanswered) {
      const writes = await ledger.reported(execution, `${closed.path}/${id}`);
      late.push(...writes.filter(({ status }) => status === 'done').map(({ tool }) => tool));
    }
    if (closed.halfWay || late.length > 0) await strandProgram(ledger, execution, closed.path);
    return [...Map.groupBy(late, (tool) => tool)].map(([tool, all]) => ({
      confidence: 'low',
      reason:
        `${all.length === 1 ? `A write of ${tool}` : `${count(all.length, 'write')} of ${tool}`} finished after the program ` +
        `had stopped waiting. ${all.length === 1 ? 'It was' : 'They were'} made, though the result may say otherwise.`,
    }));
  }

  async #advance(run: ActiveRun, request: Advance, alone: boolean): Promise<Advanced> {
    const { parking, journals, plans, planLines } = this.#needs;
    const { path, from, stop, room, plan } = request;
    const began = Date.now();
    if (plan !== undefined && (await plans.hasUnused(plan)))
      run.heldClock = repeating((await planLines.record(plan)).clock);
    const parked = 'head' in from ? parking.take(parkingKey(run, path, from.head)) : undefined;
    const program = parked ?? (await this.#revive(run, request, alone));
    if (!(program instanceof Driver)) return this.#end(run, path, program);

    const { instance, handler } = program;
    let kept = false;
    try {
      handler.run = run;
      instance.clock.held = run.heldClock?.(path);
      if (!stop && !instance.end) {
        if (!parked) program.dispatch([...instance.calls.values()].filter(({ id }) => !instance.handed.has(id)));
        await receive(run, program, request.results);
        const pauseAt = this.#pauses(program, room, parked !== undefined);
        await program.drive({ signal: run.delivery.signal, sleeps: 'pause', pauseAt });
      }
      const reads = handler.summaries.splice(0);
      if (reads.length > 0) await run.emit({ type: 'program.read', path, reads, durationMs: Date.now() - began });
      await this.#saveLogs(run, path, instance);
      if (instance.end || stop)
        return await this.#end(run, path, instance.end ? outcomeOf(instance.end) : STOPPED, program);

      const calls = await handOver(run, program, room);
      const head = await instance.journal!.save(journals, run.execution, instance);
      // Read last, because reads have gone on meanwhile, and one of them may now be a call for the workflow.
      const wakeAt = program.handovers.length > 0 && calls.length < room ? 0 : program.wakeAt;
      const degradations = program.degradations.splice(0);
      kept = true;
      const where = parking.park(parkingKey(run, path, head), program);
      return { degradations, paused: { head, calls, wakeAt, parked: where } };
    } finally {
      if (!kept) program.dispose();
    }
  }

  /** A loop may use a tool that only reads a million times, so the record has its first use. */
  async #recordOnce(run: ActiveRun, { path, code, caller, line }: InlineProgram): Promise<void> {
    const key = `${run.execution}:${sha256(code)}`;
    if (this.#recorded.has(key)) return;
    this.#recorded.set(key, true);
    try {
      await this.#record(run, path, { caller, line, source: await run.packValue(code) });
    } catch (error) {
      this.#recorded.delete(key);
      throw error;
    }
  }

  #record({ execution }: ActiveRun, path: string, { caller, line, source }: Omit<ProgramSpec, 'input'>): Promise<void> {
    return this.#needs.sources.add(execution, {
      path,
      tool: caller.made?.name,
      version: caller.made?.version,
      line,
      source,
    });
  }

  async #saveLogs({ execution }: ActiveRun, path: string, instance: Instance): Promise<void> {
    const { logs, logged } = instance;
    instance.logged = logs.length;
    await this.#needs.sources.log(execution, path, logs.slice(logged), logged);
  }

  /** One that passed a limit would pass it again in a replay, which keeps its limits. So a resume runs it from the top. */
  async #saveStop({ execution }: ActiveRun, instance: Instance): Promise<void> {
    const { journals, checkpoints } = this.#needs;
    const { end, lastStep, journal } = instance;
    const error = end?.status === 'failed' ? end.error : undefined;
    const isOwnLimit = error?.limit !== undefined && error.madeTool === undefined;
    const canReplay = !end || (error !== undefined && !isOwnLimit && Boolean(lastStep));
    const head = canReplay ? await journal!.save(journals, execution, instance) : undefined;
    await checkpoints.amend(execution, { head, error, lastStep });
  }

  /** `room` is how many more calls the workflow will take. The reads of a program that `wasParked` outlast a pause. */
  #pauses({ instance, handovers }: Live, room: number, wasParked: boolean): Pace['pauseAt'] {
    const began = Date.now();
    return (delivered) => {
      if (instance.journal!.unsavedBytes > MAX_SEGMENT_BYTES) return 0;
      if (handovers.length > 0 && room > 0) return began + HANDOVER_MS;
      const isShared = instance.handed.size > 0;
      if (!delivered && !(isShared && wasParked)) return Infinity;
      if (this.#needs.draining.aborted) return 0;
      return began + (isShared ? SHARED_SLICE_MS : SLICE_MS);
    };
  }

  /** Starts the program or replays it. One that cannot begin gives its failure. */
  async #revive(run: ActiveRun, { path, from, stop }: Advance, alone: boolean): Promise<Live | Failed> {
    const { instances } = this.#needs;
    if ('head' in from) return this.#live(run, path, await instances.replay(run, path, from.head, { alone }));
    if (stop) return STOPPED;
    await this.#record(run, path, from.program);
    await run.emit({ type: 'program.started', path, tool: from.program.caller.made?.name });
    return this.#live(run, path, await instances.beginJournaled(run, path, from.program, { alone }));
  }

  #live(run: ActiveRun, path: string, instance: Instance | Failed): Live | Failed {
    if (!(instance instanceof Instance)) return instance;
    return new Driver(instance, new LiveCalls(this.#needs.callPath, run, path, instance.origin.caller));
  }

  async #end(run: ActiveRun, path: string, outcome: Outcome<Wire>, program?: Live): Promise<Advanced> {
    program?.dispose();
    const { calls = [], handed, origin, unanswered, unfinished, logs = [] } = program?.instance ?? {};
    // The workflow withdraws the calls that it holds. These never reached it.
    for (const [id, { tool, args, line }] of calls) {
      if (handed!.has(id)) continue;
      const call = { path: `${path}/${id}`, tool, args, line, caller: origin!.caller };
      await this.#needs.unansweredCalls.drop(run, call, { status: 'withdrawn', failure: STOPPED });
    }
    const error = outcome.status === 'failed' ? outcome.error : undefined;
    if (error && program && path === '0' && run.record.kind === 'program') await this.#saveStop(run, program.instance);
    await run.emit({ type: 'program.finished', path, tool: origin?.caller.made?.name, error });
    const ended = {
      outcome: await withValue(outcome, (value) => run.pack(value)),
      logs: await run.packValue(logs),
      unanswered,
      ...(unfinished !== undefined && { unfinished: true as const }),
    };
    return { degradations: program?.degradations ?? [], ended };
  }
}

function parkingKey({ execution }: ActiveRun, path: string, head: string): string {
  return `${execution}:${path}:${head}`;
}

async function receive(run: ActiveRun, { arrivals }: Live, results: CallResult[]): Promise<void> {
  for (const { id, at, outcome } of results) {
    const stored = outcome.status === 'done' ? outcome.value : undefined;
    const arrival = {
      id,
      at,
      stored,
      outcome: await withValue(outcome, (value) => run.unpack(value)),
      fromWorkflow: true,
    };
    arrivals.push(arrival);
  }
  arrivals.sort((a, b) => a.at - b.at);
}

async function handOver(run: ActiveRun, { instance, handovers }: Live, room: number): Promise<HandedCall[]> {
  const calls: HandedCall[] = [];
  for (const { request, first } of handovers.splice(0, room)) {
    instance.hand(request.id);
    const { id, tool, line } = request;
    calls.push({ id, tool, args: await run.pack(request.args), line, first });
  }
  return calls;
}
