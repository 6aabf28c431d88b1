// What a large table costs the worker that reads it, from the store to the program and its journal.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { strToU8, zipSync } from 'fflate';
import { row, timed, type Row } from './measure.ts';
import { openStage, type Stage } from './stage.ts';
import type { Usage } from './tables-worker.ts';

interface Case {
  what: string;
  path: string;
  /** At or near a limit on tables. */
  count: number;
  make: (count: number) => Uint8Array;
}

const MB = 2 ** 20;
const amountOf = (index: number): number => (index * 7919) % 100_000;
const times = (count: number, text: (index: number) => string): string[] =>
  Array.from({ length: count }, (_, index) => text(index));

const CASES: Case[] = [
  {
    what: 'CSV of short rows',
    path: 'a.csv',
    count: 2_499_990,
    make: (count) => Buffer.from(`item,amount\n${times(count, (n) => `i${n},${amountOf(n)}`).join('\n')}`),
  },
  {
    what: 'CSV with the largest result',
    path: 'a.csv',
    count: 1_150_000,
    make: (count) =>
      Buffer.from(
        `customer_reference,description_of_the_item,amount\n${times(count, (n) => `c${n},Größe 東京 ${'x'.repeat(24)},${amountOf(n)}`).join('\n')}`,
      ),
  },
  {
    what: 'JSON',
    path: 'a.json',
    count: 1_900_000,
    make: (count) => Buffer.from(`[${times(count, (n) => `{"item":"i${n}","amount":${amountOf(n)}}`).join()}]`),
  },
  { what: 'xlsx', path: 'a.xlsx', count: 1_000_000, make: workbook },
];

/** Long enough to end the activity, so that the rows are in the journal before they are summed. */
const SLEEP_MS = 1001;
const PROGRAM = `const rows = await tools.read_table({ path: input, numbers: ['amount'] });
  await sleep(${SLEEP_MS});
  return rows.reduce((sum, row) => sum + row.amount, 0)`;

export async function benchTables(): Promise<Row[]> {
  await using stage = await openStage();
  const rows: Row[] = [];
  for (const each of CASES) {
    const tenth = await measure(stage, each, each.count / 10);
    const whole = await measure(stage, each, each.count);
    const work = `${each.what}, ${each.count.toLocaleString('en-US')} rows in ${Math.round(whole.bytes / MB)} MB`;
    const against = 'A tenth of the rows';
    rows.push(
      row({ work: `${work}: longest stall`, ours: whole.stallMs, against: '200 ms', theirs: 200, target: 1 }),
      row({ work: 'The same in CPU time', ours: whole.busyMs, against: '200 ms', theirs: 200, target: 1 }),
      row({ work: 'Its longest stall at a tenth', ours: tenth.stallMs, against: '200 ms', theirs: 200, target: 1 }),
      row({ work: 'Its time', ours: whole.ms, against, theirs: tenth.ms, target: 12 }),
      row({
        work: 'Its added memory',
        ours: whole.addedBytes / MB,
        against,
        theirs: tenth.addedBytes / MB,
        target: 12,
        unit: 'MB',
      }),
    );
  }
  return rows;
}

/** On a new worker, whose peak memory is then that of this table. */
async function measure(
  { address, home, client }: Stage,
  { path, make }: Case,
  count: number,
): Promise<Usage & Record<'ms' | 'bytes', number>> {
  const worker = fork(new URL('tables-worker.ts', import.meta.url), [address, home]);
  const usage = async (): Promise<Usage> => {
    worker.send('usage');
    return (await once(worker, 'message'))[0] as Usage;
  };
  const sum = async (size: number, data: Uint8Array): Promise<number> => {
    const run = await client.exec(PROGRAM, { input: path, files: [{ path, data }] });
    const ms = await timed(() => run.result());
    const { result, error } = await run.result();
    let expected = 0;
    for (let index = 0; index < size; index++) expected += amountOf(index);
    assert.deepEqual({ result, error }, { result: expected, error: undefined });
    return ms;
  };
  try {
    const data = make(count);
    await sum(1, make(1));
    await usage();
    const ms = (await sum(count, data)) - SLEEP_MS;
    return { ...(await usage()), ms, bytes: data.length };
  } finally {
    worker.send('stop');
    await once(worker, 'exit');
  }
}

function workbook(count: number): Uint8Array {
  const text = (at: string, value: string): string => `<c r="${at}" t="inlineStr"><is><t>${value}</t></is></c>`;
  const rows = times(
    count,
    (n) => `<row r="${n + 2}">${text(`A${n + 2}`, `i${n}`)}<c r="B${n + 2}"><v>${amountOf(n)}</v></c></row>`,
  );
  return zipSync(
    {
      'xl/workbook.xml': strToU8('<workbook><sheets><sheet name="A" r:id="a"/></sheets></workbook>'),
      'xl/_rels/workbook.xml.rels': strToU8(
        '<Relationships><Relationship Id="a" Type="worksheet" Target="a.xml"/></Relationships>',
      ),
      'xl/a.xml': strToU8(
        `<worksheet><sheetData><row r="1">${text('A1', 'item')}${text('B1', 'amount')}</row>${rows.join('')}</sheetData></worksheet>`,
      ),
    },
    { level: 1 },
  );
}
