/** The workflow types. Each takes plain JSON and returns a `RunResult`. */
import type { ProgramSpec } from '../domain/call.ts';
import type { RunResult } from '../domain/run.ts';
import type { Job } from '../domain/start.ts';
import { runAgent } from './agent.ts';
import { directCall, performCall } from './call.ts';
import { makeTool } from './create-tool.ts';
import type { Frame } from './frame.ts';
import { runWorkflow, type Ending } from './lifecycle.ts';
import { runJob, underPlan } from './plan.ts';

/** `{ task }` */
export function agent(input: unknown): Promise<RunResult> {
  return runWorkflow('agent', input, work);
}

/** `{ code, input? }` */
export function program(input: unknown): Promise<RunResult> {
  return runWorkflow('program', input, work);
}

/** `{ tool, args }` */
export function call(input: unknown): Promise<RunResult> {
  return runWorkflow('call', input, work);
}

/** `{ name, description, examples? }`, a manifest, or `{ name, repair: true }` */
export function createTool(input: unknown): Promise<RunResult> {
  return runWorkflow('createTool', input, work);
}

async function work(frame: Frame, job: Job): Promise<Ending> {
  const { plans } = frame.run.state.rules;
  switch (job.kind) {
    case 'agent':
      return { outcome: await runAgent(frame, job.head) };
    case 'program': {
      const spec: ProgramSpec = { source: job.source, input: job.input, caller: { via: 'code' } };
      return runJob(frame, spec, plans === 'ask' || plans === 'dry-run');
    }
    case 'call': {
      const single = directCall(frame.path, job);
      const planned = { job: { calls: [single] }, atOnce: plans === 'dry-run' };
      const { value, stop } = await underPlan(frame, planned, (inner) =>
        performCall(inner, single, { made: job.made }),
      );
      return stop ?? { outcome: value! };
    }
    case 'createTool':
      return { outcome: await makeTool(frame, job.request, 'user') };
    case 'refused':
      return { outcome: { status: 'failed', error: job.error } };
  }
}
