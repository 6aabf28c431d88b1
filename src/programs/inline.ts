import type { Outcome } from '../domain/call.ts';
import type { Degradation } from '../domain/confidence.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { aloneIfLost, begin, outcomeOf, type Beginning } from './begin.ts';
import { LiveProgram } from './live.ts';

/** Runs a program that only reads, with no journal. Gives up, with `undefined`, as soon as it needs a workflow. */
export function runInline(
  run: ActiveRun,
  beginning: Beginning,
  signal: AbortSignal,
): Promise<{ outcome: Outcome<Wire>; degradations: Degradation[] } | undefined> {
  return aloneIfLost(async (alone) => {
    const program = await begin(run, beginning, alone);
    if (!(program instanceof LiveProgram)) return { outcome: outcomeOf(program), degradations: [] };
    try {
      await program.drive({ room: 0, signal, mode: 'inline' });
      const { end } = program.instance;
      return end && { outcome: outcomeOf(end), degradations: program.degradations };
    } finally {
      program.dispose();
    }
  });
}
