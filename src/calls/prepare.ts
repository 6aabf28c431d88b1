/**
 * The first two steps of the call path: grant and parse. A call is parsed once. The callbacks, the question, the ledger
 * and the tool all get the value that is fixed here.
 *
 * Invariants:
 * - The value is in the store before anyone is asked about it, and before a write is claimed.
 * - It is replaced only when a deploy has changed what the schema makes of the call, and never once a write has begun.
 * - A value that was replaced has other question ids, so no earlier yes fits it.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Attempt, Call, CallSite, Failed } from '../domain/call.ts';
import { failureOf, ToolwrightError } from '../domain/errors.ts';
import type { Payload } from '../domain/json.ts';
import type { Secrets } from '../domain/secrets.ts';
import { decodeValue, formatPath, type Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Calls } from '../store/calls.ts';
import { digest, digestOfValue } from '../store/hash.ts';
import type { Ledger } from '../store/ledger.ts';
import type { MadeTools } from '../store/made-tools.ts';
import { checkArguments } from '../tools/arguments.ts';
import { fingerprintOf } from '../tools/catalog.ts';
import type { Tool } from '../tools/tool.ts';
import { callKeyOf, type Fixed, type Granted, type Prepared } from './call.ts';
import { mayAsk } from './policy.ts';
import { differences, instancePaths, overlap, revive, takeSnapshot, type Snapshot } from './snapshot.ts';

/** A stored format. */
interface Kept extends Snapshot<Payload>, Pick<Fixed, 'fingerprint' | 'changed'> {
  /** Names the tool in the process that parsed it. That one cannot have been changed by a deploy. */
  parser: string;
  /** The fingerprint without defaults, which may differ in each process. */
  shape: string;
}

interface Fixing {
  /** A person has said yes to this call. */
  approved: boolean;
  /** Only to report or reconcile it, so whatever was fixed stands. */
  ended?: boolean;
}

type Fresh = ReturnType<typeof takeSnapshot>;

/** A value that changes between parses this far apart is drawn by chance or from the clock, and no deploy changed it. */
const PROBE_WAITS_MS = [0, 0, 2, 2, 1100];

interface Needs {
  /** What each call was parsed to. */
  parsed: Calls;
  ledger: Ledger;
  madeTools: MadeTools;
  secrets: Secrets;
}

export class Preparer {
  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  async prepare(run: ActiveRun, call: Call<Wire>, attempt: Attempt): Promise<Prepared | Failed> {
    try {
      const tool = await grant(run, call.tool, call.caller);
      if (tool.effect === 'write') await this.#checkNotRetired(run, call.caller);
      const granted = { run, call, tool };
      const approved = Object.keys(attempt.granted).length > 0;
      const isFirst = attempt.number === 1 && !attempt.strategy && !approved;
      if (tool.kind !== 'made' && !(isFirst && tool.effect === 'read' && !mayAsk(tool))) {
        return preparedOf(granted, await this.#fix(granted, { approved }));
      }
      const value = await this.#parse(granted);
      const keep = async (): Promise<Prepared> => preparedOf(granted, await this.#keep(granted, value));
      return { ...granted, args: () => value, keep };
    } catch (error) {
      return { status: 'failed', error: failureOf(error) };
    }
  }

  /** For a write that will not be attempted again. `undefined` when it is not granted or not valid. */
  async prepareEnded(run: ActiveRun, call: Call<Wire>): Promise<Prepared | undefined> {
    try {
      const granted = { run, call, tool: await grant(run, call.tool, call.caller) };
      return preparedOf(granted, await this.#fix(granted, { approved: false, ended: true }));
    } catch (error) {
      if (error instanceof ToolwrightError) return undefined;
      throw error;
    }
  }

  /** Retiring a tool is how an operator stops it, so one that is running makes no further write. */
  async #checkNotRetired({ record }: ActiveRun, { made }: CallSite): Promise<void> {
    if (!made || (await this.#needs.madeTools.heads(record.scope, made.name)).at(-1)?.state !== 'retired') return;
    throw new ToolwrightError('not_allowed', `${made.name} was retired while it ran, so it makes no more writes.`);
  }

  /** Throws `invalid_input`. A run of version 1 began when only the schema judged, dropping unknown fields, and goes on so. */
  async #parse({ run, call, tool }: Granted, lenient = run.record.version === 1): Promise<unknown> {
    const checking = lenient
      ? (tool.input.lenient ?? tool.input).check(decodeValue(call.args))
      : checkArguments(tool, call.args);
    const checked = await checking.catch((error: unknown) => ({
      ok: false as const,
      problem: this.#needs.secrets.explain(error),
    }));
    if (checked.ok) return checked.value;
    throw new ToolwrightError('invalid_input', `The arguments of ${tool.name} are not valid: ${checked.problem}.`);
  }

  /** The call's one value: the one in the store, or else a new parse, which is then stored. Throws `invalid_input`. */
  async #fix(granted: Granted, fixing: Fixing): Promise<Fixed> {
    const kept = await this.#needs.parsed.get<Kept>(callKeyOf(granted));
    if (kept) return this.#review(granted, kept, fixing);
    // A yes with nothing in the store was for the arguments as they were given, so none of them may be dropped.
    return this.#keep(granted, await this.#parse(granted, fixing.approved && !fixing.ended ? false : undefined));
  }

  /** Stores a value that has been parsed, unless another delivery of the call was first. */
  async #keep(granted: Granted, value: unknown): Promise<Fixed> {
    const { run, call } = granted;
    const fresh = takeSnapshot(value, decodeValue(call.args));
    const kept = await recordOf(granted, fresh);
    const isFirst = await this.#needs.parsed.add(callKeyOf(granted), run.execution, kept);
    return isFirst ? fixedOf(kept, fresh) : this.#fix(granted, { approved: false });
  }

  async #review(granted: Granted, kept: Kept, { approved, ended }: Fixing): Promise<Fixed> {
    const { run, call, tool } = granted;
    const stored: Fresh = { shown: await run.unpack(kept.shown), kinds: kept.kinds, instances: new Map() };
    const instances = instancePaths(kept);
    const { parser, shape } = factsOf(tool);
    if (instances.length === 0 && (ended || kept.parser === parser)) return fixedOf(kept, stored);
    const callKey = callKeyOf(granted);
    const isFinal = ended || (await this.#needs.ledger.begunBy(callKey)) !== undefined;
    if (instances.length === 0 && isFinal) return fixedOf(kept, stored);

    const again = async (): Promise<Fresh> => takeSnapshot(await this.#parse(granted), decodeValue(call.args));
    const fresh = await again();
    const different = differences(stored, fresh);
    let deployed = isFinal ? [] : different;
    for (const waitMs of PROBE_WAITS_MS) {
      if (deployed.length === 0) break;
      await sleep(waitMs);
      const moving = differences(fresh, await again());
      deployed = deployed.filter((path) => !moving.some((other) => overlap(path, other)));
    }

    if (isFinal || (deployed.length === 0 && kept.shape === shape)) {
      const lost = instances.find((path) => different.some((other) => overlap(path, other)));
      if (!lost) return fixedOf(kept, { ...stored, instances: fresh.instances });
      if (approved || isFinal) {
        throw new ToolwrightError(
          'invalid_input',
          `${tool.name} was not run on other arguments than were shown: its schema makes ${formatPath(lost) || 'them'} into an ` +
            'object that cannot be stored, and did not make the same one again. Have the schema give plain data there.',
        );
      }
    }
    const next = { ...(await recordOf(granted, fresh)), changed: digest(digestOfValue(fresh.shown), fresh.kinds) };
    await this.#needs.parsed.replace(callKey, next);
    return fixedOf(next, fresh);
  }
}

/** Throws `not_found` or `not_allowed`. */
async function grant(run: ActiveRun, name: string, { via, made }: CallSite): Promise<Tool> {
  const refuse = (message: string): ToolwrightError => new ToolwrightError('not_allowed', message);
  if (made && !made.uses.includes(name)) {
    throw refuse(`${made.name} may call only the tools in its "uses": ${made.uses.join(', ') || 'none'}.`);
  }
  const tool = await run.tool(name, made?.calls?.[name]?.version);
  if (tool.expose === 'direct' && via === 'code') {
    throw refuse(`${name} cannot be called from code (its "expose" is "direct"). Call it directly.`);
  }
  if (tool.expose === 'code' && via === 'direct') {
    throw refuse(`${name} can be called only from code (its "expose" is "code"), as in: await tools.${name}({ … })`);
  }
  if (made?.readOnly && tool.effect === 'write') {
    throw refuse(`${made.name} was registered as read-only, but ${name} now writes. Make ${made.name} again.`);
  }
  return tool;
}

function preparedOf(granted: Granted, fixed: Fixed): Prepared {
  const prepared: Prepared = { ...granted, fixed, args: fixed.value, keep: async () => prepared };
  return prepared;
}

async function recordOf({ run, tool }: Granted, { shown, kinds }: Snapshot): Promise<Kept> {
  return { shown: await run.pack(shown), kinds, fingerprint: fingerprintOf(tool), ...factsOf(tool) };
}

function fixedOf({ fingerprint, changed, shown: payload }: Kept, snapshot: Fresh): Fixed {
  return { fingerprint, changed, payload, shown: snapshot.shown, value: () => revive(snapshot, snapshot.instances) };
}

const facts = new WeakMap<Tool, Pick<Kept, 'parser' | 'shape'>>();

function factsOf(tool: Tool): Pick<Kept, 'parser' | 'shape'> {
  let known = facts.get(tool);
  if (!known) {
    const schemas = JSON.stringify([tool.input.json, tool.output?.json], (key, value: unknown) =>
      key === 'default' ? undefined : value,
    );
    known = { parser: randomUUID(), shape: digest(JSON.parse(schemas), tool.effect, tool.version) };
    facts.set(tool, known);
  }
  return known;
}
