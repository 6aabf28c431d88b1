import { defineConfig, defineTool, z } from 'toolwright';
import { orderedAmount, transfer } from './services.ts';

const payInvoice = defineTool({
  name: 'pay_invoice',
  description: "Pay a supplier's invoice, in US dollars",
  input: z.object({ invoice: z.string(), supplier: z.string(), order: z.string(), amount: z.number().positive() }),
  output: z.object({ reference: z.string(), amount: z.number() }),
  effect: 'write',
  expose: 'both',
  idempotent: true,
  action: ({ amount }) => ({ type: 'payment', cost: amount }),
  confirm({ order, amount }) {
    const ordered = orderedAmount(order);
    const reasons = [
      ordered === undefined && `There is no order ${order}.`,
      ordered !== undefined && amount !== ordered && `${order} was for $${ordered}.`,
      amount > 10_000 && 'Over $10,000.',
    ].filter(Boolean);
    const quorum = amount > 10_000 ? 2 : 1;
    return reasons.length > 0 && { hint: reasons.join(' '), role: 'finance', quorum, notRequester: true };
  },
  // What the program gets while it is rehearsed.
  simulate: ({ amount }) => ({ reference: 'rehearsed', amount }),
  run: (payment, ctx) => transfer(payment, ctx.idempotencyKey),
});

export default defineConfig({
  tools: [payInvoice],
  // `confirm` says all that needs a yes here, and `action` only gives the plan its total.
  approvals: { policy: () => false },
  serve: {
    tokens: {
      sam: { secret: process.env.SAM_TOKEN, roles: ['finance'] },
      dana: { secret: process.env.DANA_TOKEN, roles: ['finance'] },
      omar: { secret: process.env.OMAR_TOKEN, roles: ['finance'] },
    },
  },
});
