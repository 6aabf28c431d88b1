/** What a seed decides: every run, every answer, how the service misbehaves, and every fault in order. */
import { createHash } from 'node:crypto';

export const WRITE_TOOLS = ['charge', 'ship', 'refund', 'invoice', 'book'] as const;
/** From this amount, each write tool asks in its own way. */
export const ASKS_FROM = 1000;

/** How the service takes the first request for a write. `refuse` holds for a cascade's first strategy for good. */
export type Mood = 'fine' | 'refuse' | 'hang-up-before' | 'hang-up-after';

/** One thing that should happen at most once, however many calls and runs ask for it. */
export interface Write {
  op: string;
  tool: (typeof WRITE_TOOLS)[number];
  amount: number;
  denied: boolean;
  mood: Mood;
  /** How long a person takes to answer about it. */
  thinkMs: number;
}

export interface Step {
  tool: string;
  args: { op: string; amount: number };
}

export interface PlannedRun {
  id: string;
  kind: 'program' | 'agent' | 'call';
  /** The steps of a stage run together. */
  stages: Step[][];
}

/** `before` and `after` are the service's making of a write, with its answer held. `answered` is just after the answer. */
export type Moment = 'before' | 'after' | 'answered' | 'any';

export interface Fault {
  target: 'worker' | 'temporal' | 'postgres';
  moment: Moment;
  /** From 0 to 1: how late, and which worker. */
  luck: number;
}

export interface Size {
  runs: number;
  kills: number;
  temporalRestarts: number;
  postgresRestarts: number;
}

export interface Plan {
  runs: PlannedRun[];
  writes: Map<string, Write>;
  faults: Fault[];
}

export function planOf(seed: number, size: Size): Plan {
  let drawn = 0;
  const random = (): number => createHash('sha256').update(`${seed}:${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)]!;
  const writes = new Map<string, Write>();

  function writeStep(index: number): Step {
    const tool = pick(WRITE_TOOLS);
    // Neighbouring runs bill the same order, so they race for its key.
    const op = tool === 'invoice' ? `order-${Math.floor(index / 4)}` : `${tool}-${writes.size}`;
    const amount = tool !== 'invoice' && random() < 0.3 ? ASKS_FROM : 10;
    const denied = amount >= ASKS_FROM && random() < 0.35;
    const mood = random() < 0.75 ? 'fine' : pick(['refuse', 'refuse', 'hang-up-before', 'hang-up-after'] as const);
    if (!writes.has(op)) writes.set(op, { op, tool, amount, denied, mood, thinkMs: random() * 2000 });
    return { tool, args: { op, amount } };
  }

  const runs = Array.from({ length: size.runs }, (_, index): PlannedRun => {
    const kind = (['program', 'agent', 'program', 'call'] as const)[index % 4]!;
    const id = `${kind}-${index}`;
    const first = writeStep(index);
    if (kind === 'call') return { id, kind, stages: [[first]] };
    const read = { tool: 'get_rate', args: { op: pick(['EUR', 'GBP', 'JPY']), amount: 0 } };
    const second = [writeStep(index), writeStep(index)].filter(({ tool }) => tool !== 'invoice');
    // As a model does when it forgets what it has done.
    const again = random() < 0.1 ? [[first]] : [];
    return { id, kind, stages: [[first], [read, ...second], ...again] };
  });

  const faults = (target: Fault['target'], count: number, moments: Moment[]): (Fault & { at: number })[] =>
    Array.from({ length: count }, (_, index) => ({
      target,
      moment: moments[index % moments.length]!,
      luck: random(),
      at: (index + random()) / count,
    }));
  const all = [
    ...faults('worker', size.kills, ['after', 'before', 'any', 'answered']),
    ...faults('temporal', size.temporalRestarts, ['after', 'any']),
    ...faults('postgres', size.postgresRestarts, ['after', 'any']),
  ];
  return { runs, writes, faults: all.sort((a, b) => a.at - b.at) };
}

/** The program of `stages`. It returns, for each write, the op and whether it was told that it succeeded. */
export function programOf(stages: Step[][]): string {
  return `
    const told = [];
    for (const stage of ${JSON.stringify(stages)}) {
      await Promise.all(stage.map(async ({ tool, args }) => {
        const ok = await tools[tool](args).then((value) => value?.confidence !== 'none', () => false);
        if (tool !== 'get_rate') told.push({ op: args.op, ok });
      }));
      await sleep(Math.random() * 300);
    }
    return told;`;
}
