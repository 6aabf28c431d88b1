import type { NativeConnection } from '@temporalio/worker';
import { messageOf } from '../domain/errors.ts';

/** `detail` says why they are off, and what turns them on. */
export interface Indexing {
  on: boolean;
  detail: string;
}

const PROBE = 'ToolwrightScope = "probe" AND ToolwrightWaiting = true';
/** SQL visibility takes any value in a query, but keeps each attribute in a field that is named after its type. */
const FIELDS = new Map([
  ['ToolwrightScope', /^(Keyword|Text)/],
  ['ToolwrightWaiting', /^Bool/],
]);
const INVALID_ARGUMENT = 3;
const ANSWER_MS = 5000;

/** Runs set them only where the namespace has them, since an unknown one would wedge a workflow. */
export async function probeSearchAttributes(connection: NativeConnection, namespace: string): Promise<Indexing> {
  let why = `add ToolwrightScope (Keyword) and ToolwrightWaiting (Bool) to the namespace ${namespace}, with "temporal operator search-attribute create" or in its settings on Temporal Cloud. Then restart the workers.`;
  try {
    const on = await connection.withDeadline(Date.now() + ANSWER_MS, () => areThere(connection, namespace));
    if (on) return { on, detail: 'on' };
  } catch (error) {
    if ((error as { code?: number }).code !== INVALID_ARGUMENT)
      why = `Temporal did not answer a query for them (${messageOf(error)}). Restart the workers once it does.`;
  }
  return { on: false, detail: `off: ${why}` };
}

/** By a query, which Temporal refuses for an unknown name. Temporal Cloud denies the service that lists them. */
async function areThere({ workflowService }: NativeConnection, namespace: string): Promise<boolean> {
  await workflowService.listWorkflowExecutions({ namespace, query: PROBE, pageSize: 1 });
  const { config } = await workflowService.describeNamespace({ namespace });
  const aliases = Object.entries(config?.customSearchAttributeAliases ?? {});
  return aliases.every(([field, name]) => FIELDS.get(name)?.test(field) ?? true);
}
