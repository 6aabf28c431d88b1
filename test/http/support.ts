import { expect } from '@jest/globals';
import { defineTool, ToolError, z } from '../../src/index.ts';
import { resolveConfig } from '../../src/config/config.ts';
import { startServer } from '../../src/http/server.ts';
import { Tokens } from '../../src/http/tokens.ts';
import { afterTest, harness, until } from '../support/harness.ts';

const LIMITS = {
  ana: {},
  acme: { scopes: ['acme'] },
  globex: { scopes: ['globex'] },
  both: { scopes: ['acme', 'globex'] },
  backend: { can: ['start'] },
  approver: { can: ['decide'] },
  operator: { can: ['start', 'decide'] },
  airline: { can: ['complete'] },
  dana: { roles: ['finance'] },
  omar: { roles: ['finance'] },
  shop: { context: { tier: 'basic' } },
};

export const secretOf = (name) => `${name}-0123456789abcdef0123456789`;

/** A real worker and server, with a token for each name in `LIMITS`. `buy` asks at 1000 and up, and `pay` has a rule from 10,000. */
export async function served(config = {}, options = {}) {
  const purchases = [];
  const buy = defineTool({
    name: 'buy',
    description: 'Buy a part',
    input: z.looseObject({ part: z.string(), amount: z.number() }),
    effect: 'write',
    expose: 'both',
    confirm: ({ part, amount }) => amount >= 1000 && `Buy ${part} for $${amount}?`,
    run: (args) => (purchases.push(args), { receipt: `receipt for ${args.part}` }),
  });
  const wire = defineTool({
    name: 'wire',
    description: 'Send money, through a bank that hangs up',
    input: z.object({ amount: z.number() }),
    effect: 'write',
    expose: 'both',
    run: () => Promise.reject(new Error('socket hang up')),
  });
  const payments = [];
  const pay = defineTool({
    name: 'pay',
    description: 'Pay an invoice',
    input: z
      .object({
        invoice: z.string(),
        supplier: z.string().describe('As on the invoice'),
        amount: z.number().positive(),
        method: z.enum(['transfer', 'card']).optional(),
      })
      .refine(({ supplier }) => supplier !== 'nobody', 'no such supplier'),
    output: z.object({ reference: z.string() }),
    effect: 'write',
    expose: 'both',
    action: ({ amount }) => ({ type: 'payment', cost: amount }),
    confirm: ({ amount }) =>
      amount >= 10_000 && { hint: 'A large payment.', role: 'finance', quorum: 2, notRequester: true },
    run: (args) => (payments.push(args), { reference: `paid ${args.invoice}` }),
  });
  const h = await harness({ ...config, tools: [buy, wire, pay, ...(config.tools ?? [])] }, options);

  const tokens = Object.entries(LIMITS).map(([name, limits]) => [name, { secret: secretOf(name), ...limits }]);
  const { serve } = resolveConfig({
    serve: { tokens: Object.fromEntries(tokens), temporalUi: 'http://127.0.0.1:8233/', maxBodyMb: 1 },
  });
  const warnings = [];
  async function listen(port = 0) {
    const server = await startServer({
      ...serve,
      port,
      client: h.client,
      tokens: new Tokens(Object.entries(serve.tokens)),
      namespace: 'default',
      warn: (message) => warnings.push(message),
    });
    let closing;
    const close = () => (closing ??= server.close());
    afterTest(close);
    return { url: server.url, close };
  }
  const server = await listen();

  /** The API, as the holder of one token. Each call gives `{ status, body }`. */
  function as(name) {
    const send = async (method, path, body) => {
      const response = await fetch(`${server.url}/api/${path}`, {
        method,
        headers: { authorization: `Bearer ${secretOf(name)}` },
        body: typeof body === 'object' ? JSON.stringify(body) : body,
      });
      const isJson = response.headers.get('content-type').startsWith('application/json');
      return { status: response.status, body: await (isJson ? response.json() : response.text()) };
    };
    const get = (path) => send('GET', path);
    const post = (path, body) => send('POST', path, body);
    const start = async (run) => {
      const { status, body } = await post('runs', run);
      if (status !== 202) throw new Error(JSON.stringify(body));
      return encodeURIComponent(body.runId);
    };
    const result = (id) => until(async () => (await get(`runs/${id}`)).body.result);
    return {
      get,
      post,
      result,
      finish: async (run) => result(await start(run)),
      /** Starts a run, and gives its first question. */
      async ask(run) {
        const id = await start(run);
        return until(async () => (await get(`approvals?runId=${id}`)).body.approvals[0]);
      },
    };
  }
  return { ...h, server, listen, url: server.url, as, purchases, payments, warnings };
}

/** Served with a travel agency's tools. `book` can be undone, and refuses what is `soldOut`; `ticket` ends by webhook. */
export async function agency(config = {}) {
  const service = { booked: [], cancelled: [], soldOut: new Set(['car']), tickets: [] as string[] };
  const book = defineTool({
    name: 'book',
    description: 'Book a part of a trip',
    input: z.object({ what: z.string() }),
    effect: 'write',
    expose: 'both',
    key: ({ what }) => what,
    action: () => ({ type: 'booking', cost: 120 }),
    run({ what }) {
      if (service.soldOut.has(what)) throw new ToolError(`No ${what} is left.`, { details: { nextFree: 'Tuesday' } });
      service.booked.push(what);
      return { booking: `${what}-1` };
    },
    undo: (_args, { booking }) => void service.cancelled.push(booking),
  });
  const ticket = defineTool({
    name: 'ticket',
    description: 'Issue a ticket',
    input: z.object({}),
    effect: 'write',
    expose: 'both',
    run: (_args, ctx) => (service.tickets.push(ctx.idempotencyKey), ctx.pending({ timeout: '1h' })),
  });
  return { ...(await served({ ...config, tools: [book, ticket, ...(config.tools ?? [])] })), ...service };
}

export const TRIP = `// Book the trip
await tools.book({ what: 'flight' });
await tools.buy({ part: 'guide', amount: 20 });
await tools.book({ what: 'hotel' });
await tools.book({ what: 'car' });
return 'booked';`;

/** It fails at line 5 while the car is sold out. */
export const trip = (more = {}) => ({ kind: 'program', code: TRIP, id: uniqueId('trip'), ...more });

/** The tests share one Temporal server, where an id is used once. */
export const uniqueId = (name) => `${name}-${crypto.randomUUID().slice(0, 8)}`;

export const refusal = (status, text) => ({ status, body: { error: { message: expect.stringContaining(text) } } });

export const purchase = (part, more = {}) => ({ kind: 'call', tool: 'buy', args: { part, amount: 5000 }, ...more });

export const invoice = (number, supplier, amount) => ({ invoice: `INV-${number}`, supplier, amount });

/** A plan that pays each of `invoices`, and goes on past one that is struck. */
export const payRun = (invoices, more = {}) => ({
  kind: 'program',
  code: 'for (const each of input) await tools.pay(each).catch(() => {});',
  input: invoices,
  plan: true,
  ...more,
});

/** A tool that only computes, and so is registered unasked. */
export const doubler = {
  name: 'double',
  description: 'Doubles a number',
  input: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] },
  uses: [],
  code: 'return input.n * 2;',
  examples: [{ input: { n: 2 }, output: 4 }],
};
