import type { Json } from './json.ts';

export interface WriteReport {
  tool: string;
  /** What was sent, or would have been. */
  args: Json;
  /** The idempotency key. */
  key: string;
  status: 'done' | 'failed' | 'unknown' | 'denied' | 'withdrawn';
  /** The last who said yes, and all who did. */
  approvedBy?: string;
  approvers?: string[];
  /** An approver changed its arguments. */
  edited?: true;
  /** Its own key was already done, so this run got the recorded result and wrote nothing. */
  reused?: true;
  /** An attempt succeeded, or may have, after the write had been settled as not happened. */
  conflict?: true;
}
