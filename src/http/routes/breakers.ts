import { z } from 'zod';
import type { Client } from '../../client.ts';
import { ToolwrightError } from '../../domain/errors.ts';
import { clip } from '../../domain/text.ts';
import type { Breaker } from '../../store/breakers.ts';
import { route } from '../route.ts';
import * as shapes from '../schemas.ts';
import { scopesFor } from '../tokens.ts';

/** A breaker that all scopes share is in none, because its last error may quote any scope's call. */
async function breakersIn({ breakers }: Client, scopes: string[] | undefined): Promise<Breaker[]> {
  const all = await breakers.list();
  return scopes === undefined ? all : all.filter(({ scope }) => scope !== undefined && scopes.includes(scope));
}

export const breakerRoutes = [
  route('get', '/api/breakers', {
    name: 'listBreakers',
    summary: 'List the breakers of failing sources; those that all scopes share need a token with no limit on scopes',
    query: z.strictObject({ scope: shapes.scopeFilter }),
    reply: z.array(shapes.breaker),
    handle: ({ client, caller, query }) => breakersIn(client, scopesFor(caller, query.scope)),
  }),
  route('post', '/api/breakers/reset', {
    name: 'resetBreakers',
    summary: 'Close the breakers of one name, so that the next call tries their source',
    needs: 'start',
    body: z.strictObject({ name: z.string(), scope: shapes.scopeFilter }),
    reply: z.object({ reset: z.array(shapes.breaker).describe('As they were.') }),
    async handle({ client, caller, body }) {
      const visible = await breakersIn(client, scopesFor(caller, body.scope));
      const reset = visible.filter(({ name }) => name === body.name);
      if (reset.length === 0) throw new ToolwrightError('not_found', `No breaker is named "${clip(body.name, 200)}".`);
      for (const { name, scope } of reset) await client.breakers.reset(name, { scope });
      return { reset };
    },
  }),
];
