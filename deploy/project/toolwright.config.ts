// What docker-compose.yml mounts at /app, unless TOOLWRIGHT_PROJECT names a folder of yours.
import { defineConfig, defineTool, z } from 'toolwright';

const orderPart = defineTool({
  name: 'order_part',
  description: 'Pretend to order a part, to try the deployment out',
  input: z.object({ sku: z.string() }),
  effect: 'write',
  confirm: true,
  run: ({ sku }, ctx) => ({ sku, reference: ctx.idempotencyKey.slice(0, 8) }),
});

export default defineConfig({
  tools: [orderPart],
  serve: { tokens: { ops: { secret: process.env.TOOLWRIGHT_TOKEN } }, temporalUi: 'http://localhost:8233' },
});
