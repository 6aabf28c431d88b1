/** A run's writes as they stand, a page at a time. The search, the filter and the page live in the address. */
import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { RunEvent } from '../../domain/events.ts';
import type { WritePage } from '../../domain/record.ts';
import { WRITE_STATUSES } from '../../domain/write-report.ts';
import { countIn, setParams, useAddress } from '../address.ts';
import { get, post, url, useAttempt, useLive, type Live } from '../api.ts';
import { describeVote, type Taken } from '../decision.ts';
import { MAX_FIELD_CHARS, SearchField } from '../filters.tsx';
import { Caution, lastPage, Pages, Problem, Section } from '../parts.tsx';
import { Write, type Settle } from '../write.tsx';
import { errorsOfCalls } from './follow.ts';

const PAGE = 20;
/** Fewer are taken in at a glance. */
const FILTERED_FROM = 6;

function useFilter(): { search: string; status: string; offset: number } {
  const { params } = useAddress();
  return {
    search: params.get('write')?.slice(0, MAX_FIELD_CHARS) ?? '',
    status: WRITE_STATUSES.find((each) => each === params.get('writes')) ?? '',
    offset: countIn(params, 'skip'),
  };
}

/** They are loaded at once when `stage` changes. */
export function useWrites(runId: string, stage = ''): Live<WritePage> {
  const { search, status, offset } = useFilter();
  const path =
    url`runs/${runId}/writes?limit=${PAGE}&offset=${offset}&search=${search}` + (status && `&status=${status}`);
  return useLive(path + stage, () => get<WritePage>(path));
}

type Props = { runId: string; live: Live<WritePage>; events: RunEvent[]; canSettle: boolean };

export function Writes({ runId, live, events, canSettle }: Props): VNode | null {
  const { search, status, offset } = useFilter();
  const { writes = [], total = 0, counts = {} } = live.value ?? {};
  const errors = useMemo(() => errorsOfCalls(events), [events]);
  const [problem, attempt] = useAttempt(JSON.stringify(counts));
  const [vote, setVote] = useState<{ key: string; words: string }>();
  const top = useRef<HTMLDivElement>(null);
  const turnTo = (first: number): void => setParams({ skip: String(first || '') });
  useEffect(() => {
    if (live.value && offset > 0 && offset >= total) turnTo(lastPage(total, PAGE));
  }, [live.value]);

  const all = Object.values(counts).reduce((sum, each) => sum + each, 0);
  if (all === 0) return null;
  const settle: Settle = ({ key, tool }, outcome) => {
    if (!confirm(`Record that ${tool} ${outcome === 'happened' ? 'happened' : 'did not happen'}? This is final.`))
      return;
    const settled = post<Taken>(url`approvals/${key}/decision`, { outcome }).then((taken) =>
      setVote(taken.verdict === 'recorded' ? { key, words: describeVote(taken) } : undefined),
    );
    attempt(settled.finally(live.refresh));
  };
  const isVoteOpen = writes.some((write) => write.key === vote?.key && write.status === 'unknown');
  return (
    <Section title="Writes" amount={all}>
      {(all >= FILTERED_FROM || search + status !== '') && (
        <div class="tools" ref={top}>
          <SearchField name="write" label="Search writes" pages={['skip']} />
          <select
            aria-label="Writes to show"
            value={status}
            onChange={({ currentTarget }) => setParams({ writes: currentTarget.value, skip: '' })}
          >
            <option value="">All writes</option>
            {WRITE_STATUSES.filter((each) => counts[each] || each === status).map((each) => (
              <option value={each}>{`${(counts[each] ?? 0).toLocaleString('en-US')} ${each}`}</option>
            ))}
          </select>
        </div>
      )}
      <Problem message={problem} />
      <Caution message={isVoteOpen ? vote?.words : undefined} />
      {total === 0 && <p class="quiet">No write matches.</p>}
      <ul class="entries" aria-label="Writes">
        {writes.map((write) => (
          <Write
            key={`${write.path} ${write.key}`}
            write={write}
            runId={runId}
            error={errors.get(write.path)}
            settle={canSettle ? settle : undefined}
          />
        ))}
      </ul>
      <Pages
        label="Pages of writes"
        offset={offset}
        size={PAGE}
        total={total}
        words={['Previous', 'Next']}
        turnTo={(first) => {
          turnTo(first);
          top.current?.scrollIntoView();
        }}
      />
    </Section>
  );
}
