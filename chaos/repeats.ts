/** Which writes and undos the service made twice, and which of those no check in a worker could have stopped. */
import type { Frozen } from './fleet.ts';
import { isUndo, originalOf } from './names.ts';
import { TIMEOUT_MS } from './scenario.ts';
import type { Received } from './service.ts';

interface Evidence {
  received: Received[];
  freezes: Frozen[];
}

/** A write that is made after its undo begins a new life, in which it and its undo may each be made once more. */
export function repeats({ received }: Pick<Evidence, 'received'>): [op: string, Received[]][] {
  const lives = new Map<string, number>();
  const undone = new Set<string>();
  const made = received.filter((request) => request.made);
  const groups = Map.groupBy(made, ({ op }) => {
    const original = originalOf(op);
    if (isUndo(op)) undone.add(original);
    else if (undone.delete(op)) lives.set(op, (lives.get(op) ?? 0) + 1);
    return `${op} ${lives.get(original) ?? 0}`;
  });
  return [...groups.values()].filter((all) => all.length > 1).map((all) => [all[0]!.op, all]);
}

/** Its worker froze in the act of sending it, and woke after its deadline. */
export function wasLate({ pid, beganAt, sentAt, at }: Received, freezes: Frozen[]): boolean {
  return freezes
    .filter((frozen) => frozen.pid === pid && ['sending', 'any'].includes(frozen.point))
    .some(({ to }) => sentAt < to && to <= at && beganAt + TIMEOUT_MS <= to);
}

/** The ops that were made again only by late requests. */
export function excusedRepeats(evidence: Evidence): string[] {
  return repeats(evidence)
    .filter(([, all]) => all.filter((request) => !wasLate(request, evidence.freezes)).length <= 1)
    .map(([op]) => op);
}
