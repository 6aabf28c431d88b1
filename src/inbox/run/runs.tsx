import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ListedRun } from '../../domain/record.ts';
import { RUN_STATUSES, type RunKind } from '../../domain/run.ts';
import { useAddress } from '../address.ts';
import { url, useGet, type Me } from '../api.ts';
import {
  ChoiceField,
  ClearFilters,
  OlderPages,
  PeriodFields,
  queryOf,
  ScopeField,
  SearchField,
  TextField,
  type Choices,
} from '../filters.tsx';
import { Badge, Problem, Row, Split, Text, When } from '../parts.tsx';
import { statusOf } from './follow.ts';
import { Run } from './run.tsx';

const PAGE = 50;
const FILTERS = ['search', 'status', 'kind', 'startedBy', 'scope'];
const FOLDED = ['kind', 'startedBy', 'scope', 'since', 'to'];

const STATUS_CHOICES: Choices = [
  ['', 'All runs'],
  ...RUN_STATUSES.map((each): Choices[number] => [each, `Only ${each}`]),
];
const KINDS: Record<RunKind, string> = {
  agent: 'Agent',
  program: 'Program',
  call: 'Single call',
  createTool: 'Making a tool',
  undo: 'Undo',
};

export function Runs({ me, id, view }: { me: Me; id?: string; view?: string }): VNode {
  const { params } = useAddress();
  // One more than is shown tells whether there is another page.
  const query = queryOf(params, [...FILTERS, 'after'], { limit: String(PAGE + 1) });
  const { value: runs, error, refresh } = useGet<ListedRun[]>(`runs?${query}`);
  const folded = FOLDED.filter((name) => params.has(name)).length;
  const [isUnfolded, setUnfolded] = useState(folded > 0);
  const isNarrowed = queryOf(params, FILTERS) !== '';
  const list = (
    <>
      <div class="bar filters">
        <SearchField name="search" label="Search runs" />
        <ChoiceField name="status" label="Status" choices={STATUS_CHOICES} isBare />
        <button aria-expanded={isUnfolded} onClick={() => setUnfolded(!isUnfolded)}>
          More filters{folded > 0 && <span class="count">{folded}</span>}
        </button>
        {isUnfolded && (
          <>
            <ChoiceField name="kind" label="Kind" choices={[['', 'Any'], ...Object.entries(KINDS)]} />
            <TextField name="startedBy" label="Started by" />
            <PeriodFields />
            <ScopeField me={me} />
            <ClearFilters names={FILTERS} />
          </>
        )}
      </div>
      <Problem message={error} />
      {runs?.length === 0 && <p class="empty">{isNarrowed ? 'No run matches.' : 'No runs.'}</p>}
      <ul class="rows" key={params.get('after')}>
        {runs?.slice(0, PAGE).map((run) => (
          <Row
            key={`${run.runId} ${run.startedAt}`}
            href={url`#/runs/${run.runId}`}
            title={run.title}
            gist={run.status === 'failed' ? run.error?.message : undefined}
          >
            <Badge>{statusOf(run)}</Badge>
            {run.dryRun && <Badge>dry run</Badge>}
            {run.resumes !== undefined && <Badge>resume</Badge>}
            {run.wait && <Badge>waits for a model</Badge>}
            <Text>{run.runId}</Text>
            <When at={run.startedAt} />
          </Row>
        ))}
      </ul>
      <OlderPages label="Pages of runs" next={runs?.[PAGE] && runs[PAGE - 1]!.cursor} />
    </>
  );
  const chosen = !!id && <Run key={id} id={id} view={view} me={me} onChange={refresh} />;
  return <Split title="Runs" things="runs" list={list} chosen={chosen} prompt="Pick a run to see what it did." />;
}
