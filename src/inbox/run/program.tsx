/** A program's source, with each write and its error under the line that it came from. */
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Failure } from '../../domain/errors.ts';
import type { RanProgram, RecordedWrite } from '../../domain/record.ts';
import { count } from '../../domain/text.ts';
import { countIn, linkToLine, useAddress } from '../address.ts';
import { FailureView } from '../failure.tsx';
import { Some, Text } from '../parts.tsx';
import { Write } from '../write.tsx';
import { Source } from './source.tsx';

export interface InRun {
  runId: string;
  /** All of the run's. */
  programs: RanProgram[];
}

const SHOWN_WRITES = 3;

/** `times` has each time that this source ran. Only a made tool has several. */
export function Program({ times, runId, programs }: InRun & { times: RanProgram[] }): VNode {
  const { params } = useAddress();
  const at = params.get('at');
  const paths = new Set(times.map(({ path }) => path));
  const writes = times.flatMap((each) => each.writes);
  const isChosen = at !== null && (paths.has(at) || writes.some(({ path }) => path === at));
  const error: Failure | undefined = (times.find((each) => each.path === at) ?? times.findLast((each) => each.error))
    ?.error;

  const notes = new Map<number | undefined, ComponentChildren[]>();
  const note = (line: number | undefined, what: VNode): unknown => notes.set(line, [...(notes.get(line) ?? []), what]);
  const called = programs.filter(({ calledAt }) => calledAt && paths.has(calledAt.path));
  for (const some of Map.groupBy(called, ({ calledAt, tool }) => `${calledAt!.line} ${tool}`).values()) {
    note(some[0]!.calledAt!.line, <MadeToolCalls runId={runId} times={some} />);
  }
  for (const [line, some] of Map.groupBy(writes, (write) => write.line)) {
    note(line, <LineWrites writes={some} chosen={at} />);
  }
  if (error) note(error.line, <FailureView error={error} />);
  const elsewhere = notes.get(undefined);
  notes.delete(undefined);
  return (
    <>
      <Source
        text={times[0]!.source}
        failed={error?.line}
        chosen={isChosen ? countIn(params, 'line') || 1 : undefined}
        notes={notes as Map<number, ComponentChildren>}
      />
      {elsewhere}
    </>
  );
}

function MadeToolCalls({ runId, times }: { runId: string; times: RanProgram[] }): VNode {
  const [{ path, tool = '' }] = times as [RanProgram];
  const writes = times.reduce((sum, each) => sum + each.writes.length, 0);
  return (
    <p class="remark">
      {count(times.length, 'call')} of the made tool{' '}
      <Text as="a" href={linkToLine(runId, path, 1)}>
        {tool}
      </Text>
      {writes > 0 && `, with ${count(writes, 'write')}`}
    </p>
  );
}

/** A loop's many are summed up, and show only those that need a look until they are unfolded. */
export function LineWrites({ writes, chosen }: { writes: RecordedWrite[]; chosen: string | null }): VNode {
  const [isUnfolded, setUnfolded] = useState(false);
  const isMany = writes.length > SHOWN_WRITES;
  const needsLook = ({ status, conflict }: RecordedWrite): boolean =>
    status === 'unknown' || status === 'failed' || conflict === true;
  const shown =
    !isMany || isUnfolded
      ? writes
      : [
          ...writes.filter(({ path }) => path === chosen),
          ...writes.filter((each) => each.path !== chosen && needsLook(each)),
        ];
  const tally = [...Map.groupBy(writes, ({ status, reused }) => (reused && status === 'done' ? 'reused' : status))];
  return (
    <>
      {isMany && (
        <p class="remark">
          {count(writes.length, 'write')}:{' '}
          {tally.map(([status, some]) => `${some.length.toLocaleString('en-US')} ${status}`).join(', ')}.{' '}
          <button class="link" aria-expanded={isUnfolded} onClick={() => setUnfolded(!isUnfolded)}>
            {isUnfolded ? 'Hide them' : 'Show them'}
          </button>
        </p>
      )}
      <Some items={shown} first={20} noun="write" class="entries" render={(write) => <Write write={write} />} />
    </>
  );
}
