/** One run: its facts, its result and its timeline. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunEvent } from '../domain/events.ts';
import { describeEvent, describeWait, MARKS } from '../domain/narration.ts';
import type { RunResult, RunSummary } from '../domain/run.ts';
import type { WriteReport } from '../domain/write-report.ts';
import { clip, count } from '../domain/text.ts';
import { get, send, url, useAttempt, useLive, type Me } from './api.ts';
import { Badge, Caution, Code, Context, Facts, Problem, Prose, Section, Text, Title, Value, When } from './parts.tsx';

interface Followed extends RunSummary {
  temporalUrl?: string;
  result?: RunResult;
  events: RunEvent[];
}

type Settle = (write: WriteReport, outcome: 'happened' | 'not-happened') => void;

const SHOWN_EVENTS = 300;
const SHOWN_WRITES = 100;

/** The run comes first, so that one that has finished has all of its events. */
async function load(id: string, earlier: RunEvent[] = []): Promise<Followed> {
  const run = await get<Followed>(url`runs/${id}`);
  const added = await get<RunEvent[]>(url`runs/${id}/events?after=${earlier.at(-1)?.id ?? 0}`);
  return { ...run, events: [...earlier, ...added] };
}

export function Run({ id, me }: { id: string; me: Me }): VNode {
  const live = useLive<Followed>(
    id,
    (earlier) => load(id, earlier?.events),
    ({ result }) => result !== undefined,
  );
  const run = live.value;
  const [problem, attempt] = useAttempt();
  if (!run) return <Problem message={live.error} />;

  const cancel = (): void => {
    if (confirm('Cancel this run? Writes that have begun finish first.')) {
      attempt(send(url`runs/${id}/cancel`, {}).then(live.refresh));
    }
  };
  const settle: Settle = ({ key, tool }, outcome) => {
    if (confirm(`Record that ${tool} ${outcome === 'happened' ? 'happened' : 'did not happen'}? This is final.`)) {
      attempt(send(url`approvals/${key}/decision`, { outcome }).finally(live.refresh));
    }
  };
  const facts = {
    Status: <Badge>{run.status}</Badge>,
    Run: <Text>{run.runId}</Text>,
    Scope: <Text>{run.scope}</Text>,
    Started: <When at={run.startedAt} />,
    Confidence: run.result && <Badge>{run.result.confidence}</Badge>,
  };
  return (
    <>
      <Problem message={problem} />
      <div class="reading">
        <Title>{run.title}</Title>
        <Facts class="strip" of={facts} />
        <Section title="Waiting for a model">{run.wait && <Text>{describeWait(run.wait)}</Text>}</Section>
        <div class="actions start">
          {run.temporalUrl && (
            <a class="button" href={run.temporalUrl} target="_blank" rel="noreferrer">
              Open in Temporal
            </a>
          )}
          {!run.result && me.can.includes('start') && (
            <button class="danger" onClick={cancel}>
              Cancel run
            </button>
          )}
        </div>
        {run.result && (
          <Result
            result={run.result}
            save={(path) => attempt(download(id, path))}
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

async function download(id: string, path: string): Promise<void> {
  const href = URL.createObjectURL(await (await send(url`runs/${id}/file?path=${path}`)).blob());
  Object.assign(document.createElement('a'), { href, download: path.split('/').at(-1) }).click();
  URL.revokeObjectURL(href);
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

function Write({ write, settle }: { write: WriteReport; settle?: Settle }): VNode {
  const { tool, args, status, approvedBy, reused, conflict } = write;
  return (
    <li>
      <Badge>{status}</Badge> <Text as="code">{`${tool} ${clip(JSON.stringify(args), 200)}`}</Text>
      {approvedBy && <Text>{` approved by ${approvedBy}`}</Text>}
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
