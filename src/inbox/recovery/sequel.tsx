/** What an undo and a resume share: a preview that changes nothing, and then a button that starts the run. */
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ResumePreview, UndoPreview } from '../../domain/recovery.ts';
import type { RunSummary } from '../../domain/run.ts';
import type { SequelType } from '../../domain/start.ts';
import { besideList, withParams } from '../address.ts';
import { get, post, url, useAttempt, useLive, type Live, type Me } from '../api.ts';
import { useArmed } from '../decision.ts';
import { Caution, Problem, RunLink, Title } from '../parts.tsx';
import type { Followed } from '../run/follow.ts';
import type { JobList } from './job-writes.tsx';

type Preview = UndoPreview | ResumePreview;

/** A preview may be megabytes, so it is fetched again only when a run of the lineage has changed. */
export function usePreview<Found extends Preview>({ runId, lineage }: Followed, type: SequelType): Live<Found> {
  return useLive(
    lineage.map(({ status }) => status).join(),
    () => get<Found>(url`runs/${runId}/${type}`),
    () => true,
  );
}

export function openList({ open }: Preview): JobList {
  const about = 'These may or may not have happened, so each is settled first.';
  return { name: 'open', title: 'Still open', about, isCaution: true, writes: open };
}

interface Props {
  run: Followed;
  me: Me;
  type: SequelType;
  live: Live<Preview>;
  title: string;
  /** On the button. */
  words: string;
  body?: object;
  /** Why the button cannot be pressed yet. */
  lacks?: string;
  onStart?: () => void;
  children: ComponentChildren;
}

export function Sequel({
  run: { runId },
  me,
  type,
  live,
  title,
  words,
  body = {},
  lacks,
  onStart,
  children,
}: Props): VNode {
  const preview = live.value;
  const refusal = me.can.includes('start') ? preview?.refusal?.message : `This token may not ${type} runs.`;
  const [problem, attempt] = useAttempt(refusal);
  const [isSending, setSending] = useState(false);
  const isArmed = useArmed(String(preview !== undefined));
  async function start(): Promise<void> {
    setSending(true);
    try {
      const started = await post<RunSummary>(url`runs/${runId}/${type}`, body);
      onStart?.();
      const path = url`#/runs/${started.runId}`;
      location.replace(type === 'undo' ? withParams(path, [['ask', '1']]) : besideList(path));
    } catch (error) {
      setSending(false);
      live.refresh();
      throw error;
    }
  }
  return (
    <section class="sequel" aria-label={title}>
      <Title>{title}</Title>
      {!preview && !live.error && <p class="quiet">Working out what would happen…</p>}
      <Caution message={refusal} isError />
      {preview && preview.runs.length > 1 && (
        <p>This job is the runs {preview.runs.flatMap((id, at) => [at > 0 && ', ', <RunLink id={id} />])}.</p>
      )}
      {children}
      <Problem message={problem ?? live.error} />
      {refusal === undefined && lacks && <p class="quiet">{lacks}</p>}
      <div class="actions">
        <a class="button" href={besideList(url`#/runs/${runId}`)}>
          Back to the run
        </a>
        {preview && refusal === undefined && (
          <button class="primary" disabled={!isArmed || isSending || !!lacks} onClick={() => attempt(start())}>
            {words}
          </button>
        )}
      </div>
    </section>
  );
}
