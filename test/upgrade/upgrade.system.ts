/** This build finishes the runs that each release left waiting, on that release's own server file and store. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Client as Temporal, Connection } from '@temporalio/client';
import { DefaultLogger } from '@temporalio/worker';
import pg from 'pg';
import * as toolwright from '../../src/index.ts';
import { startServer } from '../../src/local/server.ts';
import { startPostgres } from '../support/postgres.ts';
import { eventually } from '../support/processes.ts';
import { RELEASES, unpack } from './left.ts';
import { office } from './office.js';

const YES = { approved: true, by: 'ops' };
const CASES = RELEASES.flatMap((release) => ['sqlite', 'postgres'].map((engine) => [release, engine]));

/** What the recorded programs pay, from first to last. */
function payments(name) {
  const small = (when) => [1, 2, 3, 4].map((amount) => `pay ${name}-${when} ${amount} EUR`);
  return [...small('before'), `pay ${name}-asked 5000 EUR`, ...small('after')];
}

describe.each(CASES)('what %s left on %s', (release, engine) => {
  const closers = [];
  const undos = [];
  let left, client, temporal;

  async function restorePostgres() {
    const postgres = await startPostgres();
    closers.push(() => postgres.stop());
    const connection = new pg.Client(postgres.url);
    await connection.connect();
    await connection.query(left.read('store.sql')).finally(() => connection.end());
    return postgres.url;
  }

  beforeAll(async () => {
    const home = mkdtempSync(join(tmpdir(), 'upgrade-'));
    closers.push(() => rmSync(home, { recursive: true }));
    left = unpack(release, engine, home);
    const databaseUrl = engine === 'postgres' ? await restorePostgres() : `sqlite:${join(home, 'store.db')}`;
    const server = await startServer({ file: join(home, 'temporal.db') });
    const { address } = server;
    closers.push(() => server.stop());
    const defineTool = (tool) => toolwright.defineTool({ ...tool, undo: (args, result) => undos.push([args, result]) });
    const config = office({ ...toolwright, defineTool }, join(home, 'book.txt'));
    const options = { config, home, databaseUrl, address, namespace: 'default', taskQueue: 'toolwright' };
    client = await toolwright.createClient(options);
    const worker = await toolwright.createWorker({ ...options, logger: new DefaultLogger('ERROR') });
    const running = worker.run();
    const connection = Connection.lazy({ address });
    closers.push(() => Promise.all([client.close(), connection.close(), worker.shutdown(), running]));
    temporal = new Temporal({ connection });
  });

  afterAll(async () => {
    for (const close of closers.reverse()) await close();
  });

  /** Answers the question that the release asked. */
  async function answer(runId, decision) {
    expect(await client.approvals({ runId })).toMatchObject([{ id: left.questions[runId] }]);
    expect(await client.decide(left.questions[runId], decision)).toBe('accepted');
  }

  /** The run's result, which its workflow must have completed with. Fails at once if it asks again. */
  async function ending(runId) {
    const run = await client.getRun(runId);
    await eventually(async () => {
      expect(await client.approvals({ runId })).toEqual([]);
      return (await run.summary()).finishedAt;
    });
    const result = await run.result();
    const handle = temporal.workflow.getHandle(runId);
    expect(await handle.result()).toMatchObject({ status: result.status });
    expect((await handle.describe()).status.name).toBe('COMPLETED');
    return result;
  }

  /** The workflow run that the latest one was continued from. Temporal may have dropped that one's own history. */
  async function continuedFrom(runId) {
    const { events } = await temporal.workflow.getHandle(runId).fetchHistory();
    return events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  }

  /** Runs `work`, and checks that the run had continued as new before it and did so again in it. */
  async function acrossContinues(runId, work) {
    const before = await continuedFrom(runId);
    expect(before).not.toBe('');
    const result = await work();
    expect(await continuedFrom(runId)).not.toBe(before);
    return result;
  }

  test('a program goes on from its question, with the default that its schema fills in', async () => {
    const result = await acrossContinues('program', () => answer('program', YES).then(() => ending('program')));
    expect(result).toMatchObject({ status: 'completed', result: 'paid', confidence: 'high' });
    expect(result.writes.map(({ status }) => status)).toEqual(Array(9).fill('done'));
    expect(result.writes[4]).toMatchObject({ args: { amount: 5000 }, approvedBy: 'ops' });
    expect(left.made('program')).toEqual(payments('program'));
  });

  test('an agent goes on from its turn', async () => {
    await answer('agent', YES);
    expect(await ending('agent')).toMatchObject({ status: 'completed', result: 'All three are paid.' });
    expect(left.made('agent')).toEqual(['pay agent-before 1 EUR', 'pay agent-asked 5000 EUR', 'pay agent-after 1 EUR']);
  });

  test('a tool under review is registered, and can be called', async () => {
    await answer('review', YES);
    expect(await ending('review')).toMatchObject({ status: 'completed' });
    expect(await (await client.call('tip', { to: 'waiter' })).result()).toMatchObject({ status: 'completed' });
    expect(left.made('waiter')).toEqual(['pay waiter 2 EUR']);
  });

  test('a call that asked for its own confirmation gets it', async () => {
    await answer('confirming', YES);
    expect(await ending('confirming')).toMatchObject({ result: 'done: purge logs', writes: [{ status: 'done' }] });
    expect(left.made('purge')).toEqual(['purge logs']);
  });

  test('an unknown write is settled, and not sent again', async () => {
    await answer('unknown', { outcome: 'happened', result: 'found it' });
    expect(await ending('unknown')).toMatchObject({ result: 'found it', writes: [{ status: 'done' }] });
    expect(left.made('wire')).toEqual(['wire bank']);
  });

  test("a tool's own key that is done is reused by any caller of its scope, and by no other scope", async () => {
    const refund = async (scope, user) =>
      (await client.call('refund', { order: 'A1' }, { scope, context: { user } })).result();
    for (const user of ['bo', 'ann']) {
      expect(await refund('acme', user)).toMatchObject({
        result: 'done: refund A1 in acme',
        writes: [{ reused: true }],
      });
    }
    await refund('other', 'ann');
    expect(left.made('refund')).toEqual(['refund A1 in acme', 'refund A1 in other']);
  });

  test('a run that is denied or cancelled still completes in Temporal', async () => {
    await answer('denied', { approved: false });
    expect(await ending('denied')).toMatchObject({ status: 'failed', error: { code: 'denied' } });
    expect(await cancel('cancelled')).toMatchObject({ status: 'cancelled', writes: [{ status: 'withdrawn' }] });
    expect(left.made('nobody')).toEqual([]);
  });

  test('a program that fails after continuing as new still completes in Temporal', async () => {
    const result = await acrossContinues('failing', () => answer('failing', YES).then(() => ending('failing')));
    expect(result).toMatchObject({ status: 'failed', error: { message: expect.stringContaining('no stock') } });
    expect(left.made('failing')).toEqual(payments('failing'));
  });

  test('that program cannot be resumed, but all its writes can be undone with what was sent', async () => {
    const run = await client.getRun('failing');
    await expect(run.resume()).rejects.toThrow('release 0.1 did not keep what it was to do');
    const undo = await run.undo();
    await client.decide((await eventually(async () => (await client.approvals({ runId: undo.id }))[0])).id, YES);
    expect(await undo.result()).toMatchObject({ status: 'completed', confidence: 'high' });
    const lines = payments('failing').reverse();
    expect(undos.map(([{ to, amount, currency }]) => `pay ${to} ${amount} ${currency}`)).toEqual(lines);
    expect(undos.map(([, result]) => result)).toEqual(lines.map((line) => `done: ${line}`));
  });

  test('a program that is cancelled after continuing as new still completes in Temporal', async () => {
    await acrossContinues('stopped', async () => {
      await answer('stopped', YES);
      await eventually(async () => (await client.approvals({ runId: 'stopped' })).length > 0);
    });
    expect(await cancel('stopped')).toMatchObject({ status: 'cancelled' });
    expect([left.made('stopped'), left.made('nobody')]).toEqual([payments('stopped'), []]);
  });

  async function cancel(runId) {
    const run = await client.getRun(runId);
    await run.cancel();
    await run.result();
    return ending(runId);
  }
});
