/** Where a question with rules stands, and what one more answer would do to it. */
import type { Answer, PendingApproval } from '../domain/approval.ts';
import { describeRules, isEligible, mayVote, personOf, unmet, whyNotEligible, type Voter } from '../domain/rules.ts';
import { HOW_TO_VOUCH } from './token.ts';

export type Standing = Pick<PendingApproval, 'rules' | 'votes' | 'needs' | 'requesters'>;

/** "1 more person with the role finance". Empty when it has no rule. */
export function describeNeeds({ rules = [], needs }: Standing): string {
  return describeRules(needs ? unmet(needs) : rules);
}

export function describeVotes({ votes, needs = [] }: Standing): string {
  if (!votes) return [...new Set(needs.flatMap(({ voters }) => voters))].join(', ');
  const words = votes.map(({ status, result }) => {
    return status === 'approved' ? '' : `: ${status}${result === undefined ? '' : ` with ${JSON.stringify(result)}`}`;
  });
  const said = votes.map(({ by, note }, at) => `${by}${words[at]}${note ? ` (${note})` : ''}`).join(', ');
  return new Set(words).size > 1 ? `${said}; only those that agree, in the result too, count together` : said;
}

/** Why an answer of this voter was `not_eligible`, or would be, and what to do about that. */
export function whyNot(question: Standing, voter: Voter | undefined): string {
  const { rules = [], requesters = [] } = question;
  if (voter && rules.length > 0 && isHeard(question, voter)) {
    return `${voter.by} may vote on this plan, but may edit only a line whose own rule lets them vote. Leave that edit out.`;
  }
  return `${whyNotEligible(rules, voter, requesters)} ${voter ? "Answer with such a person's token." : HOW_TO_VOUCH}`;
}

export function isHeard({ rules = [], requesters = [] }: Standing, voter: Voter | undefined): boolean {
  return mayVote(rules, voter, requesters);
}

export function hasVoted({ votes = [] }: Standing, voter: Voter | undefined): boolean {
  return voter !== undefined && votes.some(({ by }) => personOf(by) === personOf(voter.by));
}

/** Whether the run has to act on this answer. A vote that leaves others to come is only stored. */
export function movesRun(question: Standing, voter: Voter | undefined, answer: Answer, isChanged: boolean): boolean {
  const { needs = [], requesters = [] } = question;
  if (!isHeard(question, voter)) return false;
  if (voter === undefined || isChanged || ('approved' in answer && !answer.approved)) return true;
  const isNew = !hasVoted(question, voter);
  return needs.every((need) => need.missing <= (isNew && isEligible(need, voter, requesters) ? 1 : 0));
}
