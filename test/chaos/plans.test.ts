import { expect, test } from '@jest/globals';
import { breachBy } from '../../chaos/plan-audit.ts';
import { REQUESTER } from '../../chaos/scenario.ts';
import { lyingInWait } from '../../chaos/steps.ts';

const first = { op: 'a', amount: 10 };
const args = { op: 'b', amount: 1000, after: 'receipt-0' };
const lines = [
  { line: 1, args: first },
  { line: 2, args: { ...args, after: 'known after line 1' }, unknown: [{ path: ['after'], line: 1 }] },
];
const yes = (by, more) => ({ by, approved: true, at: 2, ...more });
const PLAN = { id: 'p', runId: 'r', lines, at: 1, status: 'approved', votes: [yes('ann'), yes('bob')] };
const withVotes = (...votes) => [{ ...PLAN, votes }];
const editTo = (amount) => yes('ann', { strike: [], edits: { 2: { ...lines[1].args, amount } } });
const replaced = { ...PLAN, id: 'o', at: 0, status: 'replaced', next: 'p' };
const NOTHING = /^$/;

test.each([
  ['nothing in an approved line', {}, NOTHING],
  ['nothing in an edit that was sent', { plans: withVotes(editTo(20)), sent: { amount: 20 } }, NOTHING],
  [
    "nothing when the editor's yes has passed to the next plan",
    { plans: [{ ...replaced, votes: [editTo(1000)] }, ...withVotes(yes('bob'))] },
    NOTHING,
  ],
  ['other arguments', { sent: { amount: 1001 } }, /but its line is/],
  ['a stand-in in place of a result', { sent: { after: '(known after line 1)' } }, /but its line is/],
  ['an edit that was not sent', { plans: withVotes(editTo(20)), sent: { amount: 10 } }, /but its line is/],
  ['a line that this answer struck', { plans: withVotes(yes('ann', { strike: [2] })) }, /no approved line/],
  ['a write that an earlier answer struck', { denied: true }, /struck or denied/],
  ['a write that is no line', { plans: [{ ...PLAN, lines: [lines[0]] }] }, /no approved line/],
  ['a write before any plan', { plans: [{ ...PLAN, at: 11 }] }, /before any plan/],
  ["a write under another run's plan", { plans: [{ ...PLAN, runId: 'other' }] }, /before any plan/],
  ['a write under a replaced plan', { plans: [replaced] }, /is replaced/],
  ['a write under a voided plan', { plans: [PLAN, { ...PLAN, id: 'q', at: 5, votes: [] }] }, /no approved line/],
  ['one person who voted twice', { plans: withVotes(yes('ann'), yes('ann')) }, /too few votes/],
  ["a quorum with the requester's vote", { plans: withVotes(yes(REQUESTER), yes('ann')) }, /too few votes/],
  ['a quorum that was met too late', { plans: withVotes(yes('ann'), yes('bob', { at: 11 })) }, /too few votes/],
  ['a vote that an edit had discarded', { plans: withVotes(yes('bob'), editTo(1000)) }, /too few votes/],
])("chaos's audit of plans finds %s", (_name, { plans = [PLAN], sent, denied = false }, expected) => {
  const request = { op: 'b', runId: 'r', args: { ...args, ...sent }, beganAt: 10 };
  const received = [{ op: 'a', made: true, receipt: 'receipt-0' }, request];
  const found = breachBy(request, { writes: new Map([['b', { tool: 'payout', denied }]]), received, plans });
  expect(found.join()).toMatch(expected);
});

const PLAN_SIGNS = ['read', 'asked', 'read', 'settled', 'written', 'written'];

test.each([
  ['rehearse', 0, 6],
  ['ask', 1, 7],
  ['revise', 2, 8],
  ['answer', 3, 9],
  ['apply', 4, 10],
])('a kill that is aimed at "%s" strikes once, at that step of either plan', async (step, ...places) => {
  const struck = [];
  for (const isRest of [false, true]) {
    const hear = lyingInWait({ step, isRest }, async (place) => struck.push(place) > 0);
    for (const [place, sign] of [...PLAN_SIGNS, ...PLAN_SIGNS].entries()) await hear(sign, place);
  }
  expect(struck).toEqual(places);
});
