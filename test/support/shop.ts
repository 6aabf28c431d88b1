/** A user's service, on loopback. It records each request, so tests count what really arrived. */
import { defineTool, ToolError, z } from '../../src/index.ts';
import { reservePort } from '../../src/local/ports.ts';
import { afterTest, harness } from './harness.ts';
import { serveJson } from './json-server.ts';

export const never = () => new Promise(() => {});

export async function startShop() {
  const handlers = new Map();
  const server = await serveJson(async ({ path, body }) => {
    const answer = await handlers.get(path.slice(1))?.(body.args, requests(path.slice(1)).length);
    return typeof answer === 'number' ? { status: answer, body: {} } : { status: 200, body: answer ?? { ok: true } };
  });
  afterTest(() => server.close());
  const requests = (name) => server.requests.filter(({ path }) => path === `/${name}`).map(({ body }) => body);

  /** A 500 leaves open whether it happened. Any other failure is definite. */
  const send = (name) => async (args, ctx) => {
    const body = JSON.stringify({ args, key: ctx.idempotencyKey });
    const response = await fetch(`${server.url}/${name}`, { method: 'POST', body, signal: ctx.signal });
    if (response.status === 500) throw new Error('HTTP 500');
    if (!response.ok) throw new ToolError(`HTTP ${response.status}`, { retryable: response.status === 503 });
    return response.json();
  };
  const tool = (name, effect, options = {}) =>
    defineTool({
      name,
      description: `The shop's ${name}`,
      input: z.looseObject({}),
      effect,
      expose: 'both',
      retry: { initialInterval: '10ms' },
      run: send(name),
      ...options,
    });

  return {
    url: server.url,
    send,
    requests,
    /** The `amount` of each request to `name`. */
    amounts: (name = 'buy') => requests(name).map(({ args }) => args.amount),
    /** `handler` gets the arguments and the request's number, and gives a body or a status. */
    on: (name, handler) => void handlers.set(name, handler),
    tool,
    read: (options) => tool('read', 'read', options),
    /** Asks at 1000 and up, by the default policy. */
    buy: (options) =>
      tool('buy', 'write', {
        input: z.looseObject({ amount: z.number() }),
        action: ({ amount }) => ({ type: 'purchase', cost: amount }),
        ...options,
      }),
  };
}

/** A shop with `read` and `buy`, and a worker for it. `options` are `buy`'s. */
export async function openShop(options = {}, config = {}) {
  const shop = await startShop();
  return { shop, ...(await harness({ tools: [shop.read(), shop.buy(options)], ...config })) };
}

/** An address that refuses connections. */
export async function closedUrl() {
  return `http://127.0.0.1:${await reservePort()}`;
}

export const YES = { approved: true, by: 'ops' };
export const NO = { approved: false, by: 'ops' };

export const statuses = ({ writes }) => writes.map(({ status }) => status);
