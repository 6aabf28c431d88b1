/** The writes of all runs. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatCost } from '../../domain/plan.ts';
import type { AuditedWrite, AuditPage } from '../../domain/record.ts';
import { WRITE_STATUSES } from '../../domain/write-report.ts';
import { linkToLine, useAddress } from '../address.ts';
import { download, useAttempt, useGet, type Me } from '../api.ts';
import { listOfNames } from '../decision.ts';
import {
  anyOf,
  ChoiceField,
  ClearFilters,
  OlderPages,
  PeriodFields,
  queryOf,
  ScopeField,
  TextField,
} from '../filters.tsx';
import { Badge, Problem, RunLink, Text } from '../parts.tsx';
import { Call, WriteStatus } from '../write.tsx';
import { Table, type Column } from './table.tsx';

const FILTERS = ['tool', 'status', 'startedBy', 'approver', 'scope', 'runId'];

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });

const COLUMNS: Column<AuditedWrite>[] = [
  { heading: 'When', cell: ({ at }) => <time dateTime={at}>{WHEN.format(new Date(at))}</time> },
  { heading: 'Write', kind: 'long', cell: ({ tool, args }) => <Call tool={tool} args={args} /> },
  { heading: 'Status', cell: (write) => [<WriteStatus write={write} />, write.edited && <Badge>edited</Badge>] },
  { heading: 'Cost', kind: 'number', cell: ({ cost }) => cost !== undefined && formatCost(cost, 2) },
  { heading: 'Started by', cell: ({ startedBy }) => startedBy && <Text>{startedBy}</Text> },
  {
    heading: 'Approved by',
    cell: ({ approvedBy, approvers }) => approvedBy && <Text>{listOfNames(approvers ?? [approvedBy])}</Text>,
  },
  {
    heading: 'Run',
    kind: 'long',
    cell: ({ runId, scope, path, line }) => (
      <>
        <RunLink id={runId} />
        {line !== undefined && [', ', <a href={linkToLine(runId, path, line)}>line&nbsp;{line}</a>]}
        {scope !== 'default' && <Text as="p" class="remark">{`in scope ${scope}`}</Text>}
      </>
    ),
  },
];

export function Audit({ me }: { me: Me }): VNode {
  const { params } = useAddress();
  const query = queryOf(params, FILTERS);
  const { value: page, error } = useGet<AuditPage>(`audit?${queryOf(params, [...FILTERS, 'after'])}`);
  const [problem, attempt] = useAttempt(query);
  const [isSaving, setSaving] = useState(false);
  const save = (): void => {
    if (isSaving) return;
    setSaving(true);
    attempt(download(`audit.csv?${query}`, 'audit.csv').finally(() => setSaving(false)));
  };
  return (
    <>
      <div class="filters">
        <TextField name="tool" label="Tool" />
        <ChoiceField name="status" label="Status" choices={anyOf(WRITE_STATUSES)} />
        <TextField name="startedBy" label="Started by" />
        <TextField name="approver" label="Approved by" />
        <TextField name="runId" label="Run" />
        <ScopeField me={me} />
        <PeriodFields />
      </div>
      <div class="actions">
        <ClearFilters names={FILTERS} />
        <button aria-disabled={isSaving} onClick={save}>
          {isSaving ? 'Downloading…' : 'Download CSV'}
        </button>
      </div>
      <Problem message={problem ?? error} />
      {page?.writes.length === 0 && <p class="empty">{query ? 'No write matches.' : 'No run has made a write.'}</p>}
      {page && page.writes.length > 0 && (
        <Table
          label="Writes"
          columns={COLUMNS}
          rows={page.writes}
          keyOf={({ runId, path, key }) => `${key} ${path} ${runId}`}
        />
      )}
      <OlderPages label="Pages of writes" next={page?.next} />
    </>
  );
}
