import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunEvent } from '../../domain/events.ts';
import { describeEvent, MARKS } from '../../domain/narration.ts';
import { count } from '../../domain/text.ts';
import { linkToLine } from '../address.ts';
import { url } from '../api.ts';
import { FailureFacts } from '../failure.tsx';
import { Text, Unfold } from '../parts.tsx';

const SHOWN_EVENTS = 300;

export function Timeline({ events }: { events: RunEvent[] }): VNode {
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

/** Only a program's own error has a line in the code at its path. */
export function linkToError(event: RunEvent): string | undefined {
  const isPlaced = event.type === 'program.finished' && event.error?.line !== undefined;
  return isPlaced ? linkToLine(event.runId, event.path, event.error!.line!) : undefined;
}

function linesOf(event: RunEvent): VNode[] {
  const depth = 'path' in event ? event.path.split('/').length - 1 : 0;
  const error = event.type === 'call.finished' || event.type === 'program.finished' ? event.error : undefined;
  return describeEvent(event).map(([tone, text], at) => (
    <li key={`${event.id}.${at}`} class={tone}>
      <time dateTime={event.at} title={new Date(event.at).toLocaleString()}>
        {new Date(event.at).toLocaleTimeString([], { hourCycle: 'h23' })}
      </time>
      <span class="mark" aria-hidden style={{ marginLeft: `${depth}rem` }}>
        {MARKS[tone]}
      </span>
      <div>
        {event.type === 'approval.requested' ? (
          <Text as="a" href={url`#/questions/${event.approval.id}`}>{`Asked: ${event.approval.hint}`}</Text>
        ) : (
          <Text>{text}</Text>
        )}{' '}
        {error && <Unfold words="Details">{<FailureFacts error={error} href={linkToError(event)} />}</Unfold>}
      </div>
    </li>
  ));
}
