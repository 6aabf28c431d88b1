/** What an undo or a resume will do, and what an undo has done, for a terminal. */
import type { JobWrite, ResumePreview, UndoList, UndoPreview } from '../domain/recovery.ts';
import { describeRules } from '../domain/rules.ts';
import { clip, count } from '../domain/text.ts';
import { oneLine, section } from './output.ts';

const MAX_ARGUMENT_CHARS = 160;
const MOST_LISTED = 100;

/** With `seeAll`, a long list is cut short. What needs a second look is never cut. */
export function describeUndo({ undo, left }: UndoList, seeAll?: string): string {
  const shown = undo.filter(
    ({ reusedBy, conflict }, index) => seeAll === undefined || index < MOST_LISTED || (reusedBy ?? conflict),
  );
  const lines = shown.map((each) => lineOf(each, each.reusedBy && `Also relied on by ${each.reusedBy.join(', ')}.`));
  if (shown.length < undo.length) lines.push(`And ${undo.length - shown.length} more; see all: ${seeAll}`);
  const parts = [
    undo.length > 0 && section('To be undone, newest first', lines.join('\n')),
    left.length > 0 && section('Cannot be undone', left.map((each) => lineOf(each, each.reason)).join('\n')),
  ];
  return parts.filter(Boolean).join('\n');
}

export function describeUndoPreview(preview: UndoPreview): string {
  const { rules, open } = preview;
  const asks =
    preview.undo.length === 0
      ? 'There is nothing to undo.'
      : `It asks first${rules ? `, and needs ${describeRules(rules)}` : ''}.`;
  return [describeOpen(open), describeUndo(preview), asks].filter(Boolean).join('\n');
}

export function describeResumePreview({ how, open, done, unusedLines }: ResumePreview): string {
  const parts = [
    how,
    describeOpen(open),
    done.length > 0 && section('Done, and not made again', done.map((each) => lineOf(each)).join('\n')),
    unusedLines > 0 && `Its plan has ${count(unusedLines, 'approved line')} left, to be made with no new question.`,
  ];
  return parts.filter(Boolean).join('\n');
}

function describeOpen(open: JobWrite[]): string | false {
  return open.length > 0 && section('To be settled first', open.map((each) => lineOf(each, each.status)).join('\n'));
}

export function lineOf({ tool, strategy, args, conflict }: JobWrite, remark?: string): string {
  const write = `${tool}${strategy ? ` via ${strategy}` : ''} ${clip(JSON.stringify(args), MAX_ARGUMENT_CHARS)}${conflict ? ' (in conflict)' : ''}`;
  return oneLine(remark ? `${write}: ${remark}` : write);
}
