/** One run: its facts, its result and its timeline. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunEvent } from '../domain/events.ts';
import { describeEvent, describeWait, MARKS } from '../domain/narration.ts';
import type { RunResult, RunSummary } from '../domain/run.ts';
import { count } from '../domain/text.ts';
import { download, get, post, url, useAttempt, useLive, type Me } from './api.ts';
import { describeVote, type Taken } from './decision.ts';
import { Badge, Caution, Facts, Problem, Section, Text, Title, When } from './parts.tsx';
import { PlanView } from './plan/plan.tsx';
import { Code, Context, Prose, Value } from './value.tsx';
import { Write, type Settle } from './write.tsx';

interface Followed extends RunSummary {
  temporalUrl?: string;
  result?: RunResult;
  events: RunEvent[];
  task?: string;
}

const SHOWN_EVENTS = 300;
const SHOWN_WRITES = 100;

/** The run comes first, so that one that has finished has all of its events. */
async function load(id: string, earlier: Followed | undefined): Promise<Followed> {
  const run = await get<Followed>(url`runs/${id}`);
  const events = earlier?.events ?? [];
  const added = await get<RunEvent[]>(url`runs/${id}/events?after=${events.at(-1)?.id ?? 0}`);
  return { ...run, task: earlier?.task ?? (await taskOf(run)), events: [...events, ...added] };
}

export async function taskOf({ runId, kind }: RunSummary): Promise<string | undefined> {
  return kind === 'agent' ? (await get<{ task?: string }>(url`runs/${runId}/task`)).task : undefined;
}

export function statusOf(run: RunSummary): string {
  return run.cancelling ? 'cancelling' : run.status;
}

export function Run({ id, me }: { id: string; me: Me }): VNode {
  const live = useLive<Followed>(
    id,
    (earlier) => load(id, earlier),
    ({ result }) => result !== undefined && result.writes.every(({ status }) => status !== 'unknown'),
  );
  const run = live.value;
  const [problem, attempt] = useAttempt(run?.result?.writes.map(({ status }) => status).join() ?? 'unfinished');
  const [isAskingToCancel, setAskingToCancel] = useState(false);
  const [vote, setVote] = useState<{ key: string; words: string }>();
  if (!run) return <Problem message={live.error} />;

  const status = statusOf(run);
  const isVoteOpen = run.result?.writes.some((write) => write.key === vote?.key && write.status === 'unknown');
  const cancel = (): void => {
    if (!confirm('Cancel this run? Writes that have begun finish first.')) return;
    setAskingToCancel(true);
    const asked = post(url`runs/${id}/cancel`, {});
    attempt(asked.finally(() => setAskingToCancel(false)).finally(live.refresh));
  };
  const settle: Settle = ({ key, tool }, outcome) => {
    if (!confirm(`Record that ${tool} ${outcome === 'happened' ? 'happened' : 'did not happen'}? This is final.`))
      return;
    const settled = post<Taken>(url`approvals/${key}/decision`, { outcome }).then((taken) =>
      setVote(taken.verdict === 'recorded' ? { key, words: describeVote(taken) } : undefined),
    );
    attempt(settled.finally(live.refresh));
  };
  const facts = {
    Status: (
      <>
        <Badge>{status}</Badge> {run.dryRun && <Badge>dry run</Badge>}
      </>
    ),
    Run: <Text>{run.runId}</Text>,
    Scope: <Text>{run.scope}</Text>,
    Started: <When at={run.startedAt} />,
    'Started by': run.startedBy !== undefined && <Text>{run.startedBy}</Text>,
    Confidence: run.result && <Badge>{run.result.confidence}</Badge>,
  };
  return (
    <>
      <Problem message={problem} />
      <div class="reading">
        <Title>{run.title}</Title>
        <Facts class="strip" of={facts} />
        {status === 'cancelling' && (
          <p role="status" class="caution">
            Cancelling. The run ends once a worker has stopped it, and any writes that have begun have finished.
          </p>
        )}
        <Section title="Task">{run.task !== undefined && run.task !== run.title && <Prose text={run.task} />}</Section>
        <Section title="Waiting for a model">{run.wait && <Text>{describeWait(run.wait)}</Text>}</Section>
        <div class="actions start">
          {run.temporalUrl && (
            <a class="button" href={run.temporalUrl} target="_blank" rel="noreferrer">
              Open in Temporal
            </a>
          )}
          {!run.result && status !== 'cancelling' && me.can.includes('start') && (
            <button class="danger" disabled={isAskingToCancel} onClick={cancel}>
              Cancel run
            </button>
          )}
        </div>
        {run.result?.plan && (
          <>
            <p class="caution">This was a dry run, and nothing was written. A real run would make these writes.</p>
            <PlanView plan={run.result.plan} csv={{ path: url`runs/${id}/plan.csv`, name: `plan-${id}.csv` }} />
          </>
        )}
        <Caution message={isVoteOpen ? vote?.words : undefined} />
        {run.result && (
          <Result
            result={run.result}
            save={(path) => attempt(download(url`runs/${id}/file?path=${path}`, path.split('/').at(-1)!))}
            settle={me.can.includes('decide') ? settle : undefined}
          />
        )}
        <Section title="Timeline">
          <Timeline events={run.events} />
        </Section>
        <Context of={run.context} />
      </div>
    </>
  );
}

function Result({ result, save, settle }: { result: RunResult; save: (path: string) => void; settle?: Settle }): VNode {
  const { error, reason, result: value, writes, files, logs } = result;
  const firstWrites = `The first ${SHOWN_WRITES} of ${count(writes.length, 'write')}, and any in doubt`;
  const shownWrites = writes.filter((write, at) => at < SHOWN_WRITES || write.status === 'unknown' || write.conflict);
  return (
    <>
      <Caution message={error?.message ?? reason} isError={error !== undefined} />
      <Section title="Result">
        {value !== null && (typeof value === 'string' ? <Prose text={value} /> : <Value value={value} />)}
      </Section>
      {writes.length > 0 && (
        <Section title={writes.length > SHOWN_WRITES ? firstWrites : 'Writes'}>
          <ul class="plain">
            {shownWrites.map((write) => (
              <Write write={write} settle={settle} />
            ))}
          </ul>
        </Section>
      )}
      {files.length > 0 && (
        <Section title="Files">
          <ul class="plain">
            {files.map(({ path, bytes }) => (
              <li>
                <button class="link" onClick={() => save(path)}>
                  <Text>{path}</Text>
                </button>{' '}
                <span class="quiet">{count(bytes, 'byte')}</span>
              </li>
            ))}
          </ul>
        </Section>
      )}
      <Section title="Logs">{logs.length > 0 && <Code text={logs.join('\n')} />}</Section>
    </>
  );
}

function Timeline({ events }: { events: RunEvent[] }): VNode {
  const [shown, setShown] = useState(SHOWN_EVENTS);
  return (
    <>
      {events.length === 0 && <p class="quiet">No worker has taken this run yet.</p>}
      {events.length > shown && (
        <button onClick={() => setShown(shown * 3)}>Show earlier ({count(events.length - shown, 'event')})</button>
      )}
      <ol class="timeline">{events.slice(-shown).flatMap(linesOf)}</ol>
    </>
  );
}

function linesOf(event: RunEvent): VNode[] {
  const depth = 'path' in event ? event.path.split('/').length - 1 : 0;
  return describeEvent(event).map(([tone, text], at) => (
    <li key={`${event.id}.${at}`} class={tone}>
      <time dateTime={event.at} title={new Date(event.at).toLocaleString()}>
        {new Date(event.at).toLocaleTimeString([], { hourCycle: 'h23' })}
      </time>
      <span class="mark" aria-hidden style={{ marginLeft: `${depth}rem` }}>
        {MARKS[tone]}
      </span>
      {event.type === 'approval.requested' ? (
        <Text as="a" href={url`#/questions/${event.approval.id}`}>{`Asked: ${event.approval.hint}`}</Text>
      ) : (
        <Text>{text}</Text>
      )}
    </li>
  ));
}
