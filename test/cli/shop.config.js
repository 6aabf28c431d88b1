// The project of the command line's tests. The shop's books are files in the working folder.
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineCascade, defineConfig, defineTool, scripted, ToolError, z } from 'toolwright';

const record = (book, entry) => appendFileSync(book, `${JSON.stringify(entry)}\n`);

const price = defineTool({
  name: 'get_price',
  description: 'The price of a part',
  input: z.object({ part: z.string() }),
  effect: 'read',
  run({ part }, { scope, context }) {
    console.log('looking up a price \u001b[5m');
    record('reads.jsonl', { part, scope, context });
    return part.length * 1000;
  },
});

const buy = defineTool({
  name: 'buy',
  description: 'Purchase a part from the supplier',
  input: z.object({ part: z.string(), amount: z.number(), until: z.string().optional() }),
  effect: 'write',
  expose: 'both',
  confirm({ part, amount }) {
    const hint = `Buy ${part} for $${amount}?`;
    return amount >= 100_000 ? { hint, role: 'finance', quorum: 2 } : amount >= 1000 && hint;
  },
  async run({ part, amount, until }) {
    record('purchases.jsonl', { part, amount });
    if (part === 'lost') throw new Error('the line went dead');
    while (until !== undefined && !existsSync(until)) await sleep(50);
    return { receipt: `receipt for ${part}` };
  },
});

const rate = defineCascade({
  name: 'get_rate',
  description: 'An exchange rate',
  input: z.object({}),
  effect: 'read',
  strategies: [{ name: 'bank', level: 'ideal', run: () => Promise.reject(new ToolError('the bank is closed')) }],
  breaker: { failures: 1, cooldown: '1h' },
});

export default defineConfig({
  tools: [price, buy, rate],
  serve: {
    tokens: process.env.SHOP_SECRET && {
      dana: { secret: `${process.env.SHOP_SECRET}-dana`, roles: ['finance'] },
      omar: { secret: `${process.env.SHOP_SECRET}-omar`, roles: ['finance'] },
      till: { secret: `${process.env.SHOP_SECRET}-till`, can: ['start'], scopes: ['till'], context: { tier: 'basic' } },
      abroad: { secret: `${process.env.SHOP_SECRET}-abroad`, roles: ['finance'], scopes: ['abroad'] },
      absent: { secret: undefined },
    },
  },
  models: [
    scripted([
      { text: 'Looking \u001b[2J\nit up', calls: [{ name: 'get_price', args: { part: 'nut' } }] },
      ({ replies }) => `\u001b]0;title\u0007The nut: ${JSON.stringify(replies)}`,
    ]),
  ],
});
