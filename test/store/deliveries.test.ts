import { describe, expect, test } from '@jest/globals';
import { claim, fail, reportUnsent, settle, type Claim } from '../../src/calls/ledger.ts';
import type { Ledger, LedgerRow } from '../../src/store/ledger.ts';
import { ENGINES, useEngines } from './engines.ts';

const { fresh } = useEngines();
const call = { key: 'k', path: '0', tool: 'pay' };

const place = { execution: 'e', root: 'e', caller: 'c', epoch: 1, step: 1 };
const line = { ...call, callKey: 'k', args: { value: {} } };

/** `token` is `WORKFLOW_RUN:ACTIVITY:ATTEMPT`. */
const claimant = (token: string) => ({
  ...call,
  ...place,
  args_hash: 'h',
  raw_hash: 'h',
  essence_hash: 'h',
  own_key: 0,
  token,
});

const TERMS = {
  line,
  strategy: null,
  idempotent: false,
  repeatable: false,
  timeoutMs: 1000,
  cost: 0,
  hasCeiling: false,
};

function deliver(ledger: Ledger, token: string): Promise<Claim> {
  return claim(ledger, claimant(token), TERMS);
}

const CLEARINGS: [string, (ledger: Ledger, row: LedgerRow) => Promise<unknown>][] = [
  ['its own attempt', (ledger, row) => fail(ledger, { row, idempotent: false })],
  ['a person', (ledger, row) => settle(ledger, row, { asOf: row.deadline })],
];

describe.each(ENGINES)('on %s', (engine) => {
  test('a delivery that wakes late does not send a write that a later one gave up unclaimed', async () => {
    const { ledger } = await fresh(engine);
    for (const activity of [3, 4]) {
      await reportUnsent(ledger, claimant(`w:${activity}:2`), line);
      await expect(deliver(ledger, `w:${activity}:1`)).rejects.toThrow('A later delivery');
    }
    expect(await deliver(ledger, 'w:5:1')).toMatchObject({ verdict: 'send' });
  });

  test('a delivery that wakes late does not take back a shared key that another call has had since', async () => {
    const { ledger } = await fresh(engine);
    const { row } = (await deliver(ledger, 'w:3:2')) as { row: LedgerRow };
    await fail(ledger, { row, idempotent: false });
    const other = { ...claimant('x:1:1'), execution: 'other' };
    const taken = await claim(ledger, other, { ...TERMS, line: { ...line, callKey: 'other' } });
    await fail(ledger, { row: (taken as { row: LedgerRow }).row, idempotent: false });

    await expect(deliver(ledger, 'w:3:1')).rejects.toThrow('A later delivery');
    expect(await deliver(ledger, 'w:3:3')).toEqual({ verdict: 'busy' });
    expect(await deliver(ledger, 'w:4:1')).toMatchObject({ verdict: 'send' });
  });

  test("a delivery that wakes late does not list another call's write as its own call's", async () => {
    const { ledger } = await fresh(engine);
    const { row } = (await deliver(ledger, 'w:3:1')) as { row: LedgerRow };
    await settle(ledger, row, { asOf: row.deadline });
    const other = { ...claimant('x:1:1'), execution: 'other' };
    const taken = await claim(ledger, other, { ...TERMS, line: { ...line, callKey: 'other' } });
    await settle(ledger, (taken as { row: LedgerRow }).row, { result: '{}' });

    expect(await deliver(ledger, 'w:3:2')).toEqual({ verdict: 'busy' });
    expect(await ledger.reported('e')).toMatchObject([{ status: 'failed' }]);
  });

  test.each(CLEARINGS)(
    'a delivery that wakes late does not send a write that %s has said did not happen',
    async (_who, clear) => {
      const { ledger } = await fresh(engine);
      const { row } = (await deliver(ledger, 'w:3:1')) as { row: LedgerRow };
      expect(await deliver(ledger, 'w:3:3')).toMatchObject({ verdict: 'unknown' });
      await clear(ledger, row);

      expect(await deliver(ledger, 'w:3:2')).toEqual({ verdict: 'busy' });
      expect(await ledger.get('k')).toMatchObject({ status: 'failed' });
      expect(await deliver(ledger, 'w:4:1')).toMatchObject({ verdict: 'send' });
    },
  );
});
