/** The shapes of the record: runs in lists, their writes and code, the audit and usage. */
import { z } from 'zod';
import { WRITE_STATUSES } from '../domain/write-report.ts';
import { entity, failure, object, runSummary, time, write } from './schemas.ts';

const MOMENT = 'An ISO date (midnight UTC), an ISO time with `Z` or an offset, or a duration before now such as `7d`.';

export const period = {
  since: z.string().max(100).optional().describe(MOMENT),
  until: z.string().max(100).optional().describe(`${MOMENT} It is not included.`),
};
export const cursor = z.string().max(1000).optional();
export const writeStatus = z.enum(WRITE_STATUSES);

const endedRun = runSummary.extend({
  error: failure.pick({ code: true, message: true }).optional().describe('Why it failed, in short.'),
});

export const listedRun = entity('ListedRun', {
  ...endedRun.shape,
  cursor: z.string().describe('As `after`, gives the runs that follow this one.'),
});

export const lineageRun = entity('LineageRun', {
  ...endedRun.shape,
  parent: z.string().optional().describe('The id of the run that it follows. The first run has none.'),
  relation: z.enum(['continues', 'resumes', 'undoes']).optional(),
  depth: z.int().describe('0 for the first run.'),
});

const recordedWrite = entity('RecordedWrite', {
  ...write.shape,
  at: time.describe('When it was sent, denied or withdrawn.'),
  path: z.string().describe("Its call's place in the run, as on the timeline."),
  line: z.int().optional().describe('The line of the program or made tool that called it.'),
});

export const writePage = entity('WritePage', {
  writes: z.array(recordedWrite),
  total: z.int().describe('How many match.'),
  counts: z.partialRecord(writeStatus, z.int()).describe("Of all the run's writes, whatever the filter."),
});

export const auditPage = entity('AuditPage', {
  writes: z.array(
    entity('AuditedWrite', {
      ...recordedWrite.shape,
      ...runSummary.pick({ runId: true, scope: true, context: true, startedBy: true }).shape,
    }),
  ),
  next: z.string().optional().describe('As `after`, gives the next page. Absent on the last.'),
});

const totals = entity('UsageTotals', {
  runs: z.int(),
  inputTokens: z.int(),
  outputTokens: z.int(),
  writes: z.int().describe('Those that were made, even if they were undone later.'),
  cost: z.number(),
  undoneCost: z.number().describe('The part of `cost` that has been undone.'),
  openCost: z.number().describe('That of the writes that are unknown, pending or being sent. It is not in `cost`.'),
});

export const usage = entity('UsageReport', {
  timeZone: z.string(),
  rows: z.array(
    totals.extend({
      scope: z.string().optional(),
      model: z.string().nullable().optional().describe('`null` for the runs in which no model replied.'),
      day: z.iso.date().optional(),
    }),
  ),
  total: totals,
});

const program = entity('RanProgram', {
  path: z.string(),
  tool: z.string().optional().describe('The made tool that it is.'),
  version: z.int().optional().describe('Of that tool.'),
  source: z.string(),
  calledAt: z.object({ path: z.string(), line: z.int() }).optional().describe('The line that called this made tool.'),
  writes: z.array(recordedWrite).describe('Those that it called itself.'),
  error: failure.optional(),
});

const call = z.object({
  id: z.string(),
  name: z.string(),
  args: object,
  path: z.string().optional().describe('That of the program or the write that came of it.'),
});
const reply = z.object({ id: z.string(), name: z.string(), text: z.string(), isError: z.boolean() });

export const runCode = entity('RunCode', {
  programs: z.array(program),
  writes: z.array(recordedWrite).describe("Those of no listed program: a single call, a model's own calls, and undos."),
  conversation: z
    .array(
      z.discriminatedUnion('role', [
        z.object({ role: z.literal('user'), text: z.string() }),
        z.object({ role: z.literal('model'), text: z.string(), calls: z.array(call) }),
        z.object({ role: z.literal('tool'), replies: z.array(reply) }),
      ]),
    )
    .optional(),
  input: z.unknown().optional().describe('What a program was given.'),
});
