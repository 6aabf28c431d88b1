/** Numbers and choices that a seed decides. */
import { createHash } from 'node:crypto';

export interface Dice {
  /** From 0 to 1. */
  random: () => number;
  pick: <T>(items: readonly T[]) => T;
}

export function diceOf(seed: number | string): Dice {
  let drawn = 0;
  const random = (): number => createHash('sha256').update(`${seed}:${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  return { random, pick: (items) => items[Math.floor(random() * items.length)]! };
}
