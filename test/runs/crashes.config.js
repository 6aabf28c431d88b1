import { defineConfig, defineTool, z } from 'toolwright';

const tool = (name, options) =>
  defineTool({
    name,
    description: `The shop's ${name}`,
    input: z.looseObject({}),
    effect: 'write',
    expose: 'both',
    async run(args, ctx) {
      const body = JSON.stringify({ args, key: ctx.idempotencyKey });
      return (await fetch(`${process.env.SHOP_URL}/${name}`, { method: 'POST', body })).json();
    },
    ...options,
  });

export default defineConfig({
  tools: [
    tool('read', { effect: 'read' }),
    tool('buy', { confirm: ({ amount }) => amount >= 1000 }),
    tool('transfer', { idempotent: true }),
  ],
  worker: { heartbeatTimeout: '3s' },
});
