/** The versions that made tools call in one run. Asking for them tests a tool again, if what it uses has changed. */
import { ToolwrightError } from '../domain/errors.ts';
import type { Pins, Verdict } from '../domain/made-tool.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { VersionId } from '../store/made-tools.ts';
import { Dependencies, type Resolution } from '../tools/dependencies.ts';
import type { MadeTool, Tool } from '../tools/tool.ts';

/** Runs the tests of `user`, which now calls `from`, against `to`. */
export type Retester = (run: ActiveRun, user: VersionId, from: Pins, to: Pins) => Promise<Verdict>;

/** A program may call one tool a hundred times at once, and those calls share one test. */
const OF_ACTIVITY = new WeakMap<ActiveRun, Dependencies>();

export function dependenciesOf(run: ActiveRun, name: string, version: number): Promise<Resolution> {
  const { catalog, registry, retest } = run.runtime;
  let dependencies = OF_ACTIVITY.get(run);
  if (!dependencies) {
    dependencies = new Dependencies({
      madeTools: run.store.madeTools,
      registry,
      view: run.view,
      isConfigured: async (used) => (await catalog.configured(used)) !== undefined,
      tester: retest && { execution: run.execution, retest: (user, from, to) => retest(run, user, from, to) },
    });
    OF_ACTIVITY.set(run, dependencies);
  }
  return dependencies.of(name, version);
}

/** Throws unless the run may use all that `user` may call, all the way down. */
export async function checkNeeds(run: ActiveRun, user: MadeTool, calls: Pins): Promise<void> {
  for (const name of user.uses) {
    try {
      const tool = pinned(await run.tool(name, calls[name]?.version), calls);
      if (tool.kind === 'made') await checkNeeds(run, tool, calls[name]!.calls);
    } catch (error) {
      if (!(error instanceof ToolwrightError)) throw error;
      throw new ToolwrightError(error.code, `${user.name} needs ${name}. ${error.message}`);
    }
  }
}

/** Throws for a made tool that has taken the name of a configured one. */
export function pinned(tool: Tool, calls: Pins): Tool {
  if (tool.kind !== 'made' || Object.hasOwn(calls, tool.name)) return tool;
  throw new ToolwrightError(
    'not_allowed',
    `${tool.name} is now a made tool, and its user was tested with another tool of that name. Make the user again.`,
  );
}
