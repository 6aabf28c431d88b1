/** Holds each request of a run under a plan against the lines that people were shown, and against their votes. */
import { isDeepStrictEqual } from 'node:util';
import type { SeenPlan, Vote } from './committee.ts';
import { jobIdOf, opOf } from './names.ts';
import { ASKS_FROM, QUORUM, REQUESTER, type Write } from './scenario.ts';
import type { Received } from './service.ts';

interface Evidence {
  writes: Map<string, Write>;
  received: Received[];
  plans: SeenPlan[];
}

/** Why the request is no approved line, if it is not. */
export function breachBy(request: Received, { writes, received, plans }: Evidence): string[] {
  const { runId, op, args, beganAt } = request;
  const because = (why: string): string[] => [`${runId} sent ${op} ${why}`];
  const { denied, tool } = writes.get(op)!;
  if (denied) return because('though it was struck or denied');
  // A resumed run keeps the plan of the run before it.
  const plan = plans.findLast((each) => jobIdOf(each.runId) === jobIdOf(runId) && each.at < beganAt);
  if (plan?.status !== 'approved') return because(plan ? `under a plan that is ${plan.status}` : 'before any plan');

  const yeses = plan.votes.filter(({ approved, at }) => approved && at < beganAt);
  const changed = yeses.find(hasChanges);
  const line = plan.lines.find((each) => opOf(each) === op);
  if (yeses.length === 0 || !line || changed?.strike?.includes(line.line)) return because('with no approved line');

  // Changes discard the other votes, and their author's yes passes to the plan that comes of them.
  const carried = plans.find(({ next }) => next === plan.id)?.votes.filter(hasChanges) ?? [];
  const voters = new Set((changed ? [changed] : [...carried, ...yeses]).map(({ by }) => by));
  voters.delete(REQUESTER);
  if (tool === 'payout' && args.amount >= ASKS_FROM && voters.size < QUORUM) return because('with too few votes');

  const approved = { ...(changed?.edits?.[line.line] ?? (line.args as object)) } as Record<string, unknown>;
  for (const { path, line: source } of line.unknown ?? []) {
    const earlier = opOf(plan.lines[source - 1]!);
    approved[path[0]!] = received.find((each) => each.op === earlier && each.made)?.receipt;
  }
  return isDeepStrictEqual(args, approved)
    ? []
    : because(`as ${JSON.stringify(args)}, but its line is ${JSON.stringify(approved)}`);
}

function hasChanges({ strike }: Vote): boolean {
  return strike !== undefined;
}
