/** What the run behind a question has done. It stands below the answer, so that no button moves when it grows. */
import type { VNode } from 'preact';
import type { RunEvent } from '../../domain/events.ts';
import { useLive } from '../api.ts';
import { FailureView } from '../failure.tsx';
import { Section, Text } from '../parts.tsx';
import { eventsSince } from './follow.ts';
import { Output } from './output.tsx';
import { linkToError } from './timeline.tsx';
import { useWrites, Writes } from './writes.tsx';

const SHOWN_ERRORS = 3;

export function SoFar({ runId, known }: { runId: string; known: RunEvent[] }): VNode {
  const events = useLive<RunEvent[]>(runId, (earlier = known) => eventsSince(runId, earlier)).value ?? known;
  const writes = useWrites(runId);
  // A write's error stands with that write.
  const latest = events
    .filter((event) => event.type === 'program.finished' || event.type === 'call.finished')
    .filter((event) => event.error && !(event.type === 'call.finished' && event.effect === 'write'))
    .slice(-SHOWN_ERRORS);
  return (
    <aside class="reading so-far" aria-label="What the run has done">
      <h2>What the run has done</h2>
      <Writes runId={runId} live={writes} events={events} canSettle={false} />
      <Section title="Latest errors">
        {latest.length > 0 &&
          latest.map((event) => (
            <>
              <Text as="p" class="remark">
                {event.tool ?? 'The program'}
              </Text>
              <FailureView error={event.error!} href={linkToError(event)} />
            </>
          ))}
      </Section>
      <Output runId={runId} isOver={false} />
    </aside>
  );
}
