import { openApiOf } from '../openapi.ts';
import { route, type Route } from '../route.ts';
import * as shapes from '../schemas.ts';
import { approvalRoutes } from './approvals.ts';
import { breakerRoutes } from './breakers.ts';
import { catalogRoutes } from './catalog.ts';
import { runRoutes } from './runs.ts';

export const routes: Route[] = [
  ...runRoutes,
  ...approvalRoutes,
  ...catalogRoutes,
  ...breakerRoutes,
  route({
    name: 'getCaller',
    method: 'get',
    path: '/api/me',
    summary: "Get the token's name and limits",
    reply: shapes.caller,
    handle: async ({ caller }) => caller,
  }),
  route({
    name: 'getOpenApi',
    method: 'get',
    path: '/api/openapi.json',
    summary: 'Get this document',
    reply: shapes.object,
    handle: async () => openApiOf(routes),
  }),
];
