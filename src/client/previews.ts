import { ToolwrightError } from '../domain/errors.ts';
import type { ResumePreview, UndoPreview } from '../domain/recovery.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Services } from './link.ts';

export async function previewUndo(_s: Services, _run: RunRecord): Promise<UndoPreview> {
  throw new ToolwrightError('unavailable', 'Undoing is not built yet.');
}

export async function previewResume(_s: Services, _run: RunRecord): Promise<ResumePreview> {
  throw new ToolwrightError('unavailable', 'Resuming is not built yet.');
}
