import { z } from 'zod';
import type { Answer } from '../../domain/approval.ts';
import { ToolwrightError } from '../../domain/errors.ts';
import { ENDINGS } from '../../domain/narration.ts';
import { clip } from '../../domain/text.ts';
import { route } from '../route.ts';
import * as shapes from '../schemas.ts';
import { scopesFor } from '../tokens.ts';

type FieldOf<Union> = Union extends unknown ? keyof Union : never;

/** It has no `by`: that is the token's name. */
const answer = z
  .strictObject({
    approved: z.boolean().optional().describe('Answers a `call` or `register` question.'),
    outcome: z.enum(['happened', 'not-happened']).optional().describe('Answers an `outcome` question.'),
    result: z.unknown().optional().describe('What the write returned, if it happened.'),
    note: z.string().max(2000).optional().describe('The note of a denial reaches the model.'),
  } satisfies Record<Exclude<FieldOf<Answer>, 'by'>, z.ZodType>)
  .refine(({ outcome, result }) => result === undefined || outcome === 'happened', {
    error: 'result goes only with the outcome "happened"',
  })
  .refine(({ approved, outcome }) => approved === undefined || outcome === undefined, {
    error: 'give either approved or outcome',
  });

export const approvalRoutes = [
  route('get', '/api/approvals', {
    name: 'listApprovals',
    summary: 'List the questions that wait for a person, oldest first',
    query: z.strictObject({
      scope: shapes.scopeFilter,
      runId: shapes.label.optional(),
      search: z.string().max(200).optional().describe('Words that must all appear.'),
      limit: shapes.limit,
      offset: shapes.count,
    }),
    reply: z.object({ total: z.int(), approvals: z.array(shapes.listedApproval) }),
    handle: ({ client, caller, query }) => client.approvalPage({ ...query, scope: scopesFor(caller, query.scope) }),
  }),
  route('get', '/api/approvals/:id', {
    name: 'getApproval',
    summary: 'Get a question, waiting or settled',
    reply: shapes.approval,
    async handle({ client, caller, id }) {
      const found = await client.getApproval(id, { scope: caller.scopes });
      if (found) return found;
      throw new ToolwrightError('not_found', `There is no question "${clip(id, 200)}".`);
    },
  }),
  route('post', '/api/approvals/:id/decision', {
    name: 'decide',
    summary:
      "Answer a question under the token's name, or settle an unknown write by its key; 409 if another answer came first, 410 if it has expired",
    needs: 'decide',
    body: answer,
    reply: z.object({ verdict: z.literal('accepted') }),
    async handle({ client, caller, id, body }) {
      const verdict = await client.decide(id, { ...body, by: caller.name } as Answer, { scope: caller.scopes });
      if (verdict === 'accepted') return { verdict };
      if (verdict === 'expired') throw new ToolwrightError('expired', 'This question has expired.');
      const question = await client.getApproval(id, { scope: caller.scopes });
      if (!question) {
        throw verdict === 'not_found'
          ? new ToolwrightError('not_found', `There is no question or unknown write "${clip(id, 200)}".`)
          : new ToolwrightError('conflict', 'The outcome of this write is already known.');
      }
      const { status, by } = question.settlement ?? {};
      const how = status ? ENDINGS[status].words : 'decided';
      throw new ToolwrightError('conflict', `This question was already ${how}${by ? ` by ${by}` : ''}.`);
    },
  }),
];
