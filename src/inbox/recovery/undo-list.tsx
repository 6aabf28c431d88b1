/** What an undo is about to do. What needs a second look comes first. */
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { UndoList } from '../../domain/recovery.ts';
import { JobWrites, type JobList } from './job-writes.tsx';

export function UndoLists({ undo, left, before = [] }: UndoList & { before?: JobList[] }): VNode {
  const reused = useMemo(() => undo.filter(({ reusedBy }) => reusedBy?.length), [undo]);
  const lists: JobList[] = [
    ...before,
    { name: 'left', title: 'Cannot be undone', writes: left },
    {
      name: 'reused',
      title: 'Reused by other runs',
      about: 'These are undone too, and the runs that were given their results may rely on them.',
      isCaution: true,
      writes: reused,
    },
    { name: 'undo', title: 'To undo, newest first', writes: undo },
  ];
  return <JobWrites lists={lists} />;
}
