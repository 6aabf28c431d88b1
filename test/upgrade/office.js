// The project whose runs are recorded. The release and this build each load it, as a user's config outlives an upgrade.
// Saved runs depend on every tool here, so change none of them.
import { appendFileSync } from 'node:fs';

/** `toolwright` is the library's exports. Each write that is made becomes a line of the file `book`. */
export function office({ defineTool, scripted, z }, book) {
  const made = (line) => (appendFileSync(book, `${line}\n`), `done: ${line}`);
  const write = (name, input, rest) =>
    defineTool({ name, description: name, input: z.object(input), effect: 'write', expose: 'both', ...rest });
  const tools = [
    write(
      'pay',
      { to: z.string(), amount: z.number(), currency: z.string().default('EUR') },
      {
        confirm: ({ amount }) => amount >= 1000,
        run: ({ to, amount, currency }) => made(`pay ${to} ${amount} ${currency}`),
      },
    ),
    write(
      'purge',
      { table: z.string() },
      {
        run: ({ table }, ctx) =>
          ctx.confirmation ? made(`purge ${table}`) : ctx.requestConfirmation('Delete 150 rows?'),
      },
    ),
    write(
      'wire',
      { to: z.string() },
      {
        run({ to }) {
          made(`wire ${to}`);
          throw new Error('the line went dead');
        },
      },
    ),
    write(
      'refund',
      { order: z.string() },
      {
        key: ({ order }) => order,
        run: ({ order }, { scope }) => made(`refund ${order} in ${scope}`),
      },
    ),
  ];
  const model = scripted([
    { call: 'pay', args: { to: 'agent-before', amount: 1 } },
    { call: 'pay', args: { to: 'agent-asked', amount: 5000 } },
    { call: 'run_code', args: { code: `return tools.pay({ to: 'agent-after', amount: 1 });` } },
    'All three are paid.',
  ]);
  // The questions never expire, and a few writes are enough for a continue-as-new.
  return { tools, models: [model], approvals: { timeout: '1000y' }, worker: { historyEvents: 50 } };
}
