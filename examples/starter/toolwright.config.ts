import { defineConfig, defineTool, z } from 'toolwright';

// Two tools over made-up data. Put your own functions in their place.
const listParts = defineTool({
  name: 'list_parts',
  description: 'Every part, with its stock, its target stock and its price',
  input: z.object({}),
  effect: 'read',
  run: () => [
    { sku: 'bolt-m8', stock: 40, target: 500, price: 0.25 },
    { sku: 'hinge-90', stock: 120, target: 100, price: 3 },
    { sku: 'motor-2kw', stock: 1, target: 5, price: 380 },
  ],
});

const orderPart = defineTool({
  name: 'order_part',
  description: 'Order a quantity of a part, at a total cost',
  input: z.object({ sku: z.string(), quantity: z.int().positive(), cost: z.number().positive() }),
  effect: 'write',
  // Programs may call it too. Without this, only the model can, one call at a time.
  expose: 'both',
  confirm: ({ sku, cost }) => cost >= 1000 && `Order ${sku} for $${cost}?`,
  // A real service would get the key, so that it can tell a retry from a new order.
  run: ({ sku, quantity }, ctx) => ({ sku, quantity, reference: ctx.idempotencyKey.slice(0, 8) }),
});

// With no `models`, GEMINI_API_KEY chooses Gemini. `exec` and `call` need no model.
export default defineConfig({
  tools: [listParts, orderPart],
  agent: { instructions: 'You keep a workshop stocked with parts.' },
});
