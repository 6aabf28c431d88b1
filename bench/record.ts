// A page of runs or of the audit should cost the same in a store of 100,000 runs as in one of 1,000.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createClient, type AuditQuery, type Client, type RunFilter } from '../dist/index.js';
import { emptySchema, startPostgres } from '../test/support/postgres.ts';
import { fill, RARE, runIdOf, startOf } from './history.ts';
import { median, row, timed, type Row } from './measure.ts';

const SIZES = { small: 1000, large: 100_000 };
const ROUNDS = 101;
const SLOW_ROUNDS = 9;
const PAGE = 50;
/** No index holds pairs of words, so these look at every run that has the rarer term. */
const APART = 'runs, searched by two common terms that no run has together';

/** Each filter, with how many rows its page has in either store. */
type Cases<Filter> = [rows: number, filter: Filter][];

/** `after` and `until` lie nine tenths of the way down the list. */
interface Deep {
  after: string;
  until: Date;
}

function runCases({ after, until }: Deep): Record<string, Cases<RunFilter>> {
  return {
    'runs, unfiltered': [
      [PAGE, {}],
      [PAGE, { after }],
    ],
    'runs, filtered': [
      [PAGE, { until }],
      [PAGE, { since: until }],
      [PAGE, { scope: 'north' }],
      [PAGE, { scope: ['north', 'tiny'] }],
      [PAGE, { scope: ['north', 'south'], after }],
      [PAGE, { status: 'failed' }],
      [PAGE, { status: 'waiting' }],
      [PAGE, { status: 'running' }],
      [PAGE, { kind: 'agent' }],
      [PAGE, { startedBy: 'dana' }],
      [PAGE, { scope: 'north', status: 'failed', kind: 'agent' }],
      [RARE, { scope: 'tiny' }],
      [RARE, { status: 'cancelled' }],
      [RARE, { kind: 'undo' }],
      [RARE, { startedBy: 'intern' }],
      [0, { scope: 'nowhere' }],
      [0, { startedBy: 'nobody' }],
      [0, { scope: 'north', status: 'cancelled' }],
      [0, { scope: 'north', status: 'failed', kind: 'call', startedBy: 'dana' }],
    ],
    'runs, searched': [
      [PAGE, { search: 'ZÜRICH' }],
      [PAGE, { search: 'zür', after }],
      [PAGE, { search: 'declined' }],
      [PAGE, { search: 'inv' }],
      [PAGE, { search: 'refund declined' }],
      [PAGE, { search: 'refund', scope: 'north' }],
      [PAGE, { search: 'refund', status: 'failed' }],
      [PAGE, { search: 'inv1001' }],
      [1, { search: runIdOf(7) }],
      [1, { search: runIdOf(7).slice(4, 11) }],
      [RARE, { search: 'chargeback invoice' }],
      [RARE, { search: 'invoice', scope: 'tiny' }],
      [RARE, { search: 'invoice', status: 'cancelled' }],
      [0, { search: 'nothing' }],
      [0, { search: 'invoice nothing' }],
    ],
    [APART]: [
      [0, { search: 'refund shop' }],
      [0, { search: 'refund', startedBy: 'shop' }],
    ],
  };
}

function auditCases({ after, until }: Deep): Record<string, Cases<AuditQuery>> {
  return {
    'the audit, unfiltered': [
      [PAGE, {}],
      [PAGE, { after }],
    ],
    'the audit, filtered': [
      [PAGE, { until }],
      [PAGE, { since: until }],
      [PAGE, { scope: 'north' }],
      [PAGE, { scope: ['north', 'south'], after }],
      [PAGE, { tool: 'refund' }],
      [PAGE, { status: 'done' }],
      [PAGE, { status: 'failed' }],
      [PAGE, { startedBy: 'dana' }],
      [PAGE, { approver: 'lee' }],
      [PAGE, { scope: 'north', tool: 'pay', status: 'done', approver: 'lee' }],
      [2, { runId: runIdOf(7) }],
      [2, { runId: runIdOf(2), scope: 'tiny', status: 'unknown' }],
      [2 * RARE, { scope: 'tiny' }],
      [RARE, { tool: 'chargeback' }],
      [2 * RARE, { status: 'unknown' }],
      [2 * RARE, { startedBy: 'intern' }],
      [RARE, { approver: 'board' }],
      [0, { status: 'denied' }],
      [0, { tool: 'nothing' }],
      [0, { runId: 'nothing' }],
      [0, { tool: 'refund', startedBy: 'shop' }],
      [0, { tool: 'notify', approver: 'lee', scope: 'north' }],
    ],
  };
}

/** By group, each page's filter and a way to read it. */
async function pagesOf(client: Client, size: number): Promise<Map<string, [string, Read][]>> {
  const until = startOf(size / 10, size);
  const [run] = await client.runs({ until, limit: 1 });
  const { next } = await client.audit({ until, limit: 1 });
  const readers = <Filter>(groups: Record<string, Cases<Filter>>, list: (filter: Filter) => Promise<unknown[]>) =>
    Object.entries(groups).map(([group, cases]): [string, [string, Read][]] => [
      group,
      cases.map(([rows, filter]) => {
        const name = JSON.stringify(filter, (key, value) => (['after', 'since', 'until'].includes(key) ? '…' : value));
        return [name, async () => assert.equal((await list(filter)).length, rows, name)];
      }),
    ]);
  return new Map([
    ...readers(runCases({ after: run!.cursor, until }), (filter) => client.runs(filter)),
    ...readers(auditCases({ after: next!, until }), async (filter) => (await client.audit(filter)).writes),
  ]);
}

type Read = () => Promise<void>;

/** In a random order, because a page takes less than a time slice and a fixed one can fall in step with the scheduler. */
async function compare(ours: Read, theirs: Read, rounds: number): Promise<{ ours: number; theirs: number }> {
  const sides = [ours, theirs].map((read) => ({ read, times: [] as number[] }));
  for (let round = 0; round < rounds; round++)
    for (const { read, times } of Math.random() < 0.5 ? sides : sides.toReversed()) times.push(await timed(read));
  return { ours: median(sides[0]!.times), theirs: median(sides[1]!.times) };
}

async function benchEngine(engine: 'SQLite' | 'Postgres'): Promise<Row[]> {
  await using resources = new AsyncDisposableStack();
  const server = engine === 'Postgres' && resources.adopt(await startPostgres(), (started) => started.stop());
  const open = async (size: number): ReturnType<typeof pagesOf> => {
    const home = resources.adopt(mkdtempSync(join(tmpdir(), 'bench-')), (made) => rmSync(made, { recursive: true }));
    const location = { home, databaseUrl: server ? await emptySchema(server.url) : undefined };
    await fill(location, size);
    const own = { home, databaseUrl: location.databaseUrl ?? `sqlite:${join(home, 'store.db')}` };
    return pagesOf(
      resources.adopt(await createClient(own), (client) => client.close()),
      size,
    );
  };
  const [small, large] = [await open(SIZES.small), await open(SIZES.large)];

  const rows: Row[] = [];
  for (const [group, pages] of large) {
    const all: Row[] = [];
    for (const [at, [filter, read]] of pages.entries()) {
      const times = await compare(read, small.get(group)![at]![1], group === APART ? SLOW_ROUNDS : ROUNDS);
      const work = `${engine}, 100,000 runs: a page of ${group}; the worst of ${pages.length}, ${filter}`;
      all.push(row({ work, against: '1,000 runs', ...times, target: 2 }));
    }
    rows.push(all.reduce((worst, each) => (each.ratio > worst.ratio ? each : worst)));
  }
  return rows;
}

export async function benchRecord(): Promise<Row[]> {
  return [...(await benchEngine('SQLite')), ...(await benchEngine('Postgres'))];
}
