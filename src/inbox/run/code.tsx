/** What code made a run's writes: an agent's conversation, each program, and each made tool. */
import type { VNode } from 'preact';
import type { RunCode, WritePage } from '../../domain/record.ts';
import { count } from '../../domain/text.ts';
import { get, url, useLive } from '../api.ts';
import { Problem, Section } from '../parts.tsx';
import { Value } from '../value.tsx';
import { Conversation } from './conversation.tsx';
import type { Followed } from './follow.ts';
import { LineWrites, Program } from './program.tsx';

export function RunCodeView({ run, counts }: { run: Followed; counts?: WritePage['counts'] }): VNode {
  const { runId } = run;
  // It may be megabytes, so it is fetched again only when something has happened.
  const stamp = JSON.stringify([run.events.length, run.finishedAt, counts]);
  const { value: code, error } = useLive<RunCode & { stamp: string }>(runId, async (earlier) =>
    earlier?.stamp === stamp ? earlier : { ...(await get<RunCode>(url`runs/${runId}/code`)), stamp },
  );
  if (!code) return error ? <Problem message={error} /> : <p class="quiet">Loading…</p>;

  const { programs, writes, conversation = [], input = {} } = code;
  const inRun = { runId, programs };
  const said = new Set(
    conversation.flatMap((entry) => (entry.role === 'model' ? entry.calls : [])).map(({ path }) => path),
  );
  const apart = programs.filter(({ path, tool }) => tool !== undefined || !said.has(path));
  const sources = Map.groupBy(apart, ({ path, tool, source }) => (tool === undefined ? path : `${tool} ${source}`));
  const others = writes.filter(({ path }) => !said.has(path));
  return (
    <>
      {programs.length + conversation.length === 0 && (
        <p class="quiet">{run.finishedAt === undefined ? 'No code has run yet.' : 'This run ran no program.'}</p>
      )}
      <Section title="Conversation">
        {conversation.length > 0 && <Conversation entries={conversation} writes={writes} {...inRun} />}
      </Section>
      {[...sources.values()].map((times) => {
        const { path, tool, version } = times[0]!;
        return (
          <Section key={path} title={tool === undefined ? 'Program' : `Made tool ${tool}`}>
            {version !== undefined && <p class="remark">This is its version {version}.</p>}
            {times.length > 1 && <p class="remark">It ran {count(times.length, 'time')}.</p>}
            <Program times={times} {...inRun} />
          </Section>
        );
      })}
      <Section title="Writes made outside a program">
        {others.length > 0 && <LineWrites writes={others} chosen={null} />}
      </Section>
      <Section title="Input">{JSON.stringify(input) !== '{}' && <Value value={input} />}</Section>
    </>
  );
}
