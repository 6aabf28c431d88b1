// What a model would say, written out in advance for when there is no Gemini key. It holds no prices or suppliers:
// every figure in its replies comes from the results of the calls before them.
import type { Cue, Script } from 'toolwright';

interface Offer {
  part: string;
  supplier: string;
  quantity: number;
  totalEur: number;
}

/** Reads the file as text, so the trial on the real price list fails. */
const FIRST_DRAFT = `import { parquetReadObjects } from 'hyparquet';

export default async function ({ path }) {
  const file = await tools.read_file({ path });
  return parquetReadObjects({ file });
}`;

const REPAIRED_DRAFT = FIRST_DRAFT.replace('read_file({ path })', "read_file({ path, as: 'bytes' })");

function findOffers(path: string, needs: { part: string; quantity: number }[]): string {
  return `const rows = await tools.read_parquet(${JSON.stringify({ path })});
const offers = ${JSON.stringify(needs)}.map(({ part, quantity }) => {
  const enough = rows.filter((row) => row.part === part && row.in_stock >= quantity);
  if (enough.length === 0) throw new Error(\`No supplier has \${quantity} of \${part}.\`);
  const best = enough.reduce((a, b) => (b.price_eur < a.price_eur ? b : a));
  return { part, supplier: best.supplier, quantity, totalEur: best.price_eur * quantity };
});
return { compared: rows.length, offers };`;
}

/** A result is one line of JSON, and remarks may follow it. */
const valueIn = (text: string) => JSON.parse(text.split('\n')[0]!);

function reply({ request, turn, replies }: Cue) {
  const results = request.messages.flatMap((message) => (message.role === 'tool' ? message.replies : []));
  const resultOf = (name: string) => valueIn(results.find((result) => result.name === name)!.text);
  const [first] = request.messages;
  const task = first?.role === 'user' ? first.text : '';
  const needs = [...task.matchAll(/(\d+) of ([\w-]+)/g)].map(([, count, part]) => ({ part, quantity: Number(count) }));

  if (needs.length === 0)
    return 'These scripted replies only know tasks like "Buy 400 of bolt-042". Set GEMINI_API_KEY.';
  if (turn === 0) return { call: 'list_files' };
  const failure = replies.find(({ isError, name }) => isError && name !== 'make_purchase');
  if (failure) return `I bought nothing. ${failure.text}`;
  const path = resultOf('list_files')[0]?.path;
  if (path === undefined) return 'I bought nothing, because no price list is attached.';

  if (turn === 1) {
    const description = 'Reads a Parquet file of this run, and returns its rows as a list of objects.';
    const args = { name: 'read_parquet', description, uses: ['read_file'], sample: { path } };
    return { text: 'No tool reads Parquet, so I will make one.', calls: [{ name: 'create_tool', args }] };
  }
  if (turn === 2) {
    const compare = { name: 'run_code', args: { code: findOffers(path, needs) } };
    return { calls: [compare, { name: 'get_exchange_rate', args: { from: 'EUR', to: 'USD' } }] };
  }

  const { compared, offers } = resultOf('run_code') as { compared: number; offers: Offer[] };
  const { result: rate, strategy } = resultOf('get_exchange_rate');
  const orders = offers
    .map(({ totalEur, ...order }) => ({ ...order, totalUsd: Math.round(totalEur * rate * 100) / 100 }))
    .sort((a, b) => a.totalUsd - b.totalUsd);
  if (turn === 3) return { calls: orders.map((args) => ({ name: 'make_purchase', args })) };

  const lines = orders.map(({ part, supplier, quantity, totalUsd }, index) => {
    const what = `${quantity} of ${part} from ${supplier} for $${totalUsd.toFixed(2)}`;
    const { isError, text } = replies[index]!;
    return isError ? `Did not buy ${what}: ${text}` : `Bought ${what} (order ${valueIn(text).orderId}).`;
  });
  const basis = `Compared ${compared.toLocaleString('en-US')} offers, at the ${strategy} rate of ${rate} dollars to the euro.`;
  return [...lines, basis].join('\n');
}

export const buyerScript: Script = {
  agent: reply,
  generate: ({ turn }) => `\`\`\`js\n${turn === 0 ? FIRST_DRAFT : REPAIRED_DRAFT}\n\`\`\``,
  // Nobody can make up a binary file, so there are no blind cases.
  cases: [{ json: { cases: [] } }],
};
