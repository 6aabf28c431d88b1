// Each step of a plan of 10,000 lines, against the same step of a plan of 1,000.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineTool, z } from '../dist/index.js';
import { row, timed, type Row } from './measure.ts';
import { openStage, type Stage } from './stage.ts';

const LINES = 10_000;
const POLL_MS = 20;

const made = { bookings: 0, confirmed: new Set<string>() };
const common = { effect: 'write', expose: 'both' } as const;
const book = defineTool({
  ...common,
  name: 'book',
  description: 'Gives a booking',
  input: z.object({ n: z.number() }),
  output: z.object({ booking: z.string() }),
  run: () => ({ booking: `bk_${++made.bookings}` }),
});
const confirm = defineTool({
  ...common,
  name: 'confirm',
  description: 'Takes a booking',
  input: z.object({ booking: z.string() }),
  run: ({ booking }) => void made.confirmed.add(booking),
});

/** Half of its lines differ only in which earlier line they are known after, which is the hardest case to match. */
const job = (lines: number): string =>
  `await Promise.allSettled(Array.from({ length: ${lines / 2} }, async (_, n) => tools.confirm(await tools.book({ n }))))`;

const STEPS = {
  rehearse: { what: 'from its start to its question' },
  read: { what: '`getApproval`' },
  strike: { what: 'a strike, rehearsed again' },
  apply: { what: 'its writes' },
  history: { what: 'history when it asks', unit: 'bytes', target: 1.1 },
};
type Figures = Record<keyof typeof STEPS, number>;

export async function benchPlans(): Promise<Row[]> {
  await using stage = await openStage({ tools: [book, confirm] });
  await measure(stage, LINES / 100);
  const tenth = await measure(stage, LINES / 10);
  const whole = await measure(stage, LINES);
  return (Object.keys(STEPS) as (keyof Figures)[]).map((step) => {
    const { what, ...scale } = STEPS[step];
    const work = `A plan of ${LINES.toLocaleString('en-US')} lines: ${what}`;
    return row({ work, against: 'A tenth of the lines', ours: whole[step], theirs: tenth[step], target: 12, ...scale });
  });
}

async function measure({ client, temporal }: Stage, lines: number): Promise<Figures> {
  const id = crypto.randomUUID();
  made.bookings = 0;
  made.confirmed.clear();
  const waiting = async (): Promise<string | undefined> =>
    (await client.approvalPage({ runId: id, limit: 1 })).approvals[0]?.id;

  const rehearse = await timed(async () => {
    const run = await client.exec(job(lines), { id, plan: true });
    while (!(await waiting())) await sleep(POLL_MS).then(async () => assert.notEqual(await run.status(), 'failed'));
  });
  const question = (await waiting())!;
  const read = await timed(async () => assert.equal((await client.getApproval(question))?.lines?.length, lines));
  const { historySize } = await temporal.workflow.getHandle(id).describe();
  const strike = await timed(async () =>
    assert.equal(await client.decide(question, { approved: true, strike: [lines] }), 'accepted'),
  );
  const run = await client.getRun(id);
  const apply = await timed(async () => {
    while (['running', 'waiting'].includes(await run.status())) {
      assert.equal(await waiting(), undefined, 'It asked again.');
      await sleep(10 * POLL_MS);
    }
  });
  assert.deepEqual([await run.status(), made.bookings, made.confirmed.size], ['completed', lines / 2, lines / 2 - 1]);
  return { rehearse, read, strike, apply, history: historySize! };
}
