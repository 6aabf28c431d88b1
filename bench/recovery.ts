// Resuming, undoing and completing 1,000 writes, against 100. And what a rate limit costs beyond its own waits.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineTool, ToolError, z, type Run } from '../dist/index.js';
import { row, timed, type Row } from './measure.ts';
import { loop, openStage, sumTo, type Stage } from './stage.ts';

const WRITES = 1000;
const POLL_MS = 20;
const RATE = { max: 5, calls: 100 };

const bank = { closedAt: 0, paid: 0, undone: 0, keys: [] as string[], sent: [] as number[] };
const common = { description: 'Gives n', effect: 'write', expose: 'both', input: z.object({ n: z.number() }) } as const;
const pay = defineTool({
  ...common,
  name: 'pay',
  run({ n }) {
    if (n === bank.closedAt) throw new ToolError('The bank is closed.');
    bank.paid++;
    return n;
  },
  undo: () => bank.undone++,
});
const payout = defineTool({
  ...common,
  name: 'payout',
  run(_args, ctx) {
    bank.keys.push(ctx.idempotencyKey);
    return ctx.pending();
  },
});
const limited = defineTool({
  ...common,
  name: 'limited',
  rateLimit: { max: RATE.max, per: '1s' },
  run: () => bank.sent.push(performance.now()),
});

const STEPS = {
  resume: 'resumed at its last write',
  correct: 'resumed with corrected code, which reuses all but one',
  undo: 'undone',
  pending: 'pending at once, and then completed',
};
type Figures = Record<keyof typeof STEPS, number>;

const together = (tool: string, count: number): string =>
  `return (await Promise.all(Array.from({ length: ${count} }, (_, n) => tools.${tool}({ n })))).length`;

export async function benchRecovery(): Promise<Row[]> {
  await using stage = await openStage({ tools: [pay, payout] });
  await measure(stage, WRITES / 100);
  const tenth = await measure(stage, WRITES / 10);
  const whole = await measure(stage, WRITES);
  return (Object.keys(STEPS) as (keyof Figures)[]).map((step) => {
    const work = `A job of ${WRITES.toLocaleString('en-US')} writes, ${STEPS[step]}`;
    return row({ work, against: 'A tenth of the writes', ours: whole[step], theirs: tenth[step], target: 12 });
  });
}

async function measure({ client }: Stage, writes: number): Promise<Figures> {
  Object.assign(bank, { closedAt: writes - 1, paid: 0, undone: 0, keys: [] });
  const code = loop('pay', writes);
  let run = await client.exec(code);
  const finish = async (starting: Promise<Run>, status: string): Promise<void> => {
    run = await starting;
    assert.equal((await run.result()).status, status);
  };
  await run.result();
  bank.closedAt = writes;
  const resume = await timed(() => finish(run.resume(), 'failed'));
  bank.closedAt = 0;
  const correct = await timed(() => finish(run.resume({ code }), 'completed'));
  assert.deepEqual([(await run.result()).result, bank.paid], [sumTo(writes), writes]);

  const undo = await timed(async () => {
    const undoing = await run.undo();
    while ((await undoing.status()) === 'running') await sleep(POLL_MS);
    await client.decide((await client.approvals({ runId: undoing.id }))[0]!.id, { approved: true });
    await undoing.result();
  });
  assert.equal(bank.undone, writes);

  const pending = await timed(async () => {
    const waiting = await client.exec(together('payout', writes));
    while (bank.keys.length < writes) await sleep(POLL_MS);
    for (const key of bank.keys) assert.equal(await client.complete(key, { result: 1 }), 'accepted');
    assert.equal((await waiting.result()).result, writes);
  });
  return { resume, correct, undo, pending };
}

export async function benchRateLimit(): Promise<Row[]> {
  await using stage = await openStage({ tools: [limited] });
  const { max, calls } = RATE;
  await stage.exec(together('limited', calls), calls);
  const { sent } = bank;
  sent.slice(max).forEach((at, index) => assert.ok(at - sent[index]! >= 999, 'It passed the limit.'));
  const work = `${calls} writes at ${max} a second, from the first to the last`;
  const least = (calls / max - 1) * 1000;
  return [
    row({
      work,
      against: 'The least that the limit allows',
      ours: sent.at(-1)! - sent[0]!,
      theirs: least,
      target: 1.25,
    }),
  ];
}
