import { expect, test } from '@jest/globals';
import { readInThread } from '../../../src/builtins/tables/pool.ts';
import { defineTool, scripted, z } from '../../../src/index.ts';
import type { Segment } from '../../../src/programs/journal.ts';
import { decodeRecord, encodeRecord } from '../../../src/store/records.ts';
import { harness, until } from '../../support/harness.ts';

const never = new AbortController().signal;
const jobOf = (text: string, resultMb = 128) => ({ path: 'a.csv', bytes: Buffer.from(text), options: {}, resultMb });
const rowsOf = (count: number) => `name,n\n${'Zoë,1\n'.repeat(count)}`;

test.each([0, 1, 100, 101, 5000])('%d rows come back as JSON, with their count and a sample', async (count) => {
  const list = await readInThread(jobOf(rowsOf(count)), never);
  const rows = Array.from({ length: count }, () => ({ name: 'Zoë', n: '1' }));
  expect(Object.assign({}, list)).toEqual({ json: JSON.stringify(rows) });
  expect(list.length).toBe(count);
  const sample = JSON.parse(list.sample) as unknown[];
  expect(sample).toEqual(rows.slice(0, count < 5000 ? count : 2700));
});

test('many reads at once each get their own rows or their own error', async () => {
  const texts = ['a\n1', '', 'a\n3', 'a\n4', 'a\n5'];
  const results = await Promise.allSettled(texts.map((text) => readInThread(jobOf(text), never)));
  expect(results).toMatchObject([
    { value: { json: '[{"a":"1"}]' } },
    { reason: { code: 'invalid_input', message: 'Cannot read "a.csv" as a table. It is empty.' } },
    ...[3, 4, 5].map((n) => ({ value: { json: `[{"a":"${n}"}]` } })),
  ]);
});

test('a file or a result past its limit is refused, with what to do instead', async () => {
  await expect(readInThread({ ...jobOf(''), bytes: new Uint8Array(65 * 2 ** 20) }, never)).rejects.toThrow(
    'limit of 64 MB',
  );
  await expect(readInThread(jobOf(`${'a'.repeat(5000)}\n${'x\n'.repeat(100_000)}`, 1), never)).rejects.toMatchObject({
    code: 'limit_exceeded',
    message: expect.stringContaining('after the first 208 rows. Read it in parts with firstRow and lastRow'),
  });
});

test('a thread that runs out of memory fails its call and no other', async () => {
  await expect(readInThread(jobOf(rowsOf(1_000_000)), never, 24)).rejects.toMatchObject({
    code: 'limit_exceeded',
    message: expect.stringContaining('24 MB of memory'),
  });
  expect(await readInThread(jobOf(rowsOf(1)), never)).toHaveLength(1);
});

test('the signal ends reads that have begun and reads that wait, and frees their places', async () => {
  const stop = new AbortController();
  const reads = Promise.allSettled([1, 2, 3].map(() => readInThread(jobOf(rowsOf(2_000_000)), stop.signal)));
  expect(await readInThread(jobOf(rowsOf(1)), never)).toHaveLength(1);
  stop.abort('no longer needed');
  expect(await reads).toEqual(Array(3).fill({ status: 'rejected', reason: 'no longer needed' }));
  expect(await readInThread(jobOf(rowsOf(50_000)), never)).toHaveLength(50_000);
});

test('a model is shown the start of a large table, and a program loads all of it', async () => {
  const model = scripted([
    { call: 'read_table', args: { path: 'a.csv' } },
    ({ replies }) => {
      expect(replies[0]!.text).toMatch(/200,000 items[^]*It begins: \[\{"name":"Zoë"/);
      const [load] = /tools\.load_result\(.*\)/.exec(replies[0]!.text)!;
      return {
        call: 'run_code',
        args: { code: `const rows = await ${load}; await sleep(1100); return rows.length + rows.at(-1).name` },
      };
    },
    ({ replies }) => replies[0]!.text,
  ]);
  const { client } = await harness({ models: [model] });
  const run = await client.run('Count', { files: [{ path: 'a.csv', data: Buffer.from(rowsOf(200_000)) }] });
  expect(await run.result()).toMatchObject({ result: '"200000Zoë"' });
});

test('tables in a journal come back from the store, each as itself', async () => {
  const [a, b] = [await readInThread(jobOf(rowsOf(2)), never), await readInThread(jobOf('x\ny'), never)];
  const stored = await encodeRecord({ entries: [{ value: a }, { value: { json: '1' } }, { value: b }] });
  const { entries } = decodeRecord(stored) as Segment;
  expect(entries.map(({ value }) => value!.json)).toEqual([a.json, '1', '[{"x":"y"}]']);
});

test('a program that read tables is replayed on another worker', async () => {
  const ask = defineTool({
    name: 'ask',
    description: 'Waits',
    input: z.object({}),
    effect: 'write',
    expose: 'both',
    confirm: true,
    run: () => 1,
  });
  const { client, startWorker } = await harness({ tools: [ask] }, { workers: 0 });
  const first = await startWorker();
  const files = [{ path: 'a.csv', data: Buffer.from(rowsOf(3)) }];
  const run = await client.exec(
    `const [rows, bytes] = await Promise.all([tools.read_table({ path: 'a.csv' }), tools.read_file({ path: 'a.csv', as: 'bytes' })]);
     await tools.ask({});
     return [rows.length, rows[2].name, bytes[0]]`,
    { files },
  );
  const { id } = await until(async () => (await client.approvals())[0]);
  await first.stop();
  await startWorker();
  await client.decide(id, { approved: true });
  expect(await run.result()).toMatchObject({ result: [3, 'Zoë', 110] });
});
