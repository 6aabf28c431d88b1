/** The workers' config: each kind of write, against the service at CHAOS_SERVICE, and a scripted agent. */
import { randomUUID } from 'node:crypto';
import { cached, defineCascade, defineConfig, defineTool, scripted, ToolError, z, type ToolContext } from 'toolwright';
import { noteAttempt } from './attempts.ts';
import { now } from './clock.ts';
import { ASKS_FROM, QUORUM, TIMEOUT_MS } from './scenario.ts';
import type { Task } from './scripts.ts';
import type { Sent } from './service.ts';
import { pass } from './traps.ts';

const input = z.object({ op: z.string(), amount: z.number(), at: z.coerce.date().optional() });
type Args = z.output<typeof input>;
type Reply = Promise<{ happened: boolean; receipt: string }>;

/** A build that has no `ctx.fetch` gets what its docs advised, so that `--against` finds its faults and not that lack. */
function request(url: string, ctx: ToolContext): Promise<Response> {
  return ctx.fetch ? ctx.fetch(url, { method: 'POST' }) : fetch(url, { method: 'POST', signal: ctx.signal });
}

/** Likewise, such a build refuses the option. */
function fetchOnlyIfKnown(): { fetchOnly?: true } {
  try {
    defineTool({ name: 'probe', description: 'Never offered', input, effect: 'write', fetchOnly: true, run: () => 1 });
    return { fetchOnly: true };
  } catch {
    return {};
  }
}

/** All of it rides in the address, so a request that leaves at all leaves whole. */
async function post(path: string, args: Args, ctx: ToolContext, more: Partial<Sent> = {}): Reply {
  const sent = JSON.stringify({ args, runId: ctx.runId, pid: process.pid, sentAt: now(), ...more });
  const query = new URLSearchParams({ op: args.op, sent }).toString();
  const response = await request(`${process.env.CHAOS_SERVICE}/${path}?${query}`, ctx);
  if (!response.ok) throw new ToolError(`HTTP ${response.status}`, { retryable: true });
  return (await response.json()) as Awaited<Reply>;
}

function send(args: Args, ctx: ToolContext, { path = 'write', key }: { path?: string; key?: string } = {}): Reply {
  const beganAt = now();
  noteAttempt({ op: args.op, pid: process.pid, beganAt });
  pass('running', args.op);
  return post(path, args, ctx, { beganAt, key });
}

const plainly = (args: Args, ctx: ToolContext): Reply => send(args, ctx);
const isLarge = ({ amount }: Args): boolean => amount >= ASKS_FROM;
const write = { input, effect: 'write', expose: 'both' } as const;
const timeout = `${TIMEOUT_MS}ms`;
const sending = { timeout, retry: { maxAttempts: 3, initialInterval: '100ms' } };
const fetchOnly = fetchOnlyIfKnown();
const breaker = { failures: 3, cooldown: '1s' };

const tools = [
  defineTool({
    name: 'charge',
    description: 'An idempotent write, which asks by the default policy',
    ...write,
    ...sending,
    idempotent: true,
    action: ({ amount }) => ({ type: 'purchase', cost: amount }),
    run: (args, ctx) => send(args, ctx, { key: ctx.idempotencyKey }),
  }),
  defineTool({ name: 'ship', description: 'A plain write', ...write, ...sending, confirm: isLarge, run: plainly }),
  defineTool({
    name: 'refund',
    description: 'A plain write that asks while it runs, and can look its outcome up',
    ...write,
    ...sending,
    run: (args, ctx) => (isLarge(args) && !ctx.confirmation ? ctx.requestConfirmation('Refund it?') : send(args, ctx)),
    reconcile: async (args, ctx) => ({ status: (await post('lookup', args, ctx)).happened ? 'done' : 'failed' }),
  }),
  defineTool({
    name: 'invoice',
    description: 'A plain write with its own key, which several runs share',
    ...write,
    ...sending,
    key: ({ op }) => op,
    run: plainly,
  }),
  defineTool({
    name: 'order',
    description: 'A write of two requests, whose second is refused a connection',
    ...write,
    ...sending,
    ...fetchOnly,
    confirm: isLarge,
    async run(args, ctx) {
      await send(args, ctx);
      await request(`${process.env.CHAOS_REFUSING}/receipt`, ctx);
    },
  }),
  defineTool({
    name: 'transfer',
    description: 'A plain write whose schema has a random default and a transform',
    ...write,
    ...sending,
    ...fetchOnly,
    input: input.extend({
      reference: z.string().default(() => randomUUID()),
      fee: z.number().transform((dollars) => dollars * 100),
    }),
    confirm: isLarge,
    run: plainly,
  }),
  defineTool({
    name: 'payout',
    description: 'A plain write that gives a receipt, can take one, and asks under a rule',
    ...write,
    ...sending,
    input: input.extend({ after: z.string().optional() }),
    output: z.object({ receipt: z.string() }),
    confirm: (args) => isLarge(args) && { role: 'finance', quorum: QUORUM, notRequester: true },
    run: plainly,
  }),
  defineTool({
    name: 'get_price',
    description: 'A read whose answer changes once its run has written',
    input,
    effect: 'read',
    ...sending,
    run: (args, ctx) => post('price', args, ctx),
  }),
  defineCascade({
    name: 'book',
    description: 'A plain write with a second supplier',
    ...write,
    confirm: isLarge,
    breaker,
    strategies: [
      {
        name: 'first',
        level: 'ideal',
        ...sending,
        ...fetchOnly,
        run: (args, ctx) => send(args, ctx, { path: 'write/first' }),
      },
      { name: 'second', level: 'good', ...sending, run: plainly },
    ],
  }),
  defineCascade({
    name: 'get_rate',
    description: 'A read from a source that often fails',
    input,
    effect: 'read',
    breaker,
    strategies: [
      {
        name: 'live',
        level: 'ideal',
        timeout,
        retry: { maxAttempts: 1 },
        run: (args, ctx) => post('rate', args, ctx),
      },
      cached({ level: 'good', maxAge: '5s' }),
      { name: 'sample', level: 'minimum', run: () => 1 },
    ],
  }),
];

/** It plays the latest task, because a continued run's conversation begins with an earlier one. */
const agent = scripted(({ request: { messages } }) => {
  const at = messages.findLastIndex((message) => message.role === 'user' && message.text.startsWith('{'));
  const { turns, fails } = JSON.parse((messages[at] as { text: string }).text) as Task;
  const turn = turns[messages.slice(at).filter(({ role }) => role === 'model').length];
  if (!turn && fails) throw new Error('It breaks down here, as planned.');
  return turn ?? 'Done.';
});

// The short history makes most runs continue as new, so that faults meet that too.
export default defineConfig({ tools, models: [agent], worker: { heartbeatTimeout: '3s', historyEvents: 80 } });
