/** What a seed decides: every run, every answer, how the service misbehaves, and every fault in order. */
import { createHash } from 'node:crypto';
import { STEPS, type Aim } from './steps.ts';

export const WRITE_TOOLS = ['charge', 'ship', 'refund', 'invoice', 'book', 'order', 'transfer'] as const;
type WriteTool = (typeof WRITE_TOOLS)[number] | 'payout';
/** From this amount, each write tool asks in its own way. */
export const ASKS_FROM = 1000;
export const SMALL = 10;
/** A large payout needs so many people, other than the one who starts every run under a plan. */
export const QUORUM = 2;
export const REQUESTER = 'clerk';
/** Every write tool's timeout, so an attempt's deadline comes this long after it began. */
export const TIMEOUT_MS = 5000;

/** How the service takes the first request for a write. `refuse` holds for a cascade's first strategy for good. */
export type Mood = 'fine' | 'refuse' | 'hang-up-before' | 'hang-up-after';

/** One thing that should happen at most once, however many calls and runs ask for it. */
export interface Write {
  op: string;
  tool: WriteTool;
  amount: number;
  /** In a plan it is struck, and a plan with no other line is denied. */
  denied: boolean;
  /** The amount that its line in a plan is given instead. */
  editTo?: number;
  /** The same, but only once its price has risen. */
  editRestTo?: number;
  mood: Mood;
  /** How long a person takes to answer about it. */
  thinkMs: number;
  /** A freeze is aimed at it, so no crash is. */
  bait?: boolean;
}

export interface Step {
  tool: string;
  args: { op: string; amount: number; fee?: number };
  /** Its program adds `at: new Date()` to the arguments. */
  stamped?: boolean;
  /** Under a plan: its amount is a price that is read, and that rises with the run's first write. */
  priced?: boolean;
  /** Under a plan: it is given the receipt of the run's first write. */
  follows?: boolean;
}

export interface Reset {
  /** How far through the history it goes back to: 0 is the start. */
  to: number;
  /** As soon as the service hears from the run, or once the run has ended. */
  when: 'running' | 'ended';
}

export interface SeededRun {
  id: string;
  kind: 'program' | 'agent' | 'call';
  /** The steps of a stage run together. */
  stages: Step[][];
  /** An agent's first program throws after its writes. */
  slips?: boolean;
  /** An agent's model breaks down after the last stage. */
  fails?: boolean;
  /** It starts when that run has ended. */
  continueFrom?: string;
  reset?: Reset;
  /** It is a program under a plan, which gets this answer in the end. */
  plan?: 'approved' | 'denied';
}

/** `before` and `after` are the service's making of a write, with its answer held. `answered` is just after the answer. */
export type Moment = 'before' | 'after' | 'answered' | 'any';

export interface Crash {
  target: 'worker' | 'temporal' | 'postgres';
  moment: Moment;
  /** From 0 to 1: how late, and which worker. */
  luck: number;
}

/**
 * The points that an attempt passes, in order: its claim is committed, its tool's `run` has begun, `fetch` has its
 * request, and the request's first byte is about to leave. Only the last is past every check.
 */
export type Point = 'claimed' | 'running' | 'connecting' | 'sending';

export interface Freeze {
  target: 'freeze';
  /** `short` ends before the deadline, `deadline` soon after it, and `long` once others have had time to take over. */
  span: 'short' | 'deadline' | 'long';
  /** The point, in a run of its own that starts when the trap is set. Absent for a random moment. */
  aim?: { point: Point; bait: SeededRun };
  luck: number;
}

/** One kill at each step of a plan, each in a run of its own. They come together, when no worker is frozen or spared. */
export interface StepKills {
  target: 'plans';
  aims: (Aim & { bait: SeededRun })[];
}

export type Fault = Crash | Freeze | StepKills;

export interface Size {
  runs: number;
  kills: number;
  /** Further runs, which are under a plan. */
  plans: number;
  /** Each takes one of those runs. */
  killsAtEachStep: number;
  freezes: number;
  temporalRestarts: number;
  postgresRestarts: number;
}

export interface Scenario {
  /** All of them, the baits too. */
  runs: SeededRun[];
  writes: Map<string, Write>;
  faults: Fault[];
}

/** Taken in turn. The cascade leads, because its fallback is what turns a late request into a repeat. */
const FREEZES: [Freeze['span'], Point?, WriteTool?][] = [
  ['long', 'claimed', 'book'],
  ['long', 'sending', 'book'],
  ['short'],
  ['deadline'],
  ['long', 'running', 'book'],
  ['short', 'sending', 'ship'],
  ['long', 'connecting', 'refund'],
  ['long'],
  ['deadline', 'sending', 'book'],
  ['short', 'claimed', 'transfer'],
  ['long', 'sending', 'refund'],
  ['short'],
  ['deadline', 'claimed', 'ship'],
  ['long', 'sending', 'charge'],
  ['deadline'],
  ['long', 'running', 'ship'],
  ['long', 'connecting', 'book'],
  ['deadline', 'sending', 'refund'],
  ['long'],
  ['short', 'running', 'order'],
];

export function scenarioOf(seed: number, size: Size): Scenario {
  let drawn = 0;
  const random = (): number => createHash('sha256').update(`${seed}:${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)]!;
  const writes = new Map<string, Write>();

  function writeStep(index: number, given: Partial<Write> = {}): Step {
    const { tool = pick(WRITE_TOOLS) } = given;
    // Neighbouring runs bill the same order, so they race for its key.
    const op = tool === 'invoice' ? `invoice-${Math.floor(index / 4)}` : `${tool}-${writes.size}`;
    const { amount = tool !== 'invoice' && random() < 0.3 ? ASKS_FROM : SMALL } = given;
    const denied = amount >= ASKS_FROM && random() < 0.35;
    const mood = random() < 0.75 ? 'fine' : pick(['refuse', 'refuse', 'hang-up-before', 'hang-up-after'] as const);
    if (!writes.has(op)) writes.set(op, { op, tool, amount, denied, mood, thinkMs: random() * 2000, ...given });
    return { tool, args: { op, amount, ...(tool === 'transfer' && { fee: 5 }) } };
  }

  /** A tool with its own key would refuse the same write with other arguments, and so could not repeat it. */
  const keyless = (): WriteTool => pick(WRITE_TOOLS.filter((tool) => tool !== 'invoice'));
  const stamped = (step: Step): Step => ({ ...step, stamped: step.tool !== 'invoice' && step.tool !== 'get_rate' });
  const resetTo = (to: number): Reset => ({ to, when: random() < 0.35 ? 'running' : 'ended' });

  function stagesFrom(first: Step, index: number): Step[][] {
    const read = { tool: 'get_rate', args: { op: pick(['EUR', 'GBP', 'JPY']), amount: 0 } };
    return [[first], [read, writeStep(index, { tool: keyless() }), writeStep(index, { tool: keyless() })]];
  }

  function ordinary(index: number): Step[][] {
    const first = writeStep(index, random() < 0.3 ? { tool: 'invoice' } : {});
    // As a model does when it forgets what it has done.
    return [...stagesFrom(first, index), ...(random() < 0.2 ? [[first]] : [])];
  }

  /** Makes the first write of the run before it again, too small to ask by itself. */
  function sequel(_index: number, earlier: SeededRun): Omit<SeededRun, 'id'> {
    const step = earlier.stages[0]![0]!;
    return { kind: 'agent', continueFrom: earlier.id, stages: [[{ ...step, args: { ...step.args, amount: SMALL } }]] };
  }

  const dated = (index: number): Step[][] => stagesFrom(writeStep(index), index).map((stage) => stage.map(stamped));
  const shapes: (typeof sequel)[] = [
    (index) => ({ kind: 'program', stages: ordinary(index) }),
    (index) => ({ kind: 'agent', stages: [[writeStep(index, { amount: SMALL })]], fails: random() < 0.5 }),
    sequel,
    (index) => ({ kind: 'call', stages: [[writeStep(index)]] }),
    (index) => ({ kind: 'program', stages: dated(index), reset: resetTo(0) }),
    (index) => ({ kind: 'agent', stages: [[writeStep(index, { tool: keyless(), amount: ASKS_FROM, denied: true })]] }),
    sequel,
    (index) => ({ kind: 'program', stages: dated(index), reset: resetTo(random()) }),
    (index) => {
      const stage = [stamped(writeStep(index, { tool: keyless(), amount: SMALL }))];
      return { kind: 'agent', stages: [stage, stage], slips: true };
    },
    (index) => ({ kind: 'call', stages: [[writeStep(index, { tool: 'transfer', amount: ASKS_FROM, denied: false })]] }),
    (index) => ({ kind: 'agent', stages: ordinary(index), ...(random() < 0.3 && { reset: resetTo(random()) }) }),
    (index) => ({ kind: 'program', stages: ordinary(index) }),
  ];

  const freezes = Array.from({ length: size.freezes }, (_, index): Freeze => {
    const [span, point, tool] = FREEZES[index % FREEZES.length]!;
    if (!point) return { target: 'freeze', span, luck: random() };
    const stages = [[writeStep(index, { tool, amount: SMALL, mood: 'fine', bait: true })]];
    const bait = { id: `bait-${index}`, kind: pick(['call', 'program'] as const), stages };
    return { target: 'freeze', span, aim: { point, bait }, luck: random() };
  });
  const baits = freezes.flatMap(({ aim }) => aim?.bait ?? []);

  const runs: SeededRun[] = [];
  for (let index = 0; index < size.runs - baits.length; index++) {
    const run = shapes[index % shapes.length]!(index, runs.at(-1)!);
    runs.push({ id: `${run.kind}-${index}`, ...run });
  }

  /** Its first plan has a strike and an edit. The price voids that plan, and the plan for the rest is edited too. */
  function job(index: number, plan: SeededRun['plan'], isBait: boolean): SeededRun {
    const step = (tool: WriteTool, given: Partial<Write> = {}): Step =>
      stamped(writeStep(index, { tool, amount: SMALL, denied: plan === 'denied', thinkMs: 0, ...given }));
    // The rule comes with the program's own amount, with an edit, or not at all.
    const [amount, editTo] = [
      [ASKS_FROM, 2 * SMALL],
      [SMALL, 2 * ASKS_FROM],
      [SMALL, 2 * SMALL],
    ][index % 3]!;
    const stages = [
      [step('payout', { amount, ...(isBait && { mood: 'fine' }) })],
      [step('ship', { denied: true }), { ...step('payout', { editTo }), follows: true }],
      [{ ...step('charge', { editRestTo: 3 * SMALL }), priced: true }],
      [step(pick(['transfer', 'payout'] as const), { amount }), { ...step('ship', { denied: true }), stamped: false }],
    ];
    return { id: `plan-${index}`, kind: 'program', stages, plan };
  }

  const stepKills = Array.from({ length: size.killsAtEachStep }, (_, round): StepKills => {
    const baitAt = (index: number): SeededRun => job(round * STEPS.length + index, 'approved', true);
    return {
      target: 'plans',
      aims: STEPS.map((step, index) => ({ step, isRest: round % 2 === 1, bait: baitAt(index) })),
    };
  });
  const aimed = stepKills.flatMap(({ aims }) => aims.map(({ bait }) => bait));
  const unaimed = Array.from({ length: size.plans - aimed.length }, (_, index) =>
    job(aimed.length + index, index % 5 === 1 ? 'denied' : 'approved', false),
  );
  const mixed = runs.flatMap((run, index) => [
    run,
    ...unaimed.filter((_, at) => Math.floor(((at + 0.5) * runs.length) / unaimed.length) === index),
  ]);

  const crashes = (target: Crash['target'], count: number, moments: Moment[]): Crash[] =>
    Array.from({ length: count }, (_, index) => ({ target, moment: moments[index % moments.length]!, luck: random() }));
  const spread = (faults: Fault[]): { fault: Fault; at: number }[] =>
    faults.map((fault, index) => ({ fault, at: (index + random()) / faults.length }));
  const faults = [
    crashes('worker', size.kills, ['after', 'before', 'any', 'answered']),
    crashes('temporal', size.temporalRestarts, ['after', 'any']),
    crashes('postgres', size.postgresRestarts, ['after', 'any']),
    freezes,
  ].flatMap(spread);
  faults.push(...stepKills.map((fault, index) => ({ fault, at: index / stepKills.length })));
  return {
    runs: [...mixed, ...baits, ...aimed],
    writes,
    faults: faults.sort((a, b) => a.at - b.at).map(({ fault }) => fault),
  };
}
