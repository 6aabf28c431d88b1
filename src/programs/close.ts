/** What a program leaves behind when it ends before its writes do, or half-way through them. */
import { strandProgram } from '../calls/ledger.ts';
import type { Degradation } from '../domain/confidence.ts';
import type { Closed } from '../domain/program.ts';
import { count } from '../domain/text.ts';
import type { ActiveRun } from '../runs/active-run.ts';

export async function closeProgram({ store, execution }: ActiveRun, closed: Closed): Promise<Degradation[]> {
  const late: string[] = [];
  // One that ended half-way has its reason already.
  for (const id of closed.halfWay ? [] : closed.unanswered) {
    const writes = await store.ledger.reported(execution, `${closed.path}/${id}`);
    late.push(...writes.filter(({ status }) => status === 'done').map(({ tool }) => tool));
  }
  if (closed.halfWay || late.length > 0) await strandProgram(store.ledger, execution, closed.path);
  return [...Map.groupBy(late, (tool) => tool)].map(([tool, all]) => ({
    confidence: 'low',
    reason:
      `${all.length === 1 ? `A write of ${tool}` : `${count(all.length, 'write')} of ${tool}`} finished after the program ` +
      `had stopped waiting. ${all.length === 1 ? 'It was' : 'They were'} made, though the result may say otherwise.`,
  }));
}
