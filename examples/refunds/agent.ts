import { defineConfig, defineTool, scripted, ToolError, z, type RunContext } from 'toolwright';
import type { Order } from './payments.ts';

export const hasGeminiKey = Boolean(process.env.GEMINI_API_KEY?.trim() || process.env.GOOGLE_API_KEY?.trim());

const REVIEW_FROM_DOLLARS = 100;
const customerOf = (ctx: RunContext) => z.string().parse(ctx.context.customer);

export function refundAgent(paymentsUrl: string) {
  // The merchant and the customer come from the run, so nothing that a customer types can change them.
  const urlOf = (id: number, ctx: RunContext) => `${paymentsUrl}/${encodeURIComponent(ctx.scope)}/orders/${id}`;

  const refund = defineTool({
    name: 'refund_order',
    description: "Refund one of the customer's orders in full",
    input: z.object({ id: z.int() }),
    effect: 'write',
    idempotent: true,
    fetchOnly: true,
    // With the customer in it, someone who tries another's order does not learn whether that was refunded.
    key: ({ id }, ctx) => `${customerOf(ctx)}/${id}`,
    async run({ id }, ctx) {
      const found = await ctx.fetch(urlOf(id, ctx));
      const order = found.status === 404 ? undefined : await read<Order>(found);
      if (order?.customer !== customerOf(ctx)) throw new ToolError(`You have no order ${id}.`);
      if (order.dollars >= REVIEW_FROM_DOLLARS && !ctx.confirmation) {
        return ctx.requestConfirmation(`Refund $${order.dollars} to ${order.customer} for order ${id}?`);
      }
      const headers = { 'idempotency-key': ctx.idempotencyKey };
      const paid = await ctx.fetch(`${urlOf(id, ctx)}/refund`, { method: 'POST', headers });
      return { refund: (await read<{ refund: string }>(paid)).refund, dollars: order.dollars };
    },
  });

  return defineConfig({
    // With no `models`, the key chooses Gemini.
    models: hasGeminiKey ? undefined : [scriptedClerk],
    tools: [refund],
    agent: {
      instructions: 'You handle refunds for a shop. Answer the customer in one sentence.',
      tools: ['refund_order'],
      createTools: false,
    },
  });
}

/** Not a `ToolError`: after a 500 the refund may have happened, and the retry goes out with the same key. */
async function read<Body>(response: Response): Promise<Body> {
  if (!response.ok) throw new Error(`The payment provider answered ${response.status}.`);
  return (await response.json()) as Body;
}

/** What a model would say, for when there is no key. Its figures come from the tool's result. */
const scriptedClerk = scripted(({ request, replies: [reply] }) => {
  const [message] = request.messages;
  const id = message?.role === 'user' ? /order (\d+)/i.exec(message.text)?.[1] : undefined;
  if (id === undefined) return 'Which order do you mean?';
  if (!reply) return { call: 'refund_order', args: { id: Number(id) } };
  if (reply.isError) return `I could not refund it. ${reply.text.split('\n')[0]}`;
  const [result = '', note] = reply.text.split('\n');
  const { refund, dollars } = JSON.parse(result) as { refund: string; dollars: number };
  return `Order ${id} ${note ? 'was already' : 'is'} refunded: $${dollars}, reference ${refund}.`;
});
