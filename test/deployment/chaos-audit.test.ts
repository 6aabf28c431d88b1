import { expect, test } from '@jest/globals';
import { audit } from '../../chaos/audit.ts';
import { planOf } from '../../chaos/plan.ts';

const args = { op: 'ship-0', amount: 1000 };
const request = { op: 'ship-0', runId: 'r', pid: 1, at: 2, made: true };
const line = { tool: 'ship', args, status: 'done', approvedBy: 'chaos' };
const yes = { op: 'ship-0', runId: 'r', at: 1, said: 'yes' };
const ended = (fields) =>
  new Map([['r', { status: 'completed', result: [{ ...args, ok: true }], writes: [line], ...fields }]]);

const SOUND = {
  runs: [{ id: 'r', kind: 'program', stages: [[{ tool: 'ship', args }]] }],
  writes: new Map([['ship-0', { ...args, tool: 'ship', denied: false }]]),
  results: ended({}),
  received: [request],
  answers: [yes],
  disowned: new Set(),
};

test.each([
  ['nothing in a sound run', {}, []],
  ['a write made twice', { received: [request, request] }, ['repeatedWrites', 'wrongReports']],
  ['a write sent before its yes', { answers: [{ ...yes, at: 3 }] }, ['unapprovedWrites']],
  ['a write sent after a no', { answers: [{ ...yes, said: 'no' }] }, ['unapprovedWrites']],
  ['a run that never finished', { results: new Map() }, ['lostRuns']],
  ['a run that gave up', { results: ended({ status: 'failed', error: { code: 'unavailable' } }) }, ['lostRuns']],
  ['a write that is not reported', { results: ended({ writes: [] }) }, ['wrongReports']],
  ['a reported write that was never made', { received: [] }, ['wrongReports']],
  ['a program told that its write failed', { results: ended({ result: [{ ...args, ok: false }] }) }, ['wrongReports']],
  ['a run that did nothing', { received: [], results: ended({ result: [], writes: [] }) }, ['wrongReports']],
])("chaos's audit finds %s", (_name, change, expected) => {
  const findings = audit({ ...SOUND, ...change });
  expect(Object.keys(findings).filter((name) => findings[name].length > 0)).toEqual(expected);
});

test("chaos's plan is decided by its seed", () => {
  const size = { runs: 20, kills: 5, temporalRestarts: 1, postgresRestarts: 1 };
  expect(planOf(1, size)).toEqual(planOf(1, size));
  expect(planOf(1, size)).not.toEqual(planOf(2, size));
});
