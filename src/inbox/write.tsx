import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Failure } from '../domain/errors.ts';
import type { Json } from '../domain/json.ts';
import { formatCost } from '../domain/plan.ts';
import type { RecordedWrite } from '../domain/record.ts';
import { clip } from '../domain/text.ts';
import type { WriteReport } from '../domain/write-report.ts';
import { linkToLine } from './address.ts';
import { listOfNames } from './decision.ts';
import { FailureFacts } from './failure.tsx';
import { gistOf } from './gist.ts';
import { Badge, Text, Unfold } from './parts.tsx';
import { Value } from './value.tsx';

export type Settle = (write: WriteReport, outcome: 'happened' | 'not-happened') => void;

const SHOWN_CHARS = 200;

/** On one line. Arguments that are too long for that, or that have escapes, can be unfolded. */
export function Call({ tool, args }: { tool: string; args: Json }): VNode {
  const [isUnfolded, setUnfolded] = useState(false);
  const json = JSON.stringify(args);
  if (json.length <= SHOWN_CHARS && !json.includes('\\')) {
    // A line that must wrap does so between fields, and not inside an amount.
    const fields = `${tool} ${json}`.split(/(?<=,)(?=")/);
    return <code>{fields.flatMap((field) => [<Text>{field}</Text>, <wbr />])}</code>;
  }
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

/** Only a write that this run made, with nothing in doubt, is green. */
export function WriteStatus({ write: { status, reused, conflict } }: { write: WriteReport }): VNode {
  return (
    <>
      {status === 'done' && (reused || conflict) ? <span class="badge">done</span> : <Badge>{status}</Badge>}{' '}
      {reused && <Badge>reused</Badge>} {conflict && <Badge>in conflict</Badge>}
    </>
  );
}

const OPEN: Partial<Record<WriteReport['status'], string>> = {
  sending: 'It is being sent.',
  pending: 'Its service has accepted it, and will say when it has finished.',
  unknown: 'It may or may not have happened.',
};

interface Props {
  write: WriteReport & Partial<RecordedWrite>;
  /** With it, the write links to its line. */
  runId?: string;
  /** The error with which its call ended. */
  error?: Failure;
  settle?: Settle;
}

export function Write({ write, runId, error, settle }: Props): VNode {
  const { tool, args, key, status, approvedBy, approvers, edited, reused, conflict, cost, path, line } = write;
  const facts: ComponentChildren[] = [
    runId !== undefined && line !== undefined && <a href={linkToLine(runId, path!, line)}>line {line}</a>,
    cost !== undefined && !reused && `cost ${formatCost(cost)}`,
    approvedBy && (
      <Text>{`${edited ? 'edited, and ' : ''}approved by ${listOfNames(approvers?.length ? approvers : [approvedBy])}`}</Text>
    ),
    (OPEN[status] ?? conflict) && <Text>{`key ${key}`}</Text>,
  ].filter(Boolean);
  const hasFailed = status === 'failed' || status === 'unknown' || status === 'denied';
  return (
    <li>
      <WriteStatus write={write} /> <Call tool={tool} args={args} />{' '}
      {facts.length > 0 && <span class="remark">{facts.flatMap((fact, at) => [at > 0 && ' · ', fact])}</span>}
      {reused && (
        <p class="remark">{status === 'done' ? 'Made' : 'Sent'} by an earlier call, so nothing was sent again.</p>
      )}
      {error && hasFailed ? (
        <div class="remark bad">
          <Text>{error.message}</Text> <Unfold words="Details">{<FailureFacts error={error} />}</Unfold>
        </div>
      ) : (
        OPEN[status] && <p class="remark">{OPEN[status]}</p>
      )}
      {conflict && <p class="remark bad">It was said both to have happened and not to, so check what was made.</p>}
      {status === 'unknown' && settle && (
        <div class="actions start">
          <button onClick={() => settle(write, 'not-happened')}>It did not happen</button>
          <button onClick={() => settle(write, 'happened')}>It happened</button>
        </div>
      )}
    </li>
  );
}
