import { readFileSync } from 'node:fs';
import Sequencer from '@jest/test-sequencer';

/** Files that run commands wait the most, and then those that start workers. */
const SLOW = [/support\/cli\.ts|cli\/shop\.ts|createShop/, /harness|openShop|workshop|useEngines|\.\/support\.ts/];

/** Jest starts the slowest files first, but in a fresh clone it knows only their sizes. */
export default class SlowFirst extends Sequencer {
  async sort(tests) {
    const sorted = await super.sort(tests);
    if (sorted.every(({ duration }) => duration !== undefined)) return sorted;
    const ranks = new Map(sorted.map((test) => [test, rankOf(readFileSync(test.path, 'utf8'))]));
    return sorted.toSorted((a, b) => ranks.get(a) - ranks.get(b));
  }
}

function rankOf(source) {
  const rank = SLOW.findIndex((pattern) => pattern.test(source));
  return rank < 0 ? SLOW.length : rank;
}
