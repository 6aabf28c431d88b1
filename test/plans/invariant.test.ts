/**
 * No write is made that differs from an approved line, and none twice.
 * `PLAN_CASES=300` tries more programs, and `PLAN_SEED=17 PLAN_CASES=1` one of them again.
 */
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from '@jest/globals';
import { afterTest, harness, until } from '../support/harness.ts';
import { answerTo, caseOf } from './invariant/cases.ts';
import { violationsIn } from './invariant/oracle.ts';
import { startService } from './invariant/service.ts';

const FIRST_SEED = Number(process.env.PLAN_SEED ?? 1);
const CASES = Number(process.env.PLAN_CASES ?? 18);
const AT_ONCE = 6;
const IN_A_TEST = 18;
/** Each plan takes its program at least one call further, and no program makes so many. */
const MOST_QUESTIONS = 40;

const seeds = Array.from({ length: CASES }, (_, index) => FIRST_SEED + index);
const batches = [...Map.groupBy(seeds, (_, index) => Math.floor(index / IN_A_TEST)).values()];

test.each(batches.map((batch) => [batch[0], batch.at(-1), batch]))(
  'the programs of seeds %i to %i make only approved lines, each once',
  async (_first, _last, batch) => {
    const service = await startService();
    // Short enough that the longer runs continue as new.
    const { client } = await harness({ tools: service.tools, worker: { historyEvents: 150 } });
    const left = batch.values();
    const failures = [];
    const unfinished = new Map();
    afterTest(() => unfinished.forEach((record, given) => console.error(describe(given, record, ['It never ended.']))));
    async function work() {
      for (const seed of left) {
        const given = caseOf(seed);
        const record = service.open(`seed-${seed}-${crypto.randomUUID()}`);
        unfinished.set(given, record);
        const faults = await play(client, given, record).then(
          (result) => faultsOf(given, record, result),
          (error) => [String(error)],
        );
        unfinished.delete(given);
        if (faults.length > 0) failures.push(describe(given, record, faults));
      }
    }
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    expect(failures.join('\n\n')).toBe('');
  },
);

async function play(client, given, { runId, questions }) {
  const run = await client.exec(given.code, { id: runId, plan: true });
  for (;;) {
    const question = await until(async () => {
      const open = (await client.approvals({ runId })).find(({ id }) => !questions.some((each) => each.id === id));
      return open ?? (!['running', 'waiting'].includes(await run.status()) && 'ended');
    });
    if (question === 'ended') break;
    if (question.kind !== 'plan' || questions.length === MOST_QUESTIONS) throw new Error(`It asked: ${question.hint}`);
    const answer = answerTo(question, given, questions.length);
    questions.push({ ...question, answer });
    await client.decide(question.id, { ...answer, by: 'ops' });
  }
  for (const question of questions) question.status = (await client.getApproval(question.id)).settlement.status;
  return run.result();
}

function faultsOf({ isSteady }, record, { status, error, result, writes: reported }) {
  const { writes, questions } = record;
  const made = writes.filter((write) => write.result);
  const edited = questions.flatMap(({ answer }) => Object.values(answer.edits ?? {}).map(({ tag }) => tag));
  const isWriteOf = ({ args, result: told }, { args: { reference: _default, ...sent }, result: given }) =>
    isDeepStrictEqual(told, given) && (edited.includes(args.tag) || isDeepStrictEqual(args, sent));
  const faults = {
    [`It ended as ${status}: ${error?.message}`]:
      error && (isSteady || !['denied', 'tool_failed'].includes(error.code)),
    'A call was told of a write that was not its own.': result?.some(
      (call) => !made.some((write) => isWriteOf(call, write)),
    ),
    'The run reports more or fewer writes than were made.':
      reported.filter((write) => write.status === 'done').length !== made.length,
    'Nothing had changed, but it did not ask exactly once.': isSteady && questions.length !== 1,
    'Nothing had changed, but it did not make every line.': isSteady && writes.length !== questions[0]?.lines.length,
  };
  return [...violationsIn(record), ...Object.keys(faults).filter((fault) => faults[fault])];
}

function describe({ seed, code }, { writes, questions }, faults) {
  const json = JSON.stringify;
  const sentAfter = (count) =>
    writes
      .filter(({ answered }) => answered === count)
      .map(({ tool, args, result }) => `  sent ${tool} ${json(args)}: ${json(result)}`);
  const story = questions.flatMap(({ hint, incomplete, lines, answer, status }, index) => [
    `Plan ${index + 1}: ${hint} ${incomplete ?? ''}`,
    ...lines.map(
      ({ line, tool, args, unknown, reasons }) => `  ${line}. ${tool} ${json(args)} ${json({ unknown, reasons })}`,
    ),
    `  answered ${json(answer)}, and it was ${status}`,
    ...sentAfter(index + 1),
  ]);
  return [`Seed ${seed}: ${faults.join(' ')}`, code, ...sentAfter(0), ...story].join('\n');
}

const line = (number, args, unknown) => ({ line: number, tool: 'pay', args, unknown });
const sent = (args, more) => ({ tool: 'pay', args, result: { id: `id-${args.tag}` }, at: 1, answered: 1, ...more });
const [A, B] = [
  { tag: 'a', amount: 1 },
  { tag: 'b', id: 'id-a' },
];
const PLAN = {
  lines: [line(1, A), line(2, { ...B, id: 'known after line 1' }, [{ path: ['id'], line: 1 }])],
  answer: { approved: true },
  status: 'approved',
  requestedAt: new Date(0).toISOString(),
};
const answered = (changes) => ({ ...PLAN, answer: { approved: true, ...changes } });

test.each([
  ['nothing in a plan that was followed', [PLAN], [sent(A), sent(B)], 0],
  ['a write with other arguments', [PLAN], [sent({ ...A, amount: 2 })], 1],
  ["another value than an earlier line's result", [PLAN], [sent(A), sent({ ...B, id: 'preview' })], 1],
  ['a struck line', [answered({ strike: [1] })], [sent(A)], 1],
  ['an edited line that was sent as it had been', [answered({ edits: { 1: { ...A, amount: 2 } } })], [sent(A)], 1],
  ['a write under a plan that was replaced', [{ ...PLAN, status: 'replaced' }], [sent(A)], 1],
  ['a write under a plan that was voided', [PLAN, PLAN], [sent(A)], 1],
  ['a write before any answer', [PLAN], [sent(A, { answered: 0 })], 1],
  ['one call that two plans both made', [PLAN, PLAN], [sent(A, { at: 0 }), sent(A, { answered: 2 })], 1],
])('the oracle finds %s', (_name, questions, writes, count) => {
  expect(violationsIn({ questions, writes })).toHaveLength(count);
});
