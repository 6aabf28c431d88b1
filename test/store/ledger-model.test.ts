/** `LEDGER_SEQUENCES=5000 npm test -- test/store/ledger-model` plays more of them, on each engine. */
import { expect, test } from '@jest/globals';
import { useEngines } from './engines.ts';
import { TRANSITIONS } from './ledger-model.ts';
import { play } from './ledger-world.ts';

const { locate, tables } = useEngines();

const SEQUENCES = Number(process.env.LEDGER_SEQUENCES ?? 55);
/** These reach what the first few do not. A change to the world changes every sequence, and may need others. */
const RARE_SEEDS = [443];
const STEPS = 50;
/** Only a hung sequence takes so long. */
const PATIENCE_MS = SEQUENCES * 5000;

const VERDICTS = ['send', 'recorded', 'unknown', 'pending', 'busy', 'ask', 'maybe-undone', 'superseded'];
const EVERYTHING = [
  ...TRANSITIONS,
  ...VERDICTS.map((verdict) => `a claim is told ${verdict}`),
  ...['accepted', 'already_completed', 'conflict'].map((verdict) => `a completion is ${verdict}`),
  ...['started', 'done', 'failed', 'retrying', 'unknown', 'pending'].map((status) => `an undo is ${status}`),
  'a write has a new key',
  'an undo has a new key',
  'a write is reused',
  'a second effect is flagged',
  'an undo finds that its write is not done',
  'a late success ends a pending write',
  'a late success ends a fallback',
  "a stale delivery finds its fallback's key spent",
];

test.each(['sqlite', 'postgres'])(
  "on %s, the ledger agrees with its model and with the service's record, through every transition",
  async (engine) => {
    const db = await tables(await locate(engine));
    const reached = new Set<string>();
    const first = Array.from({ length: SEQUENCES }, (_, index) => index + 1);
    for (const seed of new Set([...first, ...RARE_SEEDS])) await play(db, seed, STEPS, reached);
    expect(reached).toEqual(new Set(EVERYTHING));
  },
  PATIENCE_MS,
);
