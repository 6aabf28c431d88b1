/** Word of a write that comes after the ledger has moved on, or at the same moment as other word. */
import { describe, expect, test } from '@jest/globals';
import {
  claim,
  complete,
  doubt,
  drop,
  fail,
  liveKey,
  pend,
  settle,
  succeed,
  type Claimant,
  type History,
  type Sent,
  type Terms,
} from '../../src/calls/ledger.ts';
import type { Ledger } from '../../src/store/ledger.ts';
import { runRecord, times, useEngines, writeLine } from './engines.ts';

const { fresh } = useEngines();

const SUCCESS = { happened: true, receipt: 'completed' };
const FAILURE = { happened: false, receipt: 'returned' };
const RACES = 20;

function claimant(activity: number, fields: Partial<Claimant> = {}): Claimant {
  const hashes = { args_hash: 'h', raw_hash: 'h', essence_hash: 'h' };
  const place = { execution: 'e', root: 'e', caller: 'c', path: '0', epoch: 1, step: 1 };
  return { key: 'k', tool: 'buy', own_key: 0, token: `w:${activity}:1`, ...hashes, ...place, ...fields };
}

const lineOf = ({ execution, key }: Claimant) => writeLine(key, { callKey: `${execution}-${key}` });

function deliver(ledger: Ledger, who: Claimant, terms: Partial<Terms> = {}) {
  const plain = { strategy: null, idempotent: false, repeatable: false, timeoutMs: 60_000, cost: 0, hasCeiling: false };
  return claim(ledger, who, { line: lineOf(who), ...plain, ...terms });
}

async function send(ledger: Ledger, who: Claimant, terms: Partial<Terms> = {}): Promise<Sent> {
  const claimed = await deliver(ledger, who, terms);
  if (claimed.verdict !== 'send') throw new Error(`It was told ${claimed.verdict}.`);
  return { row: claimed.row, idempotent: terms.idempotent ?? false };
}

/** An attempt that gave no answer, and that a person has said did not happen. */
async function cleared(ledger: Ledger): Promise<Sent> {
  const sent = await send(ledger, claimant(1), { strategy: 'first' });
  await settle(ledger, sent.row, { asOf: sent.row.deadline });
  return sent;
}

describe.each(['sqlite', 'postgres'])('on %s', (engine) => {
  test('a late success is recorded under the strategy that made it, which is the one to undo', async () => {
    const { ledger } = await fresh(engine);
    const first = await cleared(ledger);
    await fail(ledger, await send(ledger, claimant(2), { strategy: 'second' }));
    await succeed(ledger, first, 'late');
    expect(await ledger.get('k')).toMatchObject({ status: 'done', strategy: 'first', result: 'late', conflict: 1 });
  });

  test("a cleared attempt's completion after its fallback's success is a conflict", async () => {
    const { ledger } = await fresh(engine);
    await cleared(ledger);
    await succeed(ledger, await send(ledger, claimant(2), { strategy: 'second' }), 'returned');
    const row = { status: 'done', result: 'returned', conflict: 1 };
    expect(await complete(ledger, 'k', SUCCESS)).toMatchObject({ verdict: 'conflict', row });
  });

  test("a fallback's success after a cleared attempt's completion is a conflict", async () => {
    const { ledger } = await fresh(engine);
    await cleared(ledger);
    const second = await send(ledger, claimant(2), { strategy: 'second' });
    await complete(ledger, 'k', SUCCESS);
    expect(await succeed(ledger, second, 'returned')).toBe(true);
    expect(await ledger.get('k')).toMatchObject({ status: 'done', conflict: 1 });
  });

  test('a completion that is only told twice is no conflict, even after a cleared attempt', async () => {
    const { ledger } = await fresh(engine);
    await cleared(ledger);
    await pend(ledger, await send(ledger, claimant(2)), 60_000);
    await complete(ledger, 'k', SUCCESS);
    expect(await complete(ledger, 'k', SUCCESS)).toMatchObject({ verdict: 'already_completed', row: { conflict: 0 } });
  });

  test('late word of a fallback that a person has said happened is no conflict', async () => {
    const { ledger } = await fresh(engine);
    await cleared(ledger);
    const second = await send(ledger, claimant(2), { strategy: 'second' });
    await settle(ledger, second.row, { result: 'stated' });
    expect(await succeed(ledger, second, 'returned')).toBe(false);
    expect(await complete(ledger, 'k', SUCCESS)).toMatchObject({ verdict: 'already_completed', row: { conflict: 0 } });
  });

  test('two sendings of one idempotent fallback are no conflict, though their results differ', async () => {
    const { ledger } = await fresh(engine);
    await cleared(ledger);
    const terms = { strategy: 'second', idempotent: true };
    const [earlier, later] = [await send(ledger, claimant(2), terms), await send(ledger, claimant(3), terms)];
    expect([await succeed(ledger, later, 'at noon'), await succeed(ledger, earlier, 'at one')]).toEqual([false, false]);
  });

  test("a failure's completion spends the key, though a person had said so first", async () => {
    const { ledger } = await fresh(engine);
    await cleared(ledger);
    expect((await complete(ledger, 'k', FAILURE)).verdict).toBe('already_completed');
    expect(await liveKey(ledger, claimant(1, { execution: 'other' }), 'first')).not.toBe('k');
  });

  test('a withdrawn fallback does not make a write that was sent look as if it never was', async () => {
    const { ledger } = await fresh(engine);
    const { deadline } = (await cleared(ledger)).row;
    await drop(ledger, claimant(2), { ...lineOf(claimant(2)), status: 'withdrawn' });
    expect(await ledger.get('k')).toMatchObject({ status: 'failed', strategy: 'first', deadline });
  });

  test.each([
    ['done', (ledger: Ledger) => complete(ledger, 'k', SUCCESS)],
    ['unknown', (ledger: Ledger, sent: Sent) => doubt(ledger, sent, true)],
  ])('a write that turns out %s after its fallback was denied is listed so, for an undo too', async (status, tell) => {
    const { ledger } = await fresh(engine);
    const first = await cleared(ledger);
    await drop(ledger, claimant(2), { ...lineOf(claimant(2)), status: 'denied' });
    await tell(ledger, first);
    expect(await ledger.reported('e')).toMatchObject([{ status, conflict: true }]);
    expect(await ledger.madeBy(['e'])).toMatchObject([{ key: 'k', status }]);
  });

  test("an earlier attempt's success wakes the run that waits for a completion", async () => {
    const { ledger } = await fresh(engine);
    const first = await send(ledger, claimant(1), { idempotent: true });
    await pend(ledger, await send(ledger, claimant(2), { idempotent: true }), 60_000);
    await succeed(ledger, first, 'late');
    expect(await ledger.completions.isUnannounced('k')).toBe(true);
  });

  test('a delivery that wakes after a fallback has spent the key does not send under the next one', async () => {
    const { ledger } = await fresh(engine);
    await pend(ledger, await send(ledger, claimant(2), { strategy: 'second' }), 60_000);
    await complete(ledger, 'k', FAILURE);
    const key = await liveKey(ledger, claimant(1), 'first');
    await expect(deliver(ledger, claimant(1, { key }), { strategy: 'first' })).rejects.toThrow('A later delivery');
  });

  test('a run that was reset is not given the result of a write whose undo is open', async () => {
    const { ledger } = await fresh(engine);
    await succeed(ledger, await send(ledger, claimant(1)), 'booked');
    await pend(ledger, await send(ledger, claimant(2, { key: 'undo', path: 'undo', undoes: 'k' })), 0);
    const again = claimant(1, { token: 'reset:1:1', epoch: 2 });
    expect(await deliver(ledger, again)).toMatchObject({ verdict: 'maybe-undone', row: { key: 'undo' } });
  });

  test('a completion that races its own attempt is kept, and any run that was told to wait is woken', async () => {
    const { ledger } = await fresh(engine);
    await times(RACES, async (index: number) => {
      const key = `k${index}`;
      const sent = await send(ledger, claimant(1, { key, root: key }));
      const racers = [() => pend(ledger, sent, 60_000), () => complete(ledger, key, index % 4 < 2 ? SUCCESS : FAILURE)];
      const told = await Promise.all((index % 2 ? racers : racers.toReversed()).map((start) => start()));
      const isWaiting = told.some(({ row }) => row.status === 'pending');
      expect(await ledger.get(key)).toMatchObject({ status: index % 4 < 2 ? 'done' : 'failed', conflict: 0 });
      expect(await ledger.completions.isUnannounced(key)).toBe(isWaiting);
    });
  });

  test('of an undo and another run that wants the same write, exactly one gets its way unasked', async () => {
    const { ledger, runs } = await fresh(engine);
    const objections = ({ reusers = [] }: History) => reusers.map((text) => ({ text, ground: text }));
    await times(RACES, async (index: number) => {
      const [key, maker, other] = [`k${index}`, `maker${index}`, `other${index}`];
      const wanting = (execution: string) => claimant(1, { key, own_key: 1, execution, root: execution });
      await runs.open(runRecord(other));
      await succeed(ledger, await send(ledger, wanting(maker)), 'booked');
      const undo = claimant(2, { key: `undo-${key}`, execution: maker, root: maker, path: 'undo', undoes: key });
      const racers = [() => deliver(ledger, undo, { job: maker, objections }), () => deliver(ledger, wanting(other))];
      const told = await Promise.all((index % 2 ? racers : racers.toReversed()).map((start) => start()));
      expect(['busy send', 'ask recorded']).toContain(
        told
          .map(({ verdict }) => verdict)
          .sort()
          .join(' '),
      );
    });
  });
});
