// How much of a large result the model and Temporal's history get to see. The model is scripted.
import assert from 'node:assert/strict';
import { defineTool, scripted, z } from '../dist/index.js';
import { row, type Row } from './measure.ts';
import { openStage, type Stage } from './stage.ts';

const rowsOf = (count: number): { id: number; region: string; amount: number; note: string }[] =>
  Array.from({ length: count }, (_, id) => ({
    id,
    region: `region-${id % 12}`,
    amount: id % 1000,
    note: 'n'.repeat(40),
  }));

const orders = defineTool({
  name: 'orders',
  description: 'Lists orders',
  input: z.object({ count: z.number() }),
  effect: 'read',
  run: ({ count }) => rowsOf(count),
});

const model = scripted([
  ({ request: { messages } }) => {
    const count = messages[0]?.role === 'user' ? messages[0].text : '';
    const code = `return (await tools.orders({ count: ${count} })).reduce((sum, order) => sum + order.amount, 0)`;
    return { call: 'run_code', args: { code } };
  },
  ({ replies }) => replies[0]!.text,
]);

export async function benchBytes(): Promise<Row[]> {
  await using stage = await openStage({ tools: [orders], models: [model], limits: { memoryMb: 1024 } });
  const small = await sumUp(stage, 50_000);
  const large = await sumUp(stage, 1_100_000);
  assert(large.data > 100e6);
  const unit = 'bytes';
  const limit = { against: '20 KB', theirs: 20_000, target: 1, unit };
  return [
    row({
      work: 'All that is sent to the model to answer from 50,000 rows',
      against: 'The rows as a direct result',
      ours: small.sent,
      theirs: small.data,
      target: 1 / 100,
      unit,
    }),
    row({
      work: `The model's largest request, from a result of ${Math.round(large.data / 1e6)} MB`,
      ours: large.largest,
      ...limit,
    }),
    row({ work: "All payloads in that run's history", ours: large.history, ...limit }),
  ];
}

async function sumUp(
  { client, temporal }: Stage,
  count: number,
): Promise<Record<'data' | 'sent' | 'largest' | 'history', number>> {
  const run = await client.run(String(count));
  const { result } = await run.result();
  const rows = rowsOf(count);
  assert.equal(
    Number(result),
    rows.reduce((sum, { amount }) => sum + amount, 0),
  );
  const requests = (await run.timeline()).flatMap((event) =>
    event.type === 'model.replied' ? [event.requestBytes] : [],
  );
  return {
    data: JSON.stringify(rows).length,
    sent: requests.reduce((sum, bytes) => sum + bytes),
    largest: Math.max(...requests),
    history: bytesIn(await temporal.workflow.getHandle(run.id).fetchHistory()),
  };
}

function bytesIn(value: unknown): number {
  if (ArrayBuffer.isView(value)) return value.byteLength;
  return typeof value === 'object' && value
    ? Object.values(value).reduce<number>((sum, each) => sum + bytesIn(each), 0)
    : 0;
}
