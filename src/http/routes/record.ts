import { z } from 'zod';
import { auditText } from '../../domain/audit-text.ts';
import { AUDIT_FORMATS, USAGE_GROUPS } from '../../domain/record.ts';
import * as record from '../record-schemas.ts';
import { csvLines, jsonLines, route } from '../route.ts';
import * as shapes from '../schemas.ts';
import { scopesFor } from '../tokens.ts';
import { runOf } from './runs.ts';

const auditFilter = z.strictObject({
  ...record.period,
  scope: shapes.scopeFilter,
  tool: shapes.label.optional(),
  status: record.writeStatus.optional(),
  startedBy: shapes.label.optional(),
  approver: shapes.label.optional().describe('Any of those who said yes.'),
  runId: shapes.label.optional(),
});

const FILES = {
  csv: { name: 'getAuditCsv', words: 'CSV', reply: csvLines },
  jsonl: { name: 'getAuditLines', words: 'JSON lines', reply: jsonLines },
};

const groups = z
  .string()
  .transform((text) => text.split(','))
  .pipe(z.array(z.enum(USAGE_GROUPS)));

export const recordRoutes = [
  route('get', '/api/runs/:id/writes', {
    name: 'listWrites',
    summary: "List a run's writes as they stand; those that are unknown, failed or in conflict come first",
    query: z.strictObject({
      status: record.writeStatus.optional(),
      search: shapes.search,
      limit: shapes.limit,
      offset: shapes.count,
    }),
    reply: record.writePage,
    handle: async (asked) => (await runOf(asked)).writes(asked.query),
  }),
  route('get', '/api/runs/:id/files', {
    name: 'listFiles',
    summary: 'List the files that a run has written so far',
    reply: z.array(shapes.runFile),
    handle: async (asked) => (await runOf(asked)).files(),
  }),
  route('get', '/api/runs/:id/logs', {
    name: 'getLogs',
    summary: "Get what a run's programs have logged so far",
    reply: z.array(z.string()),
    handle: async (asked) => (await runOf(asked)).logs(),
  }),
  route('get', '/api/runs/:id/code', {
    name: 'getCode',
    summary: "Get each program that a run has run, with the line of each write, and an agent's conversation",
    reply: record.runCode,
    handle: async (asked) => (await runOf(asked)).code(),
  }),
  route('get', '/api/runs/:id/lineage', {
    name: 'getLineage',
    summary: 'List the runs that have the same first run, each after the one that it follows',
    reply: z.array(record.lineageRun),
    handle: async (asked) => (await runOf(asked)).lineage(),
  }),
  route('get', '/api/audit', {
    name: 'getAudit',
    summary: 'List the writes of all runs, newest first',
    query: auditFilter.extend({
      limit: shapes.limit,
      after: record.cursor.describe('The `next` of the page before.'),
    }),
    reply: record.auditPage,
    handle: ({ client, caller, query }) => client.audit({ ...query, scope: scopesFor(caller, query.scope) }),
  }),
  ...AUDIT_FORMATS.map((format) =>
    route('get', `/api/audit.${format}`, {
      name: FILES[format].name,
      summary: `Download every write that matches, as ${FILES[format].words}`,
      query: auditFilter,
      reply: FILES[format].reply,
      handle: async ({ client, caller, query }) =>
        auditText(client.auditAll({ ...query, scope: scopesFor(caller, query.scope) }), format),
    }),
  ),
  route('get', '/api/usage', {
    name: 'getUsage',
    summary: "Sum runs, model tokens and writes' cost",
    query: z.strictObject({
      ...record.period,
      scope: shapes.scopeFilter,
      by: groups.optional().describe('Any of `scope`, `model` and `day`, with commas between. Default: all three.'),
      timeZone: shapes.label.optional().describe('Where days begin and end, such as `Europe/Berlin`. Default: `UTC`.'),
    }),
    reply: record.usage,
    handle: ({ client, caller, query }) => client.usage({ ...query, scope: scopesFor(caller, query.scope) }),
  }),
];
