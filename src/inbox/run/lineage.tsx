import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LineageRun } from '../../domain/record.ts';
import { count } from '../../domain/text.ts';
import { besideList } from '../address.ts';
import { url } from '../api.ts';
import { Badge, Section, Text, When } from '../parts.tsx';
import { statusOf } from './follow.ts';

/** Of a long conversation, only the runs next to this one are shown at first. */
const SHOWN_RUNS = 6;

export function Lineage({ runs, current }: { runs: LineageRun[]; current: string }): VNode | null {
  const [isWhole, setWhole] = useState(false);
  if (runs.length < 2) return null;
  const own = runs.find(({ runId }) => runId === current);
  const isNear = (run: LineageRun): boolean => run === own || run.parent === current || run.runId === own?.parent;
  const shown = isWhole || runs.length <= SHOWN_RUNS ? runs : runs.filter(isNear);
  return (
    <Section title="Lineage">
      <ol class="entries lineage">
        {shown.map((run) => (
          <li key={run.runId} aria-current={run === own}>
            <Badge>{statusOf(run)}</Badge>{' '}
            {run === own ? (
              <Text as="strong">{run.runId}</Text>
            ) : (
              <Text as="a" href={besideList(url`#/runs/${run.runId}`)}>
                {run.runId}
              </Text>
            )}{' '}
            <span class="remark">
              <Text>{run.relation ? `${run.relation} ${run.parent}` : 'the first run'}</Text>
              {run.startedBy !== undefined && <Text>{`, started by ${run.startedBy}`}</Text>},{' '}
              <When at={run.startedAt} />
            </span>
          </li>
        ))}
      </ol>
      {shown.length < runs.length && (
        <button class="link more" onClick={() => setWhole(true)}>
          Show all {count(runs.length, 'run')}
        </button>
      )}
    </Section>
  );
}
