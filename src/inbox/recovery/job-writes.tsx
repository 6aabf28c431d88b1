/** Lists of a job's writes, of any length, under one search. The search and the pages live in the address. */
import type { VNode } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import type { JobWrite, LeftWrite, UndoLine } from '../../domain/recovery.ts';
import { countIn, setParams, useAddress } from '../address.ts';
import { SearchField } from '../filters.tsx';
import { Badge, lastPage, Pages, RunLink, Text } from '../parts.tsx';
import { searchable, wordsOf } from '../search.ts';
import { Call } from '../write.tsx';

type Listed = JobWrite & Partial<UndoLine & LeftWrite>;

export interface JobList {
  /** Names its page in the address. */
  name: string;
  title: string;
  about?: string;
  /** It needs a second look. */
  isCaution?: boolean;
  writes: Listed[];
}

const PAGE = 25;
const SHOWN_RUNS = 10;

export function JobWrites({ lists }: { lists: JobList[] }): VNode {
  const search = useAddress().params.get('find') ?? '';
  const shown = lists.filter(({ writes }) => writes.length > 0);
  return (
    <>
      {(search !== '' || shown.some(({ writes }) => writes.length > PAGE)) && (
        <SearchField name="find" label="Search these writes" pages={shown.map(({ name }) => name)} />
      )}
      {shown.map((list) => (
        <List key={list.name} {...list} search={search} />
      ))}
    </>
  );
}

const searched = new WeakMap<Listed, string>();

function textOf(write: Listed): string {
  const { tool, args, key, strategy = '', reason = '', reusedBy = [] } = write;
  if (!searched.has(write)) searched.set(write, searchable([tool, args, key, strategy, reason, reusedBy]));
  return searched.get(write)!;
}

function List({ name, title, about, isCaution, writes, search }: JobList & { search: string }): VNode {
  const found = useMemo(() => {
    const words = wordsOf(search);
    return writes.filter((write) => words.every((word) => textOf(write).includes(word)));
  }, [writes, search]);
  const offset = Math.min(countIn(useAddress().params, name), lastPage(found.length, PAGE));
  const top = useRef<HTMLElement>(null);
  const part = found.length < writes.length ? `${found.length.toLocaleString('en-US')} of ` : '';
  return (
    <section ref={top} aria-label={title}>
      <h3>
        {title} <span class="quiet">{part + writes.length.toLocaleString('en-US')}</span>
      </h3>
      {about && <p class={isCaution ? 'caution' : 'quiet'}>{about}</p>}
      <ul class="entries">
        {found.slice(offset, offset + PAGE).map((write) => (
          <Entry key={write.key} write={write} />
        ))}
      </ul>
      <Pages
        label={`Pages of: ${title}`}
        offset={offset}
        size={PAGE}
        total={found.length}
        words={['Previous', 'Next']}
        turnTo={(first) => {
          setParams({ [name]: String(first || '') });
          top.current!.scrollIntoView();
        }}
      />
    </section>
  );
}

function Entry({ write }: { write: Listed }): VNode {
  const { tool, args, status, strategy, reason, reusedBy = [] } = write;
  return (
    <li>
      {status !== 'done' && <Badge>{status}</Badge>} <Call tool={tool} args={args} />
      {strategy !== undefined && <Text as="p" class="remark">{`Made by the strategy ${strategy}.`}</Text>}
      {reason && (
        <Text as="p" class="remark warn">
          {reason}
        </Text>
      )}
      {reusedBy.length > 0 && (
        <p class="remark warn">
          Reused by {reusedBy.slice(0, SHOWN_RUNS).flatMap((id, at) => [at > 0 && ', ', <RunLink id={id} />])}
          {reusedBy.length > SHOWN_RUNS && ` and ${(reusedBy.length - SHOWN_RUNS).toLocaleString('en-US')} more`}.
        </p>
      )}
    </li>
  );
}
