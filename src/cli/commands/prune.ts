import { formatDuration, parseDuration } from '../../domain/duration.ts';
import { count } from '../../domain/text.ts';
import type { Session } from '../session.ts';

interface PruneFlags {
  olderThan: string;
  dryRun?: boolean;
  export?: string;
  force?: boolean;
}

export async function prune(session: Session, flags: PruneFlags): Promise<void> {
  const { olderThan, dryRun = false, export: file, force } = flags;
  const age = formatDuration(parseDuration(olderThan));
  const pruned = await (await session.client()).prune({ olderThan, dryRun, export: file, force });
  const { runs, writes, cacheEntries, blobs, bytes, keptRuns } = pruned;
  const lines = [
    `${dryRun ? 'Would remove' : 'Removed'} ${count(runs, 'run')} that finished over ${age} ago, ` +
      `${count(cacheEntries, 'cached result')} and ${count(blobs, 'blob')} (${count(bytes, 'byte')}).`,
  ];
  if (runs > 0) {
    const record = `${count(writes, 'write')} in the audit, and their code, conversations and usage`;
    lines.push(`Their record ${dryRun ? 'would go' : 'went'} with them: ${record}.`);
  }
  if (file !== undefined)
    lines.push(runs > 0 ? `The writes are saved in ${file}.` : `So nothing was saved in ${file}.`);
  else if (dryRun && writes > 0)
    lines.push(
      `Save those writes first with: ${session.command('prune', { 'older-than': olderThan, export: 'audit.csv' })}`,
    );
  if (keptRuns > 0)
    lines.push(
      `Kept ${count(keptRuns, 'old run')} whose lineage has a newer run, an open write or an undelivered event.`,
    );
  session.answer({ dryRun, ...pruned }, lines.join('\n'));
}
