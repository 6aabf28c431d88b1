import { z } from '../../src/index.ts';
import { harness, until } from '../support/harness.ts';
import { startShop } from '../support/shop.ts';

/** A shop with `read`, `buy` and `book`, whose result `confirm` can take. `more` gives further tools, or replaces these. */
export async function openOffice({ buy = {}, more = (_shop) => [], ...config } = {}) {
  const shop = await startShop();
  shop.on('book', (_args, number) => ({ booking: `bk_${number}`, total: 400 }));
  const output = z.object({ booking: z.string(), total: z.number() });
  const all = [
    shop.read(),
    shop.buy(buy),
    shop.tool('book', 'write', { output }),
    shop.tool('confirm', 'write'),
    ...more(shop),
  ];
  const tools = [...new Map(all.map((tool) => [tool.name, tool])).values()];
  const opened = await harness({ tools, ...config });
  const seen = new Set();

  /** The run's next question. Fails if it ends first. */
  const next = (run) =>
    until(async () => {
      const question = (await opened.client.approvals({ runId: run.id })).find(({ id }) => !seen.has(id));
      if (question) return seen.add(question.id) && question;
      if (['running', 'waiting'].includes(await run.status())) return undefined;
      throw new Error(`The run ended without asking: ${JSON.stringify(await run.result())}`);
    });

  return {
    ...opened,
    shop,
    tools,
    next,
    sent: (name) => shop.requests(name).map(({ args }) => args),
    /** Starts a program under a plan, and gives it with its first question. */
    plan: async (code, options = {}) => {
      const run = await opened.client.exec(code, { plan: true, ...options });
      return { run, question: await next(run) };
    },
    dry: (code, options = {}) => opened.exec(code, { dryRun: true, ...options }),
  };
}

export const argsOf = ({ lines }) => lines.map(({ args }) => args);

export const buying = (...amounts) => `for (const amount of ${JSON.stringify(amounts)}) await tools.buy({ amount });`;

export const catching = (...amounts) =>
  `const codes = [];
  for (const amount of ${JSON.stringify(amounts)}) await tools.buy({ amount }).catch((error) => codes.push(error.code));
  return codes;`;
