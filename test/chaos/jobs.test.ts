import { expect, test } from '@jest/globals';
import { audit, type Evidence } from '../../chaos/audit.ts';
import { ROOT } from '../../chaos/copy.ts';
import { missedCases } from '../../chaos/job-figures.ts';
import { ambushing, JOB_STEPS } from '../../chaos/job-steps.ts';
import { PLANTS, withPlant, type PlantName } from '../../chaos/planted.ts';
import { rateBreaches } from '../../chaos/rate-audit.ts';
import { FULL, scenarioOf, SHORT } from '../../chaos/seed.ts';
import type { Received } from '../../chaos/service.ts';

const [FIRST, WINNER, LOSER, UNDO] = ['j', 'j.resume.1.1', 'j.resume.1.2', 'j.undo.2.1'] as const;
const argsOf = (op: string) => ({ op, amount: 10 });
const line = (op: string, status: string, more = {}) => ({ tool: 'hold', args: argsOf(op), key: op, status, ...more });
const undoLine = (op: string, status = 'done') => line(op, status, { tool: 'undo:hold', key: `undo-${op}` });

function request(op: string, runId: string, at: number) {
  const original = op.replace('undo-', '');
  const undoes = op === original ? undefined : { key: original, receipt: `r-${original}` };
  const sent = { op, args: argsOf(op), runId, beganAt: at - 1, at, path: '/write', writeKey: op, undoes };
  return { ...sent, made: true, receipt: `r-${op}` };
}

/** A job writes `a` and fails. One of two resumes writes `b`, which is pending. Then both writes are undone. */
function sound() {
  const [a, b, undoB, undoA] = [
    request('a', FIRST, 10),
    request('b', WINNER, 20),
    request('undo-b', UNDO, 30),
    request('undo-a', UNDO, 40),
  ];
  const result = (runId: string, code: string | undefined, writes: ReturnType<typeof line>[]) => {
    return { runId, status: code ? 'failed' : 'completed', error: code && { code }, writes };
  };
  return {
    a,
    b,
    undoA,
    undoB,
    received: [a, b, undoB, undoA],
    job: { resume: 'resume', undo: 'whole' } as object,
    first: result(FIRST, 'tool_failed', [line('a', 'undone'), line('b', 'failed', { key: 'b0' })]),
    winner: { ...result(WINNER, undefined, [line('b', 'undone')]), result: { a: 'r-a', b: 'r-b' } },
    loser: result(LOSER, 'conflict', []),
    undo: {
      ...result(UNDO, undefined, [undoLine('b'), undoLine('a')]),
      undo: { undone: [line('b', 'undone'), line('a', 'undone')], left: [] as object[] },
    },
    yes: { op: '', runId: UNDO, said: 'undo', at: 25 },
    completion: { op: 'b', runId: WINNER, at: 20, when: 'twice', verdicts: ['accepted', 'already_completed'] },
  };
}

type Story = ReturnType<typeof sound>;

function evidenceOf(story: Story): Evidence {
  const results = [story.first, story.winner, story.loser, story.undo];
  return {
    runs: [{ id: FIRST, kind: 'program', stages: ['a', 'b'].map((op) => [{ args: argsOf(op) }]), job: story.job }],
    writes: new Map(['a', 'b', 'undo-a', 'undo-b'].map((op) => [op, { op, denied: false }])),
    reports: new Map(results.map((result) => [result.runId, { result, listedAs: result.status, conflictEvents: [] }])),
    turns: new Map([[FIRST, [[FIRST], [WINNER, LOSER], [UNDO]]]]),
    received: story.received,
    answers: [story.yes],
    accepted: [story.completion],
    plans: [],
    attempts: [],
    freezes: [],
  } as unknown as Evidence;
}

function findingsAfter(change: (story: Story) => unknown): string {
  const story = sound();
  change(story);
  const findings = Object.entries(audit(evidenceOf(story)));
  return findings.flatMap(([name, found]) => found.map((each) => `${name}: ${each}`)).join('\n');
}

function leaveA({ undo }: Story): void {
  undo.undo.left.push(undo.undo.undone.pop()!);
}

test("chaos's audit of jobs finds nothing in a sound one", () => {
  expect(findingsAfter(() => {})).toBe('');
});

test.each<[string, (story: Story) => unknown, RegExp]>([
  ['a write that a resume made again', (s) => s.received.splice(1, 0, request('a', WINNER, 15)), /^repeatedWrites: a /],
  ['an undo made twice', (s) => s.received.push(request('undo-a', UNDO, 50)), /^repeatedWrites: undo-a /],
  ['an undo of a write that was never made', (s) => (s.a.made = false), /wrongUndos: .* had not been made/],
  ['an undo that began before its write', (s) => (s.undoB.beganAt = 19), /wrongUndos: .* had not been made/],
  ['undos oldest first', (s) => (s.received = [s.a, s.b, s.undoA, s.undoB]), /^wrongUndos: .* undid a before b.*$/],
  ['an undo of another receipt', (s) => (s.undoA.undoes!.receipt = 'r-b'), /^wrongUndos: .* another write/],
  ['an undo with other arguments', (s) => (s.undoA.args.amount = 11), /^wrongUndos: .* other arguments/],
  ['an undo by the wrong strategy', (s) => (s.undoA.path = '/write/first'), /^wrongUndos: .* another supplier/],
  ['an undo before its yes', (s) => (s.yes.at = 35), /^wrongUndos: .* undo-b with no yes$/],
  ['an undo by a run that is not atomic', (s) => (s.undoA.runId = FIRST), /wrongUndos: j sent undo-a with no yes/],
  ['a write that outlasts its undo', (s) => s.received.pop(), /wrongUndos: j was undone, but a stands/],
  ['a false report of an undo', (s) => (s.undoA.made = false), /wrongReports: .* a is reported as undone/],
  ['a line that is undone and was not', (s) => (s.undoA.made = false), /wrongReports: j: a \(undone\) is done/],
  ['an undone line that says done', (s) => (s.first.writes[0]!.status = 'done'), /^wrongReports: .* is undone at/],
  ['an undone write that is said to stand', leaveA, /wrongReports: .* a is reported as standing/],
  ['an undo that is not reported', (s) => s.undo.undo.undone.pop(), /^wrongReports: .* a was undone, but is not/],
  ['a write that stands unnamed', (s) => [s.received.pop(), s.undo.undo.undone.pop()], /a stands, but is not named/],
  ['a write that was left for no reason', (s) => [s.received.pop(), leaveA(s)], /a is left, though/],
  ['an atomic run that did not undo itself', (s) => (s.job = { atomic: true }), /^wrongReports: j has no report/],
  ['a write that is not reported', (s) => s.winner.writes.pop(), /^wrongReports: .* b was made, but/],
  ['a failed write that says done', (s) => (s.first.writes[1]!.status = 'done'), /^wrongReports: .* was not made/],
  ['a write that is left pending', (s) => (s.first.writes[1]!.status = 'pending'), /^wrongReports: .* left open/],
  ['a second resume that ran', (s) => (s.loser.error = { code: 'tool_failed' }), /^wrongResumes: 2 of/],
  ['a refused resume that sent', (s) => s.received.unshift({ ...request('b', LOSER, 5), made: false }), /: 2 of/],
  [
    'two resumes that were both refused',
    (s) => [(s.b.runId = FIRST), (s.winner = { ...s.winner, ...s.loser, runId: WINNER })],
    /: 0 of/,
  ],
  ['a resume that completed without a write', (s) => (s.b.made = false), /wrongResumes: .* completed without b/],
  ['a resume with a wrong result', (s) => (s.winner.result.a = 'r-b'), /^wrongResumes: .* wrong receipt for a$/],
  ['an undone write that came back', (s) => s.received.push(request('a', WINNER, 50)), /sent a after its undo/],
  ['a job that never completed', (s) => (s.winner.status = 'failed'), /^lostRuns: j never completed$/],
  ['a run that gave up', (s) => (s.first.error = { code: 'unavailable' }), /^lostRuns: j ended as failed/],
  ['a completion that counted twice', (s) => s.completion.verdicts.push('accepted'), /^wrongCompletions: .* twice$/],
  ['an early completion that was lost', (s) => (s.completion.verdicts = ['not_found']), /^wrongCompletions: .* told/],
  ['a write that ended with no word', (s) => (s.completion.when = 'never'), /^wrongCompletions: .* nobody was asked$/],
])("chaos's audit of jobs finds %s", (_name, change, expected) => {
  expect(findingsAfter(change)).toMatch(expected);
});

test('a corrected program may make an undone write anew, but only once', () => {
  const anew = (at: number) => ({ ...request('a', 'j.code.3.1', at), writeKey: 'a2' });
  expect(findingsAfter((s) => s.received.push(anew(50)))).not.toMatch(/repeatedWrites|wrongResumes/);
  expect(findingsAfter((s) => s.received.push(anew(50), anew(60)))).toMatch(/repeatedWrites: a /);
});

test.each([
  ['a fourth request a second after the first', [0, 1, 2, 1000], 1, 0],
  ['a fourth request sooner', [0, 1, 2, 900], 1, 1],
  ['a burst across the turn of a second', [0, 900, 950, 1010, 1020], 1, 1],
  ['a burst that was long on its way', [0, 1, 2, 900], 300, 1],
])("chaos's audit of the rate limit judges %s", (_name, times, flightMs, breaches) => {
  const received = times.map((at) => ({ op: `notify-${at}`, at, beganAt: at - flightMs }) as Received);
  expect(rateBreaches(received)).toHaveLength(breaches);
});

test("chaos's audit of the rate limit does not count a slow request against those after it", () => {
  const received = [600, 1010, 1020, 1030].map((at) => ({ op: 'notify-0', at, beganAt: at === 600 ? -300 : at }));
  expect(rateBreaches(received as Received[])).toEqual([]);
});

test('a kill strikes an undo after its first request, and again if another kill was first', async () => {
  const tried: string[] = [];
  const hear = ambushing(['atomic written', 'code begun'], async (step, pid) => tried.push(`${step} ${pid}`) > 1);
  const signs = [
    ['written', FIRST, 'a'],
    ['written', FIRST, 'undo-e'],
    ['written', FIRST, 'undo-d'],
    ['written', UNDO, 'undo-c'],
    ['written', FIRST, 'undo-b'],
    ['written', FIRST, 'undo-a'],
    ['begun', WINNER, 'begun'],
    ['begun', 'j.code.2.1', 'begun'],
  ] as const;
  for (const [pid, [sign, runId, op]] of signs.entries()) await hear(sign, pid, { runId, op });
  expect(tried).toEqual(['atomic written 2', 'atomic written 4', 'code begun 7']);
});

test('the full storm aims at every step, and the short one at every kind of undo and resume', () => {
  const [full, short] = [FULL, SHORT].map((size) =>
    scenarioOf(1, size).faults.flatMap((fault) =>
      fault.target === 'jobs' ? fault.aims.flatMap((aim) => aim.steps) : [],
    ),
  );
  expect(new Set(full)).toEqual(new Set(JOB_STEPS));
  expect(new Set(short!.map((step) => step.split(' ')[0]))).toEqual(new Set(['undo', 'atomic', 'resume', 'code']));
});

test('a storm fails when a kill or a kind of completion never came about', () => {
  const missed = missedCases(evidenceOf(sound()), scenarioOf(1, SHORT).faults, ['code reused']).join();
  expect(missed).toMatch(/0 of 1 kills met a job at "atomic written".*ended as "never error"/);
  expect(missed).not.toContain('code reused');
});

test.each(Object.keys(PLANTS) as PlantName[])('the planted fault %s still fits the build', (name) => {
  expect(() => withPlant(ROOT, name)).not.toThrow();
});
