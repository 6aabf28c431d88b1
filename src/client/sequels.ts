import { ToolwrightError } from '../domain/errors.ts';
import type { SequelType } from '../domain/start.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Services } from './link.ts';
import type { RunOptions, Started } from './start.ts';

export type UndoOptions = Pick<RunOptions, 'id' | 'by'>;

export interface ResumeOptions extends UndoOptions {
  /** A corrected program, which runs from the top with the same input. Default: the program goes on where it stopped. */
  code?: string;
  /** Shows a person the writes that are left as one question. Default: as the run that it resumes. */
  plan?: boolean;
}

export async function startSequel(
  _s: Services,
  _type: SequelType,
  _run: RunRecord,
  _o: ResumeOptions,
): Promise<Started> {
  throw new ToolwrightError('unavailable', 'Undoing and resuming are not built yet.');
}
