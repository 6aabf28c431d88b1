import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Json } from '../domain/json.ts';
import { clip } from '../domain/text.ts';
import type { WriteReport } from '../domain/write-report.ts';
import { listOfNames } from './decision.ts';
import { gistOf } from './gist.ts';
import { Badge, Text } from './parts.tsx';
import { Value } from './value.tsx';

export type Settle = (write: WriteReport, outcome: 'happened' | 'not-happened') => void;

const SHOWN_CHARS = 200;

/** On one line. Arguments that are too long for that, or that have escapes, can be unfolded. */
export function Call({ tool, args }: { tool: string; args: Json }): VNode {
  const [isUnfolded, setUnfolded] = useState(false);
  const json = JSON.stringify(args);
  if (json.length <= SHOWN_CHARS && !json.includes('\\')) return <Text as="code">{`${tool} ${json}`}</Text>;
  return (
    <>
      <Text as="code">{isUnfolded ? tool : `${tool} ${clip(gistOf(args), SHOWN_CHARS)}`}</Text>{' '}
      <button class="link" aria-expanded={isUnfolded} onClick={() => setUnfolded(!isUnfolded)}>
        All arguments
      </button>
      {isUnfolded && <Value value={args} />}
    </>
  );
}

export function Write({ write, settle }: { write: WriteReport; settle?: Settle }): VNode {
  const { tool, args, status, approvedBy, approvers, edited, reused, conflict } = write;
  return (
    <li>
      <Badge>{status}</Badge> <Call tool={tool} args={args} />
      {approvedBy && (
        <Text>{` ${edited ? 'edited, and ' : ''}approved by ${listOfNames(approvers ?? [approvedBy])}`}</Text>
      )}
      {reused && ' (made by an earlier call with the same key)'}
      {conflict && <p class="problem">An attempt outlived "not happened", so check whether it was made twice.</p>}
      {status === 'unknown' && settle && (
        <div class="actions start">
          <button onClick={() => settle(write, 'not-happened')}>It did not happen</button>
          <button onClick={() => settle(write, 'happened')}>It happened</button>
        </div>
      )}
    </li>
  );
}
