/** Counting a vote under a question's rules. */
import { hasChanges, type Answered, type PendingApproval, type Verdict } from '../domain/approval.ts';
import { isMet, mayVote, needsOf, type Rule, type Voter } from '../domain/rules.ts';
import type { StoredQuestion } from '../store/approvals.ts';
import { digest } from '../store/hash.ts';
import type { Store } from '../store/store.ts';
import { ballotOf, type Ballot, type StoredVote } from '../store/votes.ts';

export interface Poll extends Ballot, Pick<StoredQuestion, 'kind' | 'tool'> {
  rules: Rule[];
}

/** Gives the settlement when this vote decides, and `closed` when another has, or it is too late. */
export async function vote(
  store: Store,
  poll: Poll,
  settlement: Answered,
): Promise<Answered | Extract<Verdict, 'recorded' | 'not_eligible'> | 'closed'> {
  const { rules, execution, subject, kind, tool } = poll;
  const run = (await store.runs.byExecution(execution))!;
  const { names: requesters } = await store.lineages.starters(run.root);
  const voter = settlement.voters?.[0];
  if (!voter || !mayVote(rules, voter, requesters)) return 'not_eligible';

  let voters: Voter[] = [];
  const counted = await store.votes.cast(poll, { settlement, voter, at: Date.now() }, (votes) => {
    // One no denies. Changes discard the other votes, and a worker judges what is left.
    if (settlement.status === 'denied' || hasChanges(settlement)) return settlement;
    voters = agreeingWithLast(votes);
    return isMet(rules, voters, requesters) ? { ...settlement, voters } : undefined;
  });
  if (counted !== 'recorded') return counted;

  const { status, note } = settlement;
  const needs = needsOf(rules, voters, requesters);
  const facts = { approvalId: poll.question ?? subject, kind, tool, status, by: voter.by, note, needs };
  const key = `voted:${digest(subject, status, needs)}`;
  await store.events.add(execution, key, { type: 'approval.voted', ...facts }, run.notifies);
  return counted;
}

/** Who has voted on a question that has rules, and who still must. */
export async function standingOf(
  store: Store,
  question: StoredQuestion,
): Promise<Pick<PendingApproval, 'rules' | 'votes' | 'needs' | 'requesters'>> {
  const { rules, root, answer } = question;
  if (!rules) return {};
  const { names: requesters } = await store.lineages.starters(root);
  const all = await store.votes.on(ballotOf(question).subject);
  const votes = all.map(({ voter: { by }, at, settlement }) => {
    const { status, note } = settlement;
    return {
      by,
      at: new Date(at).toISOString(),
      status,
      note,
      ...('result' in settlement && { result: settlement.result }),
    };
  });
  const isYes = answer && answer.settlement.status !== 'denied';
  const voters = isYes ? (answer.settlement.voters ?? []) : agreeingWithLast(all);
  return { rules, votes, needs: needsOf(rules, voters, requesters), requesters };
}

/** People who say different things of one write's outcome do not make a quorum together. */
function agreeingWithLast(votes: StoredVote[]): Voter[] {
  const wordOf = ({ settlement }: StoredVote): string => digest(settlement.status, Reflect.get(settlement, 'result'));
  return votes.filter((each) => wordOf(each) === wordOf(votes.at(-1)!)).map(({ voter }) => voter);
}
