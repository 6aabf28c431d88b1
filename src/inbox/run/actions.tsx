/** What a person can do to a run as a whole. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { WritePage } from '../../domain/record.ts';
import { besideList } from '../address.ts';
import { post, url, useAttempt, type Me } from '../api.ts';
import { Problem } from '../parts.tsx';
import type { Followed } from './follow.ts';

type Props = { run: Followed; counts?: WritePage['counts']; me: Me; onChange: () => void };

export function Actions({ run, counts = {}, me, onChange }: Props): VNode {
  const { runId: id, kind, status, lineage } = run;
  const isOver = run.finishedAt !== undefined;
  const [problem, attempt] = useAttempt(String(isOver));
  const [isAsking, setAsking] = useState(false);
  const cancel = (): void => {
    const then = run.atomic ? ', and then all of its writes are undone' : '';
    if (!confirm(`Cancel this run? Writes that have begun finish first${then}.`)) return;
    setAsking(true);
    const asked = post(url`runs/${id}/cancel`, {});
    attempt(asked.finally(() => setAsking(false)).finally(onChange));
  };

  // These only leave out a button that could lead nowhere. The preview behind it has the last word.
  const canStart = me.can.includes('start');
  const isJob = canStart && isOver && !run.dryRun && kind !== 'undo' && kind !== 'createTool';
  const isResumed = lineage.some(({ parent, relation }) => parent === id && relation === 'resumes');
  const mayHaveWritten = !!(counts.done || counts.unknown || counts.pending) || run.resumes !== undefined;
  const isUndone = run.result?.undo?.left.length === 0;
  return (
    <>
      <div class="actions start">
        {isJob && status !== 'completed' && !isResumed && (
          <a class="button primary" href={besideList(url`#/runs/${id}/resume`)}>
            Resume…
          </a>
        )}
        {isJob && mayHaveWritten && !isUndone && (
          <a class="button" href={besideList(url`#/runs/${id}/undo`)}>
            Undo…
          </a>
        )}
        {run.temporalUrl && (
          <a class="button" href={run.temporalUrl} target="_blank" rel="noreferrer">
            Open in Temporal
          </a>
        )}
        {canStart && !isOver && !run.cancelling && (
          <button class="danger" disabled={isAsking} onClick={cancel}>
            Cancel run
          </button>
        )}
      </div>
      <Problem message={problem} />
    </>
  );
}
