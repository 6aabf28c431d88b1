import type { WriteReport } from '../domain/write-report.ts';
import type { LedgerRow } from './ledger.ts';

export function statusOf(
  { status, deadline }: Pick<LedgerRow, 'status' | 'deadline'>,
  isRunOpen: boolean,
  now = Date.now(),
): WriteReport['status'] {
  if (status === 'pending') return now < deadline ? 'pending' : 'unknown';
  if (status === 'started' || status === 'retrying') return isRunOpen && now < deadline ? 'sending' : 'unknown';
  return status;
}
