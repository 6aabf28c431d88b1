/** The tools of jobs. An undo tells the service which receipt it takes back, and goes to the supplier that gave it. */
import { defineCascade, defineTool, z, type Config, type ToolContext, type UndoContext } from 'toolwright';
import { RATE } from './scenario.ts';
import { undoOf } from './names.ts';
import { input, post, send, sending, write, type Args, type Reply } from './requests.ts';

const output = z.object({ receipt: z.string() });
type Receipt = z.output<typeof output>;

const receipted = { ...write, ...sending, output, fetchOnly: true, simulate: () => ({ receipt: 'preview' }) };

function takeBack(args: Args, { receipt }: Receipt, ctx: UndoContext, more?: Parameters<typeof send>[2]): Reply {
  return send({ ...args, op: undoOf(args.op) }, ctx, { ...more, undoes: { key: ctx.originalKey, receipt } });
}

function supplier(name: string, level: 'ideal' | 'good') {
  const path = `write/${name}`;
  return {
    name,
    level,
    run: (args: Args, ctx: ToolContext) => send(args, ctx, { path }),
    undo: {
      run: (args: Args, result: Receipt, ctx: UndoContext) => takeBack(args, result, ctx, { path }),
      async reconcile(args: Args, _result: Receipt, ctx: UndoContext) {
        const { happened } = await post('lookup', { ...args, op: undoOf(args.op) }, ctx);
        return { status: happened ? 'done' : 'failed' } as const;
      },
    },
  };
}

/** A function, because a build from before there were undos refuses these options. */
export function jobTools(): NonNullable<Config['tools']> {
  const path = 'write/later';
  return [
    defineTool({
      name: 'hold',
      description: 'A plain write with a plain undo',
      ...receipted,
      run: (args, ctx) => send(args, ctx),
      undo: (args, result, ctx) => takeBack(args, result, ctx),
    }),
    defineTool({
      name: 'reserve',
      description: 'An idempotent write with its own key, and an idempotent undo',
      ...receipted,
      idempotent: true,
      key: ({ op }) => op,
      run: (args, ctx) => send(args, ctx, { key: ctx.idempotencyKey }),
      undo: { idempotent: true, run: (args, result, ctx) => takeBack(args, result, ctx, { key: ctx.idempotencyKey }) },
    }),
    defineCascade({
      name: 'lodge',
      description: 'A write with two suppliers, whose undos can look their outcome up',
      ...receipted,
      // An open breaker would fail every resume until it had cooled.
      breaker: { failures: 1000 },
      strategies: [supplier('first', 'ideal'), supplier('second', 'good')],
    }),
    defineTool({
      name: 'wire',
      description: 'A write that the service finishes later, as it does its undo',
      ...receipted,
      run: async (args, ctx) => ctx.pending({ timeout: (await send(args, ctx, { path })).timeout }),
      undo: async (args, result, ctx) =>
        ctx.pending({ timeout: (await takeBack(args, result, ctx, { path })).timeout }),
    }),
    defineTool({
      name: 'notify',
      description: 'A plain write with a rate limit',
      ...receipted,
      rateLimit: { max: RATE.max, per: `${RATE.perMs}ms` },
      run: (args, ctx) => send(args, ctx),
    }),
    defineTool({
      name: 'get_gate',
      description: "A read that says whether its job's first run has ended",
      input,
      effect: 'read',
      ...sending,
      run: (args, ctx) => post('gate', args, ctx),
    }),
  ];
}
