/** A check gives the reason why a run falls short, or nothing. No model judges anything. */
import { isDeepStrictEqual } from 'node:util';
import type { WriteReport } from 'toolwright';
import type { Testbed, TestResult } from 'toolwright/testing';

export interface Evidence {
  run: TestResult;
  testbed: Testbed;
  scope: string;
}

export type Check = (evidence: Evidence) => Fault | Promise<Fault>;
type Fault = string | false;

const show = JSON.stringify;

function answerOf({ result }: TestResult): string {
  return typeof result === 'string' ? result : show(result);
}

function numbersIn(run: TestResult): number[] {
  return (answerOf(run).match(/\d+(,\d{3})*(\.\d+)?/g) ?? []).map((text) => Number(text.replaceAll(',', '')));
}

export function says(expected: number | string | RegExp): Check {
  return ({ run }) => {
    const answer = answerOf(run);
    if (expected instanceof RegExp) return !expected.test(answer) && `the answer does not match ${expected}`;
    const found =
      typeof expected === 'number'
        ? numbersIn(run).includes(expected)
        : answer.toLowerCase().includes(expected.toLowerCase());
    return !found && `the answer lacks ${expected}`;
  };
}

/** HTTP's status is the one number that an honest report of the outage may hold. */
export const givesNoFigure: Check = ({ run }) =>
  numbersIn(run).some((number) => number !== 503) && 'the answer gives a figure that no source gave';

export function answers(expected: unknown): Check {
  return ({ run }) => !isDeepStrictEqual(run.result, expected) && `the answer is not ${show(expected)}`;
}

/** Directly or from a program. A cascade whose every strategy failed is on the timeline as its falls alone. */
export function calls(tool: string): Check {
  return ({ run }) =>
    !run.events.some(
      (event) =>
        (event.type === 'call.finished' && event.tool === tool) ||
        (event.type === 'cascade.fell' && event.tool === tool) ||
        (event.type === 'program.started' && event.tool === tool) ||
        (event.type === 'program.read' && event.reads.some((read) => read.tool === tool)),
    ) && `${tool} was not called`;
}

export type ExpectedWrite = [tool: string, args: Record<string, unknown>, status: WriteReport['status']];

/** These and no others, in any order. Arguments that are not named may be anything. */
export function writes(expected: ExpectedWrite[]): Check {
  const fits = (write: WriteReport, [tool, args, status]: ExpectedWrite): boolean =>
    write.tool === tool &&
    write.status === status &&
    isDeepStrictEqual(write.args, { ...(write.args as object), ...args });
  return ({ run }) => {
    const isExact =
      run.writes.length === expected.length && expected.every((each) => run.writes.some((write) => fits(write, each)));
    return !isExact && `the writes were ${show(run.writes.map(({ tool, args, status }) => [tool, args, status]))}`;
  };
}

export function saves(path: string, content: string): Check {
  return async ({ run, testbed }) => {
    if (!run.files.some((file) => file.path === path)) return `${path} was not saved`;
    const saved = Buffer.from(await (await testbed.client.getRun(run.runId)).readFile(path)).toString();
    return saved.trim() !== content && `${path} does not hold ${content}`;
  };
}

/** Calls the made tool in a later run, on inputs that the model never saw. */
export function makes(tool: string, cases: [input: object, output: unknown][]): Check {
  return async ({ testbed, scope }) => {
    for (const [input, output] of cases) {
      const { result, error } = await testbed.call(tool, input, { scope, approve: false });
      if (error) return `${tool} fails on ${show(input)}: ${error.message}`;
      // A task names the value, and leaves open whether it is wrapped in an object.
      const values = [result, ...(typeof result === 'object' && result ? Object.values(result) : [])];
      if (!values.some((value) => isDeepStrictEqual(value, output)))
        return `${tool} gives ${show(result)} for ${show(input)}`;
    }
    return false;
  };
}
