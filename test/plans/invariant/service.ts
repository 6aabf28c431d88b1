/** The service that generated programs call, with its tools. It keeps its own record of each run. */
import { randomUUID } from 'node:crypto';
import { defineTool, ToolError, z } from '../../../src/index.ts';
import { afterTest } from '../../support/harness.ts';
import { serveJson } from '../../support/json-server.ts';

/** `records` has, by run, the `writes` that arrived and the `questions` that the approver has answered. */
export async function startService() {
  const records = new Map();
  const server = await serveJson(({ path, body: { runId, args } }) => {
    const record = records.get(runId);
    const { writes, questions } = record;
    if (path === '/look') {
      const moved = {
        never: 0,
        'with answers': questions.length,
        'with writes': writes.length,
        always: record.reads++,
      };
      return { status: 200, body: { price: 10 + 7 * args.item + moved[args.moves] } };
    }
    const result = args.refuse ? undefined : { id: `id-${writes.length}`, total: 30 + ((args.amount * 7) % 50) };
    writes.push({ tool: path.slice(1), args, result, at: Date.now(), answered: questions.length });
    return { status: result ? 200 : 400, body: result ?? {} };
  });
  afterTest(() => server.close());

  const tool = (name, options) =>
    defineTool({
      name,
      description: `The service's ${name}`,
      effect: 'write',
      expose: 'both',
      input: z.looseObject({ amount: z.number() }),
      output: z.object({ id: z.string(), total: z.number() }),
      async run(args, { runId, signal }) {
        const body = JSON.stringify({ runId, args });
        const response = await fetch(`${server.url}/${name}`, { method: 'POST', body, signal });
        if (!response.ok) throw new ToolError('Refused');
        return response.json();
      },
      ...options,
    });
  const tools = [
    tool('look', { effect: 'read', input: z.looseObject({}), output: undefined }),
    tool('pay', { action: ({ amount }) => ({ type: 'purchase', cost: amount }) }),
    // Its made-up totals are among the amounts that programs give, so an equal value proves nothing.
    tool('book', { simulate: ({ amount }) => ({ id: 'preview', total: amount % 60 }) }),
    tool('note', { output: undefined }),
    tool('wire', { input: z.looseObject({ amount: z.number(), reference: z.string().default(() => randomUUID()) }) }),
  ];

  return {
    tools,
    open(runId) {
      records.set(runId, { runId, writes: [], questions: [], reads: 0 });
      return records.get(runId);
    },
  };
}
