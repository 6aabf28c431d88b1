import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createProject } from '../support/cli.ts';

export const ASKS = /toolwright approve ([\w-]+)/;

/** With these among its settings, the shop has tokens. */
export const WITH_TOKENS = { SHOP_SECRET: 'the-secret-of-a-made-up-shop' };
export const tokenOf = (name) => ['--token', `${WITH_TOKENS.SHOP_SECRET}-${name}`];

export function createShop(settings = {}) {
  const project = createProject(
    {
      'toolwright.config.mjs': readFileSync(new URL('shop.config.js', import.meta.url)),
      'order.js': 'return tools.buy({ part: input.part, amount: await tools.get_price({ part: input.part }) });',
    },
    settings,
  );
  const entries = (book) => (part) =>
    (existsSync(join(project.folder, book)) ? project.read(book).trim().split('\n') : [])
      .map((line) => JSON.parse(line || '{}'))
      .filter((entry) => entry.part === part);
  return {
    ...project,
    reads: entries('reads.jsonl'),
    purchases: entries('purchases.jsonl'),
    /** The arguments of a run, named after `part`, that reads its price and then asks to buy it. */
    order: (part) => ['exec', 'order.js', '--input', JSON.stringify({ part }), '--id', part],
  };
}
