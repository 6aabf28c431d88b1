/** The arguments of the five tools. None names a scope, a context or a file of this machine, and none answers a question. */
import { z } from 'zod';

const object = z.record(z.string(), z.unknown());

const file = z
  .strictObject({
    path: z.string().describe('The name that the run sees, such as "orders.csv". No file is read from disk.'),
    text: z.string().optional(),
    base64: z.base64().optional(),
    resultOf: z.string().optional().describe('The id of a finished run, whose whole result becomes this file, as JSON'),
  })
  .refine(
    ({ text, base64, resultOf }) => [text, base64, resultOf].filter((content) => content !== undefined).length === 1,
    'give the content as exactly one of text, base64 and resultOf; no file is read from disk',
  );

export type GivenFile = z.output<typeof file>;

const files = z.array(file).max(100).optional().describe('Files for this run, each with its content');

const planning = {
  plan: z.boolean().optional().describe('Show a person all the writes as one question, before any is made'),
  dryRun: z
    .boolean()
    .optional()
    .describe('Only list the writes that it would make. None is made, and nobody is asked.'),
};

export const searchTools = z.strictObject({
  query: z.string().optional().describe('A few words on what the tool should do, or its name'),
  limit: z.int().min(1).max(20).default(5),
});

export const runCode = z.strictObject({
  code: z.string().describe('The program'),
  input: object.optional().describe('What the program sees as "input"'),
  files,
  ...planning,
});

export const callTool = z.strictObject({
  name: z.string().describe("The tool's name"),
  args: object.optional().describe('Its arguments'),
  files,
  ...planning,
});

export const addTool = z.strictObject({
  name: z.string().describe('In snake_case'),
  description: z.string().describe('What it does. Searches match this.'),
  input: object.describe('A JSON Schema of type "object", for its arguments'),
  output: object.optional().describe('A JSON Schema for its result'),
  uses: z.array(z.string()).default([]).describe('The only tools that its code may call'),
  // With no code, the lifecycle would have the configured model write some.
  code: z.string().min(1),
  examples: z
    .array(
      z.strictObject({
        input: object,
        output: z.unknown().describe('The result that it must give'),
        mocks: z
          .union([object, z.array(object)])
          .optional()
          .describe('{"tool_name": result}, or a list of {"tool", "args", "result"} where the answer depends on args'),
      }),
    )
    .default([])
    .describe('Cases that it must pass. With none, it needs approval.'),
});

export const getRun = z.strictObject({
  runId: z.string(),
  waitForAnswer: z.boolean().default(false).describe('Also wait a while for a person to answer an open approval'),
  part: z
    .enum(['result', 'logs', 'writes', 'files', 'plan'])
    .optional()
    .describe('Give this part of a finished run in full'),
  file: z.string().optional().describe('Give this file of the run'),
  offset: z.int().min(0).default(0).describe('The "nextOffset" of the page before'),
});

export type WantedRun = z.output<typeof getRun>;
