import type { Steps } from '../authoring/steps.ts';
import type { Retester } from '../calls/dependencies.ts';
import type { ModelAttempt } from '../domain/agent.ts';
import type { Stage, ToolOrigin } from '../domain/made-tool.ts';
import { activity, type Host } from './context.ts';

/** Most workers never make a tool, so they never load the parser and the prompts. */
const load = () => import('../authoring/steps.ts');

export const retest: Retester = async (...args) => (await import('../authoring/retest.ts')).retest(...args);

export function authoringActivities(host: Host) {
  function step<Args extends unknown[], Result>(take: (steps: Steps, ...args: Args) => Promise<Result>) {
    return activity(host, async (run, stage: Stage, ...args: Args) =>
      take(new (await load()).Steps(run, stage), ...args),
    );
  }

  return {
    recognizeGap: step((steps, by: ToolOrigin['by']) => steps.recognizeGap(by)),
    generateTool: step((steps, attempt: ModelAttempt) => steps.generateTool(attempt)),
    safetyCheck: step((steps) => steps.safetyCheck()),
    writeBlindCases: step((steps, attempt: ModelAttempt) => steps.writeBlindCases(attempt)),
    sandboxTest: step((steps, noCases?: string) => steps.sandboxTest(noCases)),
    registerTool: step((steps, approval?: ToolOrigin['approval']) => steps.registerTool(approval)),
    abandonTool: activity(host, async (run, name: string) => (await load()).abandon(run, name)),
  };
}
