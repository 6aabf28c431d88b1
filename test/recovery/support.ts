import { z } from 'zod';
import { defineTool, ToolError } from '../../src/index.ts';
import type { Harness } from '../support/harness.ts';

type Run = Awaited<ReturnType<Harness['client']['getRun']>>;

/** A bank that keeps its own record. A payment to anyone in `refuse` fails, and one to anyone in `lose` gives no answer. */
export function bank(options: object = {}) {
  const log: string[] = [];
  const keys: string[] = [];
  const refuse = new Set<string>();
  const lose = new Set<string>();
  const act = (what: string, key: string) => {
    if (refuse.has(what)) throw new ToolError(`The bank refused ${what}.`);
    log.push(what);
    keys.push(key);
    if (lose.has(what)) throw new Error('socket hang up');
  };
  const pay = defineTool({
    name: 'pay',
    description: 'Pay someone',
    effect: 'write',
    expose: 'both',
    input: z.object({ to: z.string(), memo: z.string().optional() }),
    output: z.object({ id: z.string() }),
    run({ to }, ctx) {
      act(to, ctx.idempotencyKey);
      return { id: `id-${to}` };
    },
    undo: (_args, { id }, ctx) => act(`undo ${id}`, ctx.idempotencyKey),
    ...options,
  });
  const notify = defineTool({
    name: 'notify',
    description: 'Send a note',
    effect: 'write',
    expose: 'both',
    input: z.object({ text: z.string() }),
    run: ({ text }, ctx) => act(`note ${text}`, ctx.idempotencyKey),
  });
  return { log, keys, refuse, lose, pay, tools: [pay, notify] };
}

export const payAll = (...names: string[]) =>
  `const ids = []; for (const to of ${JSON.stringify(names)}) ids.push((await tools.pay({ to })).id); return ids;`;

export async function ended(starting: Promise<Run>) {
  const run = await starting;
  return Object.assign(run, { end: await run.result() });
}

/** Answers the run's one open question, and gives that. */
export async function answer(
  h: Harness,
  run: Run,
  decision: Parameters<Harness['client']['decide']>[1] = { approved: true },
) {
  const [question] = await h.questions(run);
  await h.client.decide(question!.id, decision);
  return question!;
}

export async function undone(h: Harness, run: Run) {
  const undo = await run.undo();
  await answer(h, undo);
  return undo.result();
}

export const statuses = ({ writes }: { writes: { status: string }[] }) => writes.map(({ status }) => status);
