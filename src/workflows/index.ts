/** The workflow types. Each takes plain JSON and returns a `RunResult`. */
import type { RunResult } from '../domain/run.ts';
import type { Job } from '../domain/start.ts';
import { runAgent } from './agent.ts';
import { performCall } from './call.ts';
import { makeTool } from './create-tool.ts';
import type { Frame } from './frame.ts';
import { runWorkflow, type Ending } from './lifecycle.ts';
import { runProgram } from './program.ts';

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
  switch (job.kind) {
    case 'agent':
      return { outcome: await runAgent(frame, job.head) };
    case 'program':
      return runProgram(frame, { source: job.source, input: job.input, caller: { via: 'code' } }, performCall);
    case 'call': {
      const { tool, args, made } = job;
      return {
        outcome: await performCall(frame, { path: frame.path, tool, args, caller: { via: 'direct' } }, { made }),
      };
    }
    case 'createTool':
      return { outcome: await makeTool(frame, job.request, 'user') };
    case 'refused':
      return { outcome: { status: 'failed', error: job.error } };
  }
}
