/**
 * Running a job without making its writes. Reads are real, files go to an overlay and sleeps are skipped.
 *
 * Invariants:
 * - A write goes to the draft, and never to the call path.
 * - A call that cannot be answered is left waiting, and the rest go on. So each write that the real run is held at is a line.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallPath } from '../calls/attempt.ts';
import { FIRST_ATTEMPT } from '../calls/call.ts';
import { exhaustedCall, msUntilFree, type Attempt, type Call, type Outcome, type ProgramSpec } from '../domain/call.ts';
import type { StrategyError } from '../domain/cascade.ts';
import { combined, mergeDegradations, type Degradation } from '../domain/confidence.ts';
import { MB } from '../domain/limits.ts';
import { failureIn } from '../domain/made-tool.ts';
import { valueAt } from '../domain/paths.ts';
import type { Rehearsing } from '../domain/planning.ts';
import { decodeValue, type Wire } from '../domain/wire.ts';
import { Driver, outcomeOf } from '../programs/driver.ts';
import { beginAt } from '../programs/held-clock.ts';
import { Instance } from '../programs/instance.ts';
import type { Instances } from '../programs/instances.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Blobs } from '../store/blobs.ts';
import type { PlanClock } from '../store/plans.ts';
import type { Draft, Halt } from './draft.ts';
import { Tracer, type Take } from './tracing.ts';
import { MadeUpValues, Polling } from './watch.ts';

export interface RehearsalNeeds {
  instances: Instances;
  callPath: CallPath;
  blobs: Blobs;
}

interface Stage {
  run: ActiveRun;
  draft: Draft;
  heads: Rehearsing['heads'];
  clock: PlanClock;
  alone: boolean;
}

/** Where a call comes from. A direct one has no program. */
interface Scene {
  stop: AbortSignal;
  instance?: Instance;
  /** Told of the program that a made tool turns out to be. */
  adopt(take: Take): void;
}

type Answer = Outcome<Wire> | Halt;

/** Past this, what a program was given is not kept, and its arguments are not traced. */
const MAX_KEPT_BYTES = 64 * MB;
/** Above any made tool's, because a rehearsed program may wait for its own replay. */
const TRACING_DEPTH = 1000;
const BUSY_WAIT_MS = 100;
const HALTED: Halt = { status: 'halted', why: '' };

export class Rehearsal {
  readonly tracer = new Tracer();
  /** Why it stopped short, and after how many lines. */
  halt: { why: string; after: number } | undefined;
  degradations: Degradation[] = [];
  logs: string[] = [];
  readonly #needs: RehearsalNeeds;
  readonly #stage: Stage;
  readonly #madeUp = new MadeUpValues(this.tracer);
  readonly #polling = new Polling();
  /** Lines are numbered in the order of their calls. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(needs: RehearsalNeeds, stage: Stage) {
    this.#needs = needs;
    this.#stage = stage;
  }

  /** How the job ended, or its last call. */
  async play({ path, job }: Rehearsing): Promise<Answer> {
    const { run } = this.#stage;
    const scene = { stop: run.delivery.signal, adopt: (take: Take) => void this.tracer.takes.push(take) };
    let answer: Answer = HALTED;
    if ('program' in job) answer = await this.#program(path, job.program, scene);
    for (const call of 'calls' in job ? job.calls : []) {
      answer = await this.#answer({ ...call, args: await run.unpack(call.args) }, scene);
      if (answer.status === 'halted' || (answer.status === 'failed' && !answer.struck)) break;
    }
    await this.#turn;
    return answer;
  }

  /** With no `program`, it is one that has begun. */
  async #program(path: string, program: ProgramSpec | undefined, scene: Scene): Promise<Answer> {
    const { instances, blobs } = this.#needs;
    const { run, heads, alone } = this.#stage;
    const head = heads[path];
    const instance = await (head === undefined
      ? instances.beginJournaled(run, path, program!, { alone })
      : instances.replay(run, path, head, { alone }));
    if (!(instance instanceof Instance)) return instance;

    const { origin, journal } = instance;
    const placing = { alone, depth: TRACING_DEPTH + (origin.caller.made?.depth ?? 0) };
    let isKept = true;
    const take: Take = {
      path,
      requests: new Map(),
      children: new Map(),
      deliveries: async () => (isKept ? journal!.unsavedDeliveries(blobs) : undefined),
      reopen: (input = origin.input) =>
        head === undefined
          ? instances.open(run, path, { ...origin, input }, placing)
          : instances.replay(run, path, head, placing),
    };
    scene.adopt(take);

    const driver = new Driver(instance, {
      answer: async (request, stop) => {
        const { id, tool, args } = request;
        if (journal!.unsavedBytes > MAX_KEPT_BYTES) isKept = false;
        if (isKept) take.requests.set(id, request);
        else journal!.discard();
        const inner = { stop, instance, adopt: (child: Take) => void take.children.set(id, child) };
        const answer = await this.#answer({ path: `${path}/${id}`, tool, args, caller: origin.caller }, inner);
        return answer.status === 'halted' ? { status: 'handed' } : answer;
      },
      consume: (degradation) => this.#consume(degradation),
    });
    try {
      driver.dispatch([...instance.calls.values()]);
      await driver.drive({ signal: scene.stop, sleeps: 'skip' });
    } finally {
      driver.dispose();
    }
    if (!instance.end) return HALTED;
    const outcome = outcomeOf(instance.end);
    const { made } = origin.caller;
    if (!made) this.logs = instance.logs;
    if (outcome.status === 'done') return { ...outcome, degradation: combined(driver.degradations) };
    return made ? { status: 'failed', error: failureIn(made.name, outcome.error) } : outcome;
  }

  async #answer(call: Call<Wire>, scene: Scene): Promise<Answer> {
    const { run, heads, clock, draft } = this.#stage;
    const { stop, instance } = scene;
    const sorting = this.#turn.then(async () => {
      const tool = await run.tool(call.tool, call.caller.made?.calls?.[call.tool]?.version).catch(() => undefined);
      const isLine = tool?.effect === 'write' && tool.kind !== 'made' && !stop.aborted;
      return { tool, written: isLine ? await this.#write(call, !tool.output) : undefined };
    });
    this.#turn = sorting.catch(() => undefined);
    const { tool, written } = await sorting;
    stop.throwIfAborted();

    let answer = written;
    if (!answer && Object.hasOwn(heads, call.path)) answer = await this.#program(call.path, undefined, scene);
    if (!answer && tool?.effect === 'read') {
      if (await this.#madeUp.areIn(call)) answer = halt(`${call.tool} needs the real result of an earlier write`);
      else if (this.#polling.isAt(call, instance?.clock.skippedMs ?? 0)) {
        answer = halt(`the program waits for ${call.tool} to give another answer`);
      }
    }
    if (tool?.kind === 'made' && instance) beginAt(clock, call.path, instance.clock.now);
    answer ??= await this.#attempt(call, scene);

    const isInvalid = answer.status === 'failed' && answer.error.code === 'invalid_input';
    if (isInvalid && tool?.effect === 'write' && (await this.#madeUp.areIn(call))) {
      answer = halt(`${call.tool} does not take the stand-in for an earlier write's result. Give that tool a simulate`);
    }
    if (answer.status === 'halted' && answer !== HALTED) this.halt ??= { why: answer.why, after: draft.count };
    if (answer.status === 'done' && answer.degradation && !instance) this.#consume(answer.degradation);
    return answer;
  }

  async #write(call: Call<Wire>, hasNoOutput: boolean): Promise<Answer> {
    const { draft } = this.#stage;
    const answer = await draft.write(call, this.#madeUp.mayBeIn(call));
    this.#polling.noteProgress();
    const line = draft.lines.at(-1);
    if (line?.path === call.path && line.result !== undefined) {
      const { seq, tool, result, isSimulated, isCascade } = line;
      const within = isCascade ? ['result'] : [];
      this.tracer.add(call.path, { seq, tool, result, within });
      this.#madeUp.add(valueAt(result, within), decodeValue(call.args), hasNoOutput && !isSimulated);
    }
    return answer;
  }

  /** For a read or a made tool: what the workflow does with a call, but for asking. */
  async #attempt(call: Call<Wire>, scene: Scene, strategy?: Attempt['strategy']): Promise<Answer> {
    const { stop } = scene;
    for (let { number } = FIRST_ATTEMPT; ;) {
      const result = await this.#needs.callPath.attempt(this.#stage.run, call, { number, granted: {}, strategy }, stop);
      switch (result.status) {
        case 'done':
        case 'failed':
          return result;
        case 'program': {
          const ended = await this.#program(call.path, result.program, scene);
          if (ended.status !== 'done') return ended;
          return { ...ended, degradation: combined([ended.degradation, result.degradation]) };
        }
        case 'cascade':
          return this.#cascade(call, scene, result.rungs);
        case 'busy':
        case 'retry':
          await sleep(result.status === 'retry' ? result.delayMs : msUntilFree(result, BUSY_WAIT_MS), undefined, {
            signal: stop,
          });
          if (result.status === 'retry') number++;
          break;
        default:
          return halt(`${call.tool} needs a yes before it can be read`);
      }
    }
  }

  async #cascade(call: Call<Wire>, scene: Scene, strategies: { name: string }[]): Promise<Answer> {
    const errors: StrategyError[] = [];
    for (const { name } of strategies) {
      const answer = await this.#attempt(call, scene, { name, errors: [...errors] });
      if (answer.status !== 'failed' || !answer.fallback) return answer;
      errors.push({ strategy: name, message: answer.error.message });
    }
    const { value, ...outcome } = exhaustedCall(call.tool, errors);
    return { ...outcome, value: await this.#stage.run.unpack(value) };
  }

  #consume(degradation: Degradation): void {
    this.#stage.run.consume(degradation);
    this.degradations = mergeDegradations(this.degradations, [degradation]);
  }
}

function halt(why: string): Halt {
  return { status: 'halted', why };
}
