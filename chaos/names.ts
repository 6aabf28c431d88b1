/** How the service's record names an undo, and how a run's id names its job. */

const UNDO = 'undo-';

/** To the service, an undo is a write with an op of its own. */
export function undoOf(op: string): string {
  return UNDO + op;
}

export function isUndo(op: string): boolean {
  return op.startsWith(UNDO);
}

/** The write that an op is, or takes back. */
export function originalOf(op: string): string {
  return isUndo(op) ? op.slice(UNDO.length) : op;
}

/** Of a call, a question or a reported write. An undo has the arguments of its write. */
export function opOf({ tool, args }: { tool?: string; args: unknown }): string {
  const { op } = args as { op: string };
  return tool?.startsWith('undo:') ? undoOf(op) : op;
}

/** `code` is a resume with a corrected program. */
export type Sequel = 'resume' | 'code' | 'undo';

export function sequelId(job: string, sequel: Sequel, turn: number, rival: number): string {
  return `${job}.${sequel}.${turn}.${rival}`;
}

/** The id of its job's first run. */
export function jobIdOf(runId: string): string {
  return runId.split('.')[0]!;
}

export function sequelOf(runId: string): Sequel | undefined {
  return runId.split('.')[1] as Sequel | undefined;
}
