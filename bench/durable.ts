// Durable programs, against one Temporal activity for each call on the same server.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { NativeConnection, Worker } from '@temporalio/worker';
import { medians, row, type Row } from './measure.ts';
import { loop, openStage, read, sumTo, write } from './stage.ts';

export async function benchDurable(): Promise<Row[]> {
  await using stage = await openStage({ tools: [read, write] });
  const connection = await NativeConnection.connect({ address: stage.address });
  const bare = await Worker.create({
    connection,
    taskQueue: 'bare',
    workflowsPath: join(import.meta.dirname, 'bare-workflows.ts'),
    activities: { echo: async ({ n }: { n: number }) => n },
  });
  const activities = (count: number) => async (): Promise<void> => {
    const options = { workflowId: crypto.randomUUID(), taskQueue: 'bare', args: [count] };
    assert.equal(await stage.temporal.workflow.execute('activityPerCall', options), sumTo(count));
  };
  const program = (tool: string, count: number) => (): Promise<string> => stage.exec(loop(tool, count), sumTo(count));
  const rehearsal = async (): Promise<void> => {
    const { plan } = await (await stage.client.exec(loop('write', 1000), { dryRun: true })).result();
    assert.deepEqual([plan?.lines.length, plan?.incomplete], [1000, undefined]);
  };

  const times = await bare.runUntil(async () => {
    const quick = { reads: program('read', 1000), writes100: program('write', 100), bare100: activities(100) };
    await medians(1, quick);
    return {
      ...(await medians(5, quick)),
      ...(await medians(3, { rehearsal, writes1000: program('write', 1000), bare1000: activities(1000) })),
    };
  });
  await connection.close();

  const against = 'One bare activity';
  return [
    row({
      work: 'Durable program, 1,000 reads in a row',
      against: 'One activity for each',
      ours: times.reads,
      theirs: times.bare1000,
      target: 1 / 80,
    }),
    row({
      work: 'Durable program, each of 100 writes',
      against,
      ours: times.writes100 / 100,
      theirs: times.bare100 / 100,
      target: 2.5,
    }),
    row({
      work: 'Durable program, each of 1,000 writes',
      against,
      ours: times.writes1000 / 1000,
      theirs: times.bare1000 / 1000,
      target: 2.5,
    }),
    row({
      work: 'Rehearsing 1,000 writes in a row',
      against: 'One activity for each',
      ours: times.rehearsal,
      theirs: times.bare1000,
      target: 1 / 5,
    }),
  ];
}
