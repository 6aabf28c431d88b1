/** The seeded jobs: runs that stop half-way and are then resumed or undone, or whose writes are pending or rate-limited. */
import type { Dice } from './dice.ts';
import type { JobStep } from './job-steps.ts';
import { undoOf } from './names.ts';
import {
  RATE,
  SMALL,
  TIMINGS,
  type Ending,
  type Freeze,
  type Job,
  type JobKills,
  type JobSize,
  type JobTool,
  type Mood,
  type Point,
  type SeededJob,
  type Step,
  type Write,
} from './scenario.ts';

/** Taken in turn. */
const ROUNDS: [undo: JobStep[], atomic: JobStep[], resume: JobStep[], code: JobStep[]][] = [
  [
    ['undo received', 'undo reported'],
    ['atomic written', 'atomic listed'],
    ['resume written', 'resume begun'],
    ['code reused', 'code received'],
  ],
  [
    ['undo listed', 'undo written'],
    ['atomic received', 'atomic reported'],
    ['resume received'],
    ['code begun', 'code written'],
  ],
];

/** The plain write leads, because nothing but the ledger keeps it and its undo to once. */
const STRUCK: JobTool[] = ['hold', 'lodge', 'reserve', 'hold'];

const UNDO_FREEZES: [Freeze['span'], Point][] = [
  ['long', 'sending'],
  ['long', 'claimed'],
  ['deadline', 'connecting'],
  ['short', 'sending'],
];

const MOODS: Mood[] = ['refuse', 'decline', 'decline', 'hang-up-before', 'hang-up-after', 'hang-up-after'];

type Shape = Pick<SeededJob, 'stages' | 'job'> & Partial<Pick<SeededJob, 'kind'>>;

/** Adds their writes, and the undos of those, to `writes`. */
export function jobsOf(
  { random, pick }: Dice,
  size: JobSize,
  writes: Map<string, Write>,
): { unaimed: SeededJob[]; kills: JobKills[]; freezes: Freeze[] } {
  let made = 0;
  const seeded = (shape: Shape): SeededJob => ({ id: `job-${made++}`, kind: 'program', ...shape });
  const mood = (): Mood => (random() < 0.75 ? 'fine' : pick(MOODS));
  const ending = (): Ending => ({ when: pick(TIMINGS), word: random() < 0.75 ? 'result' : 'error' });
  const shuffled = <T>(items: readonly T[]): T[] =>
    items
      .map((item) => ({ item, at: random() }))
      .sort((a, b) => a.at - b.at)
      .map(({ item }) => item);

  function step(tool: JobTool, given: Partial<Write> = {}, undo: Partial<Write> = {}): Step {
    const op = `${tool}-${writes.size}`;
    const drawn = (name: string): Write => {
      const chance = { mood: mood(), thinkMs: random() * 500, ...(tool === 'wire' && { ending: ending() }) };
      return { op: name, tool, amount: SMALL, denied: false, ...chance };
    };
    writes.set(op, { ...drawn(op), ...given });
    if (tool !== 'ship' && tool !== 'notify') writes.set(undoOf(op), { ...drawn(undoOf(op)), ...undo });
    return { tool, args: { op, amount: SMALL }, ...(given.denied && { struck: true }) };
  }

  const FINE = { mood: 'fine' } as const;
  const sure = (tool: JobTool): Step => step(tool, FINE, FINE);
  const closed = (): Step => step(pick(['hold', 'reserve'] as const), { mood: 'closed' });
  /** One write of each kind that answers at once, with a cascade that falls back and one that does not. */
  const assorted = (make: typeof step): Step[][] =>
    shuffled([
      make('hold'),
      make('reserve'),
      make('ship'),
      make('lodge', { mood: 'refuse' }),
      make('lodge', { mood: 'fine' }),
    ]).map((each) => [each]);
  /** For a job with kills: each request reaches the point at which it can be struck, and the first to do so is of `struck`. */
  const steady = (struck: JobTool): Step[][] => [
    ...assorted((tool, given = FINE) => step(tool, given, FINE)),
    [sure(struck)],
    [sure(struck)],
  ];
  const rest = (struck: JobTool): Step[][] =>
    [struck, ...shuffled(['hold', 'lodge', 'reserve'] as const)].map((tool) => [sure(tool)]);
  const wires = (word: Ending['word']): Step[] =>
    TIMINGS.map((when) => step('wire', { ...FINE, ending: { when, word } }));

  const shapes: (() => Shape)[] = [
    // A trap's kill would keep a turn taken for 30 s.
    () => ({
      stages: [Array.from({ length: 3 * RATE.max }, () => step('notify', { ...FINE, bait: true }))],
      job: { insists: 0, resume: 'resume' },
    }),
    () => ({ stages: [wires('result')], job: { insists: 1, undo: 'whole' } }),
    () => ({ stages: [wires('error'), [step('hold')]], job: { insists: 0, resume: 'resume', rivals: true } }),
    () => ({
      stages: [[step('reserve')], [step('ship')], [step('lodge')], [closed()]],
      job: { stop: { by: 'refusal', stage: 3 }, insists: 1, atomic: true, resume: 'code' },
    }),
    () => ({
      stages: [[step('hold')], [closed()], [step('hold', { denied: true })], [step('reserve')]],
      job: { stop: { by: 'refusal', stage: 1 }, insists: 0, planned: true, resume: 'resume' },
    }),
    () => ({
      kind: 'agent',
      stages: [[step('reserve')], [step('hold', {}, { mood: 'decline' })], [step('hold')]],
      job: { stop: { by: 'slip', stage: 1 }, insists: 0, resume: 'resume', undo: 'cancelled' },
    }),
    () => ({
      stages: [...assorted(step), [step('wire')], [{ ...step('hold'), stamped: true }, step('lodge')]],
      job: { stop: { by: 'cancel', stage: 5 }, insists: 0, resume: 'resume', rivals: true, undo: 'whole' },
    }),
    () => ({
      stages: [...assorted(step), [step('wire')]],
      job: { stop: { by: 'cancel', stage: 5 }, insists: 0, atomic: true, undo: 'whole' },
    }),
    () => ({
      stages: [[step('lodge')], [closed(), { ...step('hold'), stamped: true }, step('wire')], [step('reserve')]],
      job: { stop: { by: 'refusal', stage: 1 }, insists: 0, resume: 'resume', rivals: true, undo: 'cancelled' },
    }),
    () => ({
      kind: 'call',
      stages: [[closed()]],
      job: { stop: { by: 'refusal', stage: 0 }, insists: 0, resume: 'resume', rivals: true, undo: 'whole' },
    }),
  ];
  const unaimed = Array.from({ length: size.jobs }, (_, index) => seeded(shapes[index % shapes.length]!()));

  const kills = Array.from({ length: size.jobKillRounds }, (_, round): JobKills => {
    const [undo, atomic, resume, code] = ROUNDS[round % ROUNDS.length]!;
    const [first, second] = round % 3 === 0 ? (['cancel', 'refusal'] as const) : (['refusal', 'cancel'] as const);
    const struck = STRUCK[round % STRUCK.length]!;
    const stopper = (by: 'cancel' | 'refusal'): Step[] => [
      by === 'refusal' ? step('hold', { mood: 'closed' }, FINE) : sure('hold'),
    ];
    const aim = (steps: JobStep[], stages: Step[][], job: Job): JobKills['aims'][number] => ({
      steps: steps.slice(0, size.killsInAJob),
      bait: seeded({ stages, job }),
    });
    return {
      target: 'jobs',
      aims: [
        aim(undo, steady(struck), { insists: 7, undo: 'whole' }),
        aim(atomic, [...steady(struck), stopper(first)], {
          stop: { by: first, stage: 7 },
          insists: 7,
          atomic: true,
          undo: 'whole',
        }),
        aim(resume, [[sure('reserve')], stopper(second), ...rest(struck)], {
          stop: { by: second, stage: 1 },
          insists: 1,
          resume: 'resume',
          rivals: true,
        }),
        aim(code, [[sure('hold')], [sure('lodge')], ...rest(struck)], {
          stop: { by: 'slip', stage: 1 },
          insists: 2,
          resume: 'code',
          rivals: true,
        }),
      ],
    };
  });

  const freezes = Array.from({ length: size.undoFreezes }, (_, index): Freeze => {
    const [span, point] = UNDO_FREEZES[index % UNDO_FREEZES.length]!;
    const quiet = { ...FINE, bait: true };
    const stages = (['reserve', 'hold', 'hold'] as const).map((tool) => [step(tool, quiet, quiet)]);
    const bait = seeded({ stages, job: { insists: 3, undo: 'whole' } });
    return { target: 'freeze', span, aim: { point, op: undoOf(stages[1]![0]!.args.op), bait }, luck: random() };
  });
  return { unaimed, kills, freezes };
}
