import { describe, expect, test } from '@jest/globals';
import { claim, fail, settle, type Claim } from '../../src/runtime/call/ledger.ts';
import type { Ledger, LedgerRow } from '../../src/store/ledger.ts';
import { ENGINES, useEngines } from './engines.ts';

const { fresh } = useEngines();
const call = { key: 'k', path: '0', tool: 'pay' };

/** `token` is `WORKFLOW_RUN:ACTIVITY:ATTEMPT`. */
function deliver(ledger: Ledger, token: string): Promise<Claim> {
  const place = { execution: 'e', root: 'e', caller: 'c', epoch: 1, step: 1 };
  return claim(
    ledger,
    { ...call, ...place, args_hash: 'h', raw_hash: 'h', own_key: 0, token },
    {
      line: { ...call, callKey: 'k', args: { value: {} } },
      strategy: null,
      idempotent: false,
      repeatable: false,
      timeoutMs: 1000,
      cost: 0,
      hasCeiling: false,
    },
  );
}

const CLEARINGS: [string, (ledger: Ledger, row: LedgerRow) => Promise<unknown>][] = [
  ['its own attempt', (ledger, row) => fail(ledger, { row, idempotent: false })],
  ['a person', (ledger, row) => settle(ledger, row, { asOf: row.deadline })],
];

describe.each(ENGINES)('on %s', (engine) => {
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
