import type { Models } from '../agent/consult.ts';
import { release } from '../authoring/claim.ts';
import type { Steps } from '../authoring/steps.ts';
import type { WorkshopNeeds } from '../authoring/workshop.ts';
import type { ModelAttempt } from '../domain/agent.ts';
import type { Stage } from '../domain/authoring.ts';
import type { ToolOrigin } from '../domain/made-tool.ts';
import { activity, type Host } from './context.ts';

export function authoringActivities(host: Host, workshop: WorkshopNeeds, models: Models) {
  function step<Args extends unknown[], Result>(take: (steps: Steps, ...args: Args) => Promise<Result>) {
    return activity(host, async (run, stage: Stage, ...args: Args) => {
      // Most workers never make a tool, so they never load the parser and the prompts.
      const { Steps } = await import('../authoring/steps.ts');
      return take(new Steps(workshop, models, run, stage), ...args);
    });
  }

  return {
    recognizeGap: step((steps, by: ToolOrigin['by']) => steps.recognizeGap(by)),
    generateTool: step((steps, attempt: ModelAttempt) => steps.generateTool(attempt)),
    safetyCheck: step((steps) => steps.safetyCheck()),
    writeBlindCases: step((steps, attempt: ModelAttempt) => steps.writeBlindCases(attempt)),
    sandboxTest: step((steps, noCases?: string) => steps.sandboxTest(noCases)),
    registerTool: step((steps, approval?: ToolOrigin['approval']) => steps.registerTool(approval)),
    abandonTool: activity(host, ({ record }, name: string) => release({ ...record, store: workshop.store }, name)),
  };
}
