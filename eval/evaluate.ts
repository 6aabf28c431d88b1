import type { Model, Usage } from 'toolwright';
import { createTestbed, type Testbed, type TestbedOptions, type TestResult } from 'toolwright/testing';
import { writes } from './checks.ts';
import { TOOLS } from './shop.ts';
import type { Task } from './tasks.ts';

export interface Score extends Usage {
  id: string;
  passed: boolean;
  /** The first check that failed. */
  fault?: string;
  seconds: number;
  run: TestResult;
}

export interface EvalOptions extends TestbedOptions {
  /** The agent's budget for one task. After it, the agent gets a last turn to answer. */
  turns: number;
}

/** Runs the tasks one after another, each in a scope of its own so that none sees another's made tools. */
export async function* evaluate(model: Model, tasks: Task[], { turns, address }: EvalOptions): AsyncGenerator<Score> {
  // A busy service should not cost a model its score, nor a wrong address hold every task for long.
  const modelPatience = { outage: '30s', rateLimit: '1h' };
  await using testbed = await createTestbed({ tools: TOOLS, agent: { budget: { turns } }, modelPatience }, { address });
  for (const task of tasks) {
    const { id, files, output, approve = true } = task;
    const scope = id.replace('/', '-');
    const began = performance.now();
    const run = await testbed.run(task.task, { model, scope, files, output, approve });
    const seconds = Math.round((performance.now() - began) / 1000);
    const fault = await faultOf(task, run, testbed, scope);
    yield { id, passed: fault === undefined, fault, ...run.usage, seconds, run };
  }
}

async function faultOf(task: Task, run: TestResult, testbed: Testbed, scope: string): Promise<string | undefined> {
  if (run.error) return `${run.error.code}: ${run.error.message}`;
  for (const check of [writes(task.writes ?? []), ...task.checks]) {
    const fault = await check({ run, testbed, scope });
    if (fault) return fault;
  }
  return undefined;
}
