/** Taking a job back, and getting ready to carry one on. */
import { refusal } from '../domain/approval.ts';
import type { Failed, Grant } from '../domain/call.ts';
import type { Failure } from '../domain/errors.ts';
import type { Resumption, Undone } from '../domain/undoing.ts';
import { activities, records } from './activities.ts';
import { ask } from './approval.ts';
import { performCall } from './call.ts';
import { Withdrawn, type Frame } from './frame.ts';
import { awaitOutcome } from './pending.ts';

const ALWAYS = { always: true };

/** Settles what is open, gets a yes to the list, and undoes one write at a time. One that fails does not stop the rest. */
export async function undoJob(frame: Frame): Promise<Undone> {
  const { run } = frame;
  const stopped = await frame.nest('undoing', undoListed).catch((error: unknown): Failure => {
    if (error instanceof Withdrawn)
      return { code: 'cancelled', message: 'The undo was cancelled before it got so far.' };
    throw error;
  });
  return frame.step('report', () => records(run, 'Report what was undone').reportUndo(run.ref, stopped), ALWAYS);
}

/** Gives why it did not get through its list. */
async function undoListed(frame: Frame): Promise<Failure | null> {
  const { run } = frame;
  await frame.nest('settle', settleOpenWrites);
  const { pages, question } = await frame.step('list', () =>
    records(run, 'List what can be undone').listUndos(run.ref),
  );
  let yes: Grant | undefined;
  if (question) {
    const settlement = await ask(frame, question);
    if (settlement.status !== 'approved') return refusal('the undo', settlement, 'nothing was undone');
    yes = { by: settlement.by, note: settlement.note, voters: settlement.voters };
  }

  const at = frame.local('at', () => ({ page: 0, call: 0 }));
  while (at.page < pages.length) {
    const calls = await frame.step('page', () =>
      records(run, 'Load the next undos').loadUndos(run.ref, pages[at.page]!),
    );
    while (at.call < calls.length) {
      const call = calls[at.call]!;
      await frame.nest('call', (inner) => performCall(inner, { ...call, undo: { ...call.undo!, yes } }), call.path);
      frame.forget('call');
      at.call++;
      if (frame.withdrawn) throw new Withdrawn();
    }
    frame.forget('page');
    Object.assign(at, { page: at.page + 1, call: 0 });
  }
  return null;
}

export async function prepareResume(frame: Frame): Promise<Resumption | Failed> {
  const { run } = frame;
  await frame.nest('settle', settleOpenWrites);
  return frame.step('begin', () => activities(run, 'Find where it stopped').beginResume(run.ref));
}

/** Each is waited for, reconciled or asked about once. What then is still open stays so. */
async function settleOpenWrites(frame: Frame): Promise<void> {
  const { run } = frame;
  const cursor = frame.local('cursor', () => ({ after: '' }));
  for (;;) {
    const page = await frame.step('page', () => records(run, 'Look for open writes').openWrites(run.ref, cursor.after));
    if (page.length === 0) return;
    await frame.nest('writes', async (inner) => {
      const attempt = { number: 1, granted: {} };
      await Promise.all(
        page.map(({ call, result }) =>
          inner.nest(call.path, (own) => awaitOutcome(own, call, attempt, result), call.path),
        ),
      );
    });
    cursor.after = page.at(-1)!.result.write.key;
    frame.forget('page');
    frame.forget('writes');
  }
}
