// Ten times the work should take about ten times as long.
import { medians, row, timed, type Row } from './measure.ts';
import { loop, openStage, read, sumTo, write } from './stage.ts';

const parallel = (tool: string, count: number): string =>
  `const all = await Promise.all(Array.from({ length: ${count} }, (_, n) => tools.${tool}({ n: n + 1 })));
   return all.reduce((sum, n) => sum + n)`;

const WORKS = [
  { what: 'reads in a row', count: 100_000, code: (count: number) => loop('read', count) },
  { what: 'writes in a row', count: 5000, code: (count: number) => loop('write', count) },
  { what: 'parallel reads', count: 3000, code: (count: number) => parallel('read', count) },
  { what: 'parallel writes', count: 3000, code: (count: number) => parallel('write', count) },
];

export async function benchScale(): Promise<Row[]> {
  await using stage = await openStage({ tools: [read, write] });
  const rows: Row[] = [];
  for (const { what, count, code } of WORKS) {
    const of = (size: number) => (): Promise<string> => stage.exec(code(size), sumTo(size));
    const { tenth } = await medians(3, { tenth: of(count / 10) });
    const work = `${count.toLocaleString('en-US')} ${what}`;
    rows.push(row({ work, against: 'A tenth of them', ours: await timed(of(count)), theirs: tenth, target: 12 }));
  }
  return rows;
}
