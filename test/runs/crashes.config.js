import { defineCascade, defineConfig, defineTool, z } from 'toolwright';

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

const post = (name, send) => async (args) => {
  const body = JSON.stringify({ args });
  return (await send(`${process.env.SHOP_URL}/${name}`, { method: 'POST', body })).json();
};

/** Two payments are claimed, and their worker stops dead before it sends either. */
const frozen = Promise.withResolvers();
let claimed = 0;
const pay = defineCascade({
  name: 'pay',
  description: 'Pay',
  input: z.object({ through: z.enum(['ctx.fetch', 'fetch']) }),
  effect: 'write',
  timeout: '3s',
  strategies: [
    {
      name: 'card',
      level: 'ideal',
      reconcile: () => ({ status: 'failed' }),
      async run(args, ctx) {
        if (++claimed === 2) {
          await post('freezing', fetch)({});
          process.kill(process.pid, 'SIGSTOP');
          frozen.resolve();
        }
        await frozen.promise;
        return post('card', args.through === 'fetch' ? fetch : ctx.fetch)(args);
      },
    },
    { name: 'bank', level: 'good', run: post('bank', fetch) },
  ],
});

export default defineConfig({
  tools: [
    tool('read', { effect: 'read' }),
    tool('buy', { confirm: ({ amount }) => amount >= 1000 }),
    tool('transfer', { idempotent: true }),
    pay,
  ],
  worker: { heartbeatTimeout: '3s' },
});
