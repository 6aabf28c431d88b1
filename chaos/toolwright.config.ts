/** The workers' config: each kind of write, against the service at CHAOS_SERVICE, and a scripted agent. */
import { cached, defineCascade, defineConfig, defineTool, scripted, ToolError, z, type ToolContext } from 'toolwright';
import { ASKS_FROM, programOf, type Step } from './plan.ts';

const input = z.object({ op: z.string(), amount: z.number() });
type Args = z.output<typeof input>;

async function post(path: string, { op }: Args, ctx: ToolContext, key?: string): Promise<{ happened: boolean }> {
  const body = JSON.stringify({ op, key, runId: ctx.runId, pid: process.pid });
  const response = await fetch(`${process.env.CHAOS_SERVICE}/${path}`, { method: 'POST', body, signal: ctx.signal });
  if (!response.ok) throw new ToolError(`HTTP ${response.status}`, { retryable: true });
  return (await response.json()) as { happened: boolean };
}

const to = (path: string) => (args: Args, ctx: ToolContext) => post(path, args, ctx);
const isLarge = ({ amount }: Args): boolean => amount >= ASKS_FROM;
const write = { input, effect: 'write', expose: 'both' } as const;
const sending = { timeout: '5s', retry: { maxAttempts: 3, initialInterval: '100ms' } };
const breaker = { failures: 3, cooldown: '1s' };

const tools = [
  defineTool({
    name: 'charge',
    description: 'An idempotent write, which asks by the default policy',
    ...write,
    ...sending,
    idempotent: true,
    action: ({ amount }) => ({ type: 'purchase', cost: amount }),
    run: (args, ctx) => post('write', args, ctx, ctx.idempotencyKey),
  }),
  defineTool({ name: 'ship', description: 'A plain write', ...write, ...sending, confirm: isLarge, run: to('write') }),
  defineTool({
    name: 'refund',
    description: 'A plain write that asks while it runs, and can look its outcome up',
    ...write,
    ...sending,
    run: (args, ctx) =>
      isLarge(args) && !ctx.confirmation ? ctx.requestConfirmation('Refund it?') : post('write', args, ctx),
    reconcile: async (args, ctx) => ({ status: (await post('lookup', args, ctx)).happened ? 'done' : 'failed' }),
  }),
  defineTool({
    name: 'invoice',
    description: 'A plain write with its own key, which several runs share',
    ...write,
    ...sending,
    key: ({ op }) => op,
    run: to('write'),
  }),
  defineCascade({
    name: 'book',
    description: 'A plain write with a second supplier',
    ...write,
    confirm: isLarge,
    breaker,
    strategies: [
      { name: 'first', level: 'ideal', ...sending, run: to('write/first') },
      { name: 'second', level: 'good', ...sending, run: to('write') },
    ],
  }),
  defineCascade({
    name: 'get_rate',
    description: 'A read from a source that often fails',
    input,
    effect: 'read',
    breaker,
    strategies: [
      { name: 'live', level: 'ideal', timeout: '5s', retry: { maxAttempts: 1 }, run: to('rate') },
      cached({ level: 'good', maxAge: '5s' }),
      { name: 'sample', level: 'minimum', run: () => 1 },
    ],
  }),
];

/** The task is the run's stages. It calls a lone step directly, and the others from a program. */
const agent = scripted(({ request, turn }) => {
  const task = request.messages.find((message) => message.role === 'user')!;
  const stage = (JSON.parse(task.text) as Step[][])[turn];
  if (!stage) return 'Done.';
  return stage.length === 1
    ? { call: stage[0]!.tool, args: stage[0]!.args }
    : { call: 'run_code', args: { code: programOf([stage]) } };
});

// The short history makes most runs continue as new, so that faults meet that too.
export default defineConfig({ tools, models: [agent], worker: { heartbeatTimeout: '3s', historyEvents: 80 } });
