import type { VNode } from 'preact';
import type { RunSummary } from '../domain/run.ts';
import { setParams, useAddress } from './address.ts';
import { url, useGet, type Me } from './api.ts';
import { Badge, Row, Split, Text, When } from './parts.tsx';
import { Run, statusOf } from './run.tsx';

const SHOWN = 100;
const STATUSES = ['running', 'waiting', 'completed', 'failed', 'cancelled'];

export function Runs({ me, id }: { me: Me; id?: string }): VNode {
  const { params } = useAddress();
  const status = STATUSES.find((each) => each === params.get('status')) ?? '';
  const runs = useGet<RunSummary[]>(url`runs?limit=${SHOWN}` + (status && url`&status=${status}`)).value;
  const list = (
    <>
      <div class="bar">
        <select
          aria-label="Status"
          value={status}
          onChange={({ currentTarget }) => setParams({ status: currentTarget.value })}
        >
          <option value="">All runs</option>
          {STATUSES.map((each) => (
            <option value={each}>Only {each}</option>
          ))}
        </select>
      </div>
      {runs?.length === 0 && <p class="empty">No runs.</p>}
      <ul class="rows">
        {runs?.map((run) => (
          <Row key={`${run.runId} ${run.startedAt}`} href={url`#/runs/${run.runId}`} title={run.title}>
            <Badge>{statusOf(run)}</Badge>
            {run.dryRun && <Badge>dry run</Badge>}
            {run.wait && <Badge>waits for a model</Badge>}
            <Text>{run.runId}</Text>
            <When at={run.startedAt} />
          </Row>
        ))}
      </ul>
      {runs?.length === SHOWN && <p class="empty">These are the newest {SHOWN}.</p>}
    </>
  );
  const chosen = !!id && <Run key={id} id={id} me={me} />;
  return <Split title="Runs" things="runs" list={list} chosen={chosen} prompt="Pick a run to see its timeline." />;
}
