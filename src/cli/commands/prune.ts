import { formatDuration, parseDuration } from '../../domain/duration.ts';
import { count } from '../../domain/text.ts';
import type { Session } from '../session.ts';

export async function prune(session: Session, flags: { olderThan: string; dryRun?: boolean }): Promise<void> {
  const { olderThan, dryRun = false } = flags;
  const age = formatDuration(parseDuration(olderThan));
  const pruned = await (await session.client()).prune({ olderThan, dryRun });
  const { runs, cacheEntries, blobs, bytes, keptRuns } = pruned;
  const lines = [
    `${dryRun ? 'Would remove' : 'Removed'} ${count(runs, 'run')} that finished over ${age} ago, ` +
      `${count(cacheEntries, 'cached result')} and ${count(blobs, 'blob')} (${count(bytes, 'byte')}).`,
  ];
  if (keptRuns > 0) lines.push(`Kept ${count(keptRuns, 'old run')} with an unknown write or an undelivered event.`);
  session.answer({ dryRun, ...pruned }, lines.join('\n'));
}
