// The web service. It only starts runs and answers questions: a worker does the work, and a wait holds no request open.
import { createServer, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { ToolwrightError, z, type Client } from 'toolwright';

/** Stands in for your own sign-in. */
const SESSIONS = new Map([
  ['ana-at-acme', { merchant: 'acme', user: 'ana', isStaff: false }],
  ['ben-at-acme', { merchant: 'acme', user: 'ben', isStaff: false }],
  ['ana-at-globex', { merchant: 'globex', user: 'ana', isStaff: false }],
  ['staff-at-acme', { merchant: 'acme', user: 'staff', isStaff: true }],
  ['staff-at-globex', { merchant: 'globex', user: 'staff', isStaff: true }],
]);

const Message = z.object({ message: z.string().trim().min(1).max(2000) });
const Answer = z.object({ approved: z.boolean() });

async function route(client: Client, request: IncomingMessage): Promise<[status: number, body: unknown]> {
  const session = SESSIONS.get(request.headers.authorization?.replace(/^Bearer /, '') ?? '');
  if (!session) return [401, { error: 'Sign in first.' }];
  const { merchant: scope, user, isStaff } = session;
  const [, collection, id] = request.url!.split('/');
  const action = `${request.method} /${collection}${id ? '/ID' : ''}`;

  if (action === 'POST /requests') {
    const { message } = Message.parse(await json(request));
    const run = await client.run(message, { scope, context: { customer: user } });
    return [202, { id: run.id }];
  }
  if (action === 'GET /requests/ID') {
    const run = await client.getRun(id!, { scope });
    const { status, context, finishedAt } = await run.summary();
    if (context.customer === user) return [200, { status, answer: finishedAt && (await run.result()).result }];
  }
  if (action === 'GET /approvals' && isStaff) {
    return [200, (await client.approvals({ scope })).map((each) => ({ id: each.id, hint: each.hint }))];
  }
  if (action === 'POST /approvals/ID' && isStaff) {
    const verdict = await client.decide(id!, { ...Answer.parse(await json(request)), by: user }, { scope });
    return [{ accepted: 200, not_found: 404, already_decided: 409, expired: 409 }[verdict], { verdict }];
  }
  return [404, { error: 'Not found.' }];
}

function explain(error: unknown): [status: number, body: unknown] {
  if (error instanceof z.ZodError) return [400, { error: z.prettifyError(error) }];
  if (error instanceof SyntaxError) return [400, { error: 'The body is not JSON.' }];
  if (error instanceof ToolwrightError && error.code === 'not_found') return [404, { error: 'Not found.' }];
  console.error(error);
  return [500, { error: 'Something went wrong.' }];
}

export function createApp(client: Client) {
  return createServer((request, response) => {
    void route(client, request)
      .catch(explain)
      .then(([status, body]) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
      );
  });
}
