/** A write that was struck or edited can come back as a new line. Whoever changed it must not approve it unawares. */
import type { PlanLine } from '../domain/plan.ts';
import { clip, count } from '../domain/text.ts';
import { digest } from '../store/hash.ts';
import type { StoredLine } from '../store/plans.ts';
import type { DraftLine } from './draft.ts';
import type { Changed } from './earlier.ts';

const MAX_ARGUMENT_CHARS = 200;

export function doubtNewLines(lines: DraftLine[], changed: Changed[]): void {
  const keyOf = ({ tool, raw }: Pick<StoredLine, 'tool' | 'raw'>): string => digest(tool, raw);
  const byCall = new Map(changed.map((each) => [keyOf(each.line), each]));
  const lost = Map.groupBy(
    changed.filter(({ isLost }) => isLost),
    ({ line }) => line.tool,
  );
  for (const line of changed.length === 0 ? [] : lines.filter(({ carried }) => !carried)) {
    // A program that tries a struck or failed write again, or else one whose arguments have moved.
    const again = byCall.get(keyOf(line));
    const { 0: first, length } = lost.get(line.tool) ?? [];
    if (again) line.doubt = `It is the write that an approver ${whatOf(again)}, asked for again.`;
    else if (first) {
      const more = length > 1 ? `, or ${count(length - 1, 'other')} that had been changed` : '';
      line.doubt = `It is new, and may be the write that an approver ${whatOf(first)}${more}.`;
    }
  }
}

function whatOf({ line, shown }: { line: StoredLine; shown: PlanLine }): string {
  return `${line.struck ? 'struck' : 'edited to'} ${clip(JSON.stringify(shown.args), MAX_ARGUMENT_CHARS)}`;
}
