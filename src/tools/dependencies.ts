/**
 * Which versions of other made tools a made tool calls.
 *
 * Invariants:
 * - It calls only versions that it has passed its tests with, all the way down.
 * - It stops rather than call one that is retired, quarantined or rolled back.
 * - Nothing is stored but verdicts. What it calls follows from those and from the run's view, so a rollback needs no
 *   worker, and a run keeps the versions that it started with.
 */
import type { Dependency, Pin, Pins, Retest, Verdict } from '../domain/made-tool.ts';
import { digest } from '../store/hash.ts';
import type { Head, MadeTools, VersionId } from '../store/made-tools.ts';
import { headOf, rolledBack, type Registry, type RegistryView } from './registry.ts';

interface Sources {
  madeTools: MadeTools;
  registry: Registry;
  view: RegistryView;
  /** A configured tool takes the place of a made one of its name. */
  isConfigured(name: string): Promise<boolean>;
  /** Absent in a client, which has no sandbox and reports only what is known. */
  tester?: { execution: string; retest(user: VersionId, from: Pins, to: Pins): Promise<Verdict> };
}

export interface Resolution {
  calls: Pins;
  dependencies: Dependency[];
  /** Why it cannot run, with the next step. */
  stopped?: string;
}

const UNTRIED: Verdict = { held: 'It is tested again at its next use.' };

/** Remembers what it has read, so it serves one activity or one request. */
export class Dependencies {
  readonly #sources: Sources;
  readonly #heads = new Map<string, Promise<Head[]>>();
  readonly #resolved = new Map<string, Promise<Resolution>>();
  readonly #verdicts = new Map<string, Promise<Verdict>>();
  /** A test is still to come, so nothing can be said to have stopped. */
  #isUnsure = false;

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  /** `around` names the tools that call it, since rollbacks can close a circle. */
  of(name: string, version: number, around: string[] = []): Promise<Resolution> {
    const user = { scope: this.#sources.view.scope, name, version };
    return once(this.#resolved, JSON.stringify([user, around]), () => this.#resolve(user, [...around, name]));
  }

  async #resolve(user: VersionId, around: string[]): Promise<Resolution> {
    const { registry, madeTools, view } = this.#sources;
    const first = await registry.testedWith(user);
    const names: string[] = [];
    for (const name of Object.keys(first)) if (!(await this.#sources.isConfigured(name))) names.push(name);
    if (names.length === 0) return { calls: first, dependencies: [] };

    const retests = await madeTools.retests(user);
    let calls = await this.#latest([first, ...retests.filter(({ held }) => !held).map((retest) => retest.calls)]);
    const pinOf = async (name: string, version: number): Promise<Pin> =>
      around.includes(name) ? calls[name]! : { version, calls: (await this.of(name, version, around)).calls };
    /** Gives the reason when it stays. */
    const move = async (changes: Pins): Promise<string | undefined> => {
      const to = { ...calls, ...changes };
      if (digest(to) === digest(calls)) return undefined;
      const held = (await this.#unusable(changes)) ?? (await this.#verdict(user, calls, to, first, retests)).held;
      if (!held) calls = to;
      return held;
    };

    const wanted: Pins = {};
    for (const name of names) wanted[name] = await pinOf(name, headOf(view, await this.#headsOf(name))!.version);
    // Together first, as two tools may have changed in step. One that fails must not hold the others back.
    if (names.length > 1) await move(wanted);
    const dependencies: Dependency[] = [];
    for (const name of names) {
      const held = await move({ [name]: wanted[name]! });
      // The version that it keeps may itself have moved.
      if (held) await move({ [name]: await pinOf(name, calls[name]!.version) });
      const current = headOf(view, await this.#headsOf(name))!.version;
      dependencies.push({ name, ...calls[name]!, current, ...(held && { held }) });
    }
    return { calls, dependencies, stopped: this.#isUnsure ? undefined : await this.#stopped(user.name, dependencies) };
  }

  #verdict(user: VersionId, from: Pins, to: Pins, first: Pins, retests: Retest[]): Promise<Verdict> {
    const { madeTools, tester } = this.#sources;
    const key = digest(to);
    return once(this.#verdicts, digest(user, key), async () => {
      if (key === digest(first)) return {};
      const known = retests.find(({ calls }) => digest(calls) === key);
      this.#isUnsure ||= !tester && !known;
      if (!tester) return known ?? UNTRIED;
      if (known && (known.onlyFor ?? tester.execution) === tester.execution) return known;
      const { held, open } = await tester.retest(user, from, to);
      return madeTools.addRetest(user, { calls: to, held, onlyFor: open ? tester.execution : undefined });
    });
  }

  /** Of all that it has passed with, what was current most recently. What was rolled back comes last. */
  async #latest(passed: Pins[]): Promise<Pins> {
    const aged = await Promise.all(
      passed.map(async (pins) => ({ pins, ages: await this.#ages(Object.entries(pins)) })),
    );
    const compare = (a: number[], b: number[]): number =>
      a.map((age, level) => age - (b[level] ?? 0)).find((difference) => difference !== 0) ?? 0;
    return aged.sort((a, b) => compare(a.ages, b.ages))[0]!.pins;
  }

  /** For each level of calls, how often its versions have been replaced, as this view sees it. */
  async #ages(level: [string, Pin][]): Promise<number[]> {
    if (level.length === 0) return [];
    let age = 0;
    for (const [name, { version }] of level) {
      const seen = await this.#seenHeads(name);
      const at = rolledBack(seen).has(version) ? -1 : seen.findLastIndex((head) => head.version === version);
      age += seen.length - 1 - at;
    }
    return [age, ...(await this.#ages(level.flatMap(([, { calls }]) => Object.entries(calls))))];
  }

  async #unusable(pins: Pins): Promise<string | undefined> {
    for (const [name, { version, calls }] of Object.entries(pins)) {
      if (await this.#sources.isConfigured(name)) continue;
      const { state } = (await this.#headsOf(name)).find((head) => head.version === version)!;
      if (state !== 'active') return `Version ${version} of ${name} is ${state}.`;
      if (rolledBack(await this.#seenHeads(name)).has(version)) return `Version ${version} of ${name} was rolled back.`;
      const problem = await this.#unusable(calls);
      if (problem) return problem;
    }
    return undefined;
  }

  async #stopped(user: string, dependencies: Dependency[]): Promise<string | undefined> {
    for (const dependency of dependencies) {
      const { name, version, current, held } = dependency;
      const problem = await this.#unusable({ [name]: dependency });
      if (!problem) continue;
      const hasSuccessor = !(await this.#unusable({ [name]: { version: current, calls: {} } }));
      const next =
        held && held !== problem && hasSuccessor
          ? `It cannot move to ${current === version ? `what ${name} calls now` : `version ${current}`}. ${held} ` +
            `Repair it with "toolwright tools repair ${user}".`
          : `"toolwright tools show ${name}" says more.`;
      return `${user} needs version ${version} of ${name}, which it was tested with. ${problem} ${next}`;
    }
    return undefined;
  }

  /** Up to the one that this view gets. */
  async #seenHeads(name: string): Promise<Head[]> {
    const heads = await this.#headsOf(name);
    return heads.slice(0, heads.indexOf(headOf(this.#sources.view, heads)!) + 1);
  }

  #headsOf(name: string): Promise<Head[]> {
    const { madeTools, view } = this.#sources;
    return once(this.#heads, name, () => madeTools.heads(view.scope, name));
  }
}

function once<T>(known: Map<string, T>, key: string, make: () => T): T {
  if (!known.has(key)) known.set(key, make());
  return known.get(key)!;
}
