/** The audit as a file. */
import { csvHeader, csvRow } from './csv.ts';
import type { AuditedWrite, AuditFormat } from './record.ts';

const COLUMNS = [
  'at',
  'runId',
  'scope',
  'startedBy',
  'tool',
  'args',
  'status',
  'approvers',
  'cost',
  'key',
  'path',
  'line',
  'reused',
  'edited',
  'conflict',
  'undoes',
  'context',
] as const satisfies (keyof AuditedWrite)[];

/** What comes before the first write. */
function auditHeader(format: AuditFormat): string {
  return format === 'csv' ? csvHeader(COLUMNS) : '';
}

/** With its line break. In CSV, what is not a string is JSON, so that a name with a comma in it stays one name. */
function auditLine(write: AuditedWrite, format: AuditFormat): string {
  if (format === 'jsonl') return `${JSON.stringify(write)}\n`;
  return csvRow(
    COLUMNS.map((name) => write[name]).map((cell) => (typeof cell === 'string' ? cell : (JSON.stringify(cell) ?? ''))),
  );
}

/** The text of a file of these writes, a line at a time. A CSV cell never becomes a formula. */
export async function* auditText(
  writes: AsyncIterable<AuditedWrite> | Iterable<AuditedWrite>,
  format: AuditFormat,
): AsyncGenerator<string> {
  // The header waits for the first page, so that a filter which is refused leaves no half of a file.
  let header = auditHeader(format);
  for await (const write of writes) {
    yield header + auditLine(write, format);
    header = '';
  }
  if (header) yield header;
}
