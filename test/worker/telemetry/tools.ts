import { defineCascade, defineTool, ToolError, z } from '../../../src/index.ts';

export const quote = defineCascade({
  name: 'quote',
  description: 'A price',
  input: z.object({ symbol: z.string() }),
  effect: 'read',
  strategies: [
    { name: 'live', level: 'ideal', run: () => Promise.reject(new ToolError('HTTP 429')) },
    { name: 'mirror', level: 'good', run: () => Promise.reject(new ToolError('HTTP 503')) },
    { name: 'backup', level: 'acceptable', run: () => 42 },
  ],
  breaker: { failures: 1, cooldown: '1h', key: ({ symbol }) => symbol },
});

export const stock = defineTool({
  name: 'stock',
  description: 'How many are left',
  input: z.object({}),
  effect: 'read',
  run: () => 3,
});

export const buy = defineTool({
  name: 'buy',
  description: 'Buys',
  input: z.object({ note: z.string().optional() }),
  effect: 'write',
  expose: 'both',
  confirm: true,
  run: () => 'private receipt',
});
