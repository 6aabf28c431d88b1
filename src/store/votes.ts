import type { Answered, DatedAnswer } from '../domain/approval.ts';
import { personOf, type Voter } from '../domain/rules.ts';
import { Approvals } from './approvals.ts';
import { Queries, underLocks, upsert } from './tables.ts';

export interface StoredVote extends DatedAnswer {
  voter: Voter;
}

/** What is voted on: one asking of a question, or a write that no run waits on. */
export interface Ballot {
  subject: string;
  execution: string;
  /** The question that the deciding vote answers. */
  question?: string;
}

/** The vouched votes under rules. Each person has one on each subject: their latest. */
export class Votes extends Queries {
  /**
   * Adds a vote, and stores what `count` makes of them all as the question's answer, in one transaction.
   * `closed` when the question has an answer already, or it is too late.
   */
  cast(
    { subject, execution, question }: Ballot,
    vote: StoredVote,
    count: (votes: StoredVote[]) => Answered | undefined,
  ): Promise<Answered | 'recorded' | 'closed'> {
    return underLocks(this.db, [execution], async (transaction) => {
      const [approvals, votes] = [new Approvals(transaction), new Votes(transaction)];
      const asked = question === undefined ? undefined : await approvals.get(question);
      if (asked && (asked.answer || asked.settlement || asked.expiresAt <= vote.at)) return 'closed';
      const isOwn = ({ voter }: StoredVote): boolean => personOf(voter.by) === personOf(vote.voter.by);
      const settlement = count([...(await votes.on(subject)).filter((each) => !isOwn(each)), vote]);
      if (!settlement) await votes.add({ subject, execution }, vote);
      else if (asked) await approvals.answer(asked.id, { settlement, at: vote.at });
      return settlement ?? 'recorded';
    });
  }

  async add({ subject, execution }: Ballot, vote: StoredVote): Promise<void> {
    const person = JSON.stringify(personOf(vote.voter.by));
    const row = { subject, person, execution, at: vote.at, body: JSON.stringify(vote) };
    await upsert(this.db, 'votes', ['subject', 'person'], row);
  }

  /** Oldest first. The deciding vote is not among them, because a worker may yet reject its changes. */
  async on(subject: string): Promise<StoredVote[]> {
    const rows = await this.db
      .selectFrom('votes')
      .select('body')
      .where('subject', '=', subject)
      .orderBy('at')
      .execute();
    return rows.map(({ body }) => JSON.parse(body) as StoredVote);
  }
}

/** A question that a reset has brought back starts with no votes. */
export function ballotOf({
  id,
  execution,
  requestedAt,
}: {
  id: string;
  execution: string;
  requestedAt: number;
}): Ballot {
  return { subject: `${id}:${requestedAt}`, execution, question: id };
}
