import { cached, defineCascade, defineConfig, defineTool, scripted, z } from 'toolwright';
import { buyerScript } from './scripted-buyer.ts';
import { liveRate, placeOrder, referenceRate } from './services.ts';

const currency = z.enum(['USD', 'EUR', 'GBP']);

const exchangeRate = defineCascade({
  name: 'get_exchange_rate',
  description: 'How many units of `to` one unit of `from` buys',
  input: z.object({ from: currency, to: currency }),
  output: z.number(),
  effect: 'read',
  strategies: [
    { name: 'live', level: 'ideal', run: liveRate },
    cached({ level: 'good', maxAge: '24h' }),
    { name: 'reference', level: 'acceptable', run: ({ from, to }) => referenceRate(from, to) },
  ],
});

const purchase = defineTool({
  name: 'make_purchase',
  description: 'Buy a quantity of one part from one supplier, for a total in US dollars',
  input: z.object({
    part: z.string(),
    supplier: z.string(),
    quantity: z.int().positive(),
    totalUsd: z.number().positive(),
  }),
  effect: 'write',
  idempotent: true,
  confirm: ({ part, supplier, quantity, totalUsd }) =>
    totalUsd >= 1000 && `Buy ${quantity} of ${part} from ${supplier} for $${totalUsd.toFixed(2)}?`,
  run: (order, ctx) => placeOrder(order, ctx.idempotencyKey),
});

const hasGeminiKey = Boolean(process.env.GEMINI_API_KEY?.trim() || process.env.GOOGLE_API_KEY?.trim());

// No tool here reads Parquet: the agent has to make one.
export default defineConfig({
  // With no `models`, the key chooses Gemini.
  models: hasGeminiKey ? undefined : [scripted(buyerScript)],
  tools: [exchangeRate, purchase],
  // The purchases of one turn are shown together, before any is made.
  approvals: { plan: true },
  agent: {
    instructions:
      'You buy parts for a workshop. Price lists come every week, so when no tool reads one, make a tool that does. ' +
      'Compare offers in code. Report what you bought, and any doubt about the figures.',
    createTools: true,
  },
});
