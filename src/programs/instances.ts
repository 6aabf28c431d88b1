/** Starting a run's program, or bringing it back from its journal. */
import type { InlineProgram } from '../calls/made.ts';
import type { Failed, ProgramSpec } from '../domain/call.ts';
import type { Limits } from '../domain/limits.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Sandbox } from '../sandbox/types.ts';
import { digest } from '../store/hash.ts';
import type { Store } from '../store/store.ts';
import { Clock } from './clock.ts';
import { Instance, type Beginning } from './instance.ts';
import { Journal, loadJournal } from './journal.ts';

interface Needs {
  sandbox: Sandbox;
  journals: Pick<Store, 'blobs' | 'clocks'>;
  limits: Limits;
}

export interface Placing {
  alone: boolean;
  /** Default: how many made tools are around it. */
  depth?: number;
}

export class Instances {
  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  /** A program that has yet to take its first step, or why it does not compile. */
  async begin(
    run: ActiveRun,
    { path, code, input, caller }: InlineProgram,
    placing: Placing,
    journal?: Journal,
  ): Promise<Instance | Failed> {
    const { sandbox, limits } = this.#needs;
    const compiled = await sandbox.compile(code, limits);
    if ('error' in compiled) return { status: 'failed', error: compiled.error };
    // The seed is the call's, so that a rehearsal, a reset and a resume draw the same numbers, and its writes keep their keys.
    const seed = digest(run.record.settings.seed ?? run.execution, path);
    return this.open(run, path, { ...compiled, input, caller, limits, seed }, placing, journal);
  }

  /** `begin` for a program that a workflow names, which keeps a journal. */
  async beginJournaled(run: ActiveRun, path: string, spec: ProgramSpec, placing: Placing): Promise<Instance | Failed> {
    const { source, input, caller } = spec;
    const program = { path, code: await run.unpackValue<string>(source), input: await run.unpack(input), caller };
    return this.begin(run, program, placing, new Journal());
  }

  /** Brings a program back to where its journal ends. */
  async replay(run: ActiveRun, path: string, head: string, placing: Placing): Promise<Instance> {
    const { blobs } = this.#needs.journals;
    const { origin, hashes } = await loadJournal(blobs, head);
    const instance = await this.open(run, path, origin, placing, new Journal());
    try {
      for (const hash of hashes) {
        run.delivery.signal.throwIfAborted();
        if (!instance.end) await instance.replay(blobs, hash);
      }
      return instance;
    } catch (error) {
      instance.isolate.dispose();
      throw error;
    }
  }

  async open(run: ActiveRun, path: string, origin: Beginning, placing: Placing, journal?: Journal): Promise<Instance> {
    const { sandbox, journals } = this.#needs;
    const clock = journal ? await Clock.recall(journals.clocks, run.execution, origin) : new Clock();
    clock.held = run.heldClock?.(path);
    const depth = placing.depth ?? origin.caller.made?.depth;
    return new Instance(sandbox, origin, { scope: run.record.scope, depth, alone: placing.alone, clock, journal });
  }
}
