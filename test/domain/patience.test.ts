import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { resolveConfig } from '../../src/config/config.ts';
import { afterOutage, NO_OUTAGE } from '../../src/domain/retry.ts';

const { modelPatience } = resolveConfig({ models: [] });
const MINUTE = 60_000;
const random = fc.double({ min: 0, max: 1, noNaN: true });
const check = (first, second, holds) => fc.assert(fc.property(first, second, holds), { seed: 1 });

/** Each wait, when every request fails alike, and which patience ended them. */
function waitsFor(failure, chance) {
  const delays = [];
  for (let outage = NO_OUTAGE; ;) {
    const later = afterOutage(outage, { tookMs: 0, ...failure }, modelPatience, chance);
    if ('over' in later) return { delays, total: delays.reduce((sum, each) => sum + each, 0), over: later.over };
    delays.push(later.delayMs);
    outage = later.outage;
  }
}

test('a service that names no time, or too short a one, is tried for ten minutes, ever less often', async () => {
  await check(fc.constantFrom(undefined, 0, 1, 1000, -5, Number.NaN), random, (askedMs, chance) => {
    const { delays, total, over } = waitsFor({ askedMs }, chance);
    expect(over).toBe('outage');
    expect(total).toBeGreaterThanOrEqual(10 * MINUTE);
    expect(total).toBeLessThan(11 * MINUTE);
    expect(delays).toEqual(delays.toSorted((a, b) => a - b));
    expect(delays[0]).toBeGreaterThanOrEqual(500);
    expect(delays.length).toBeLessThan(50);
  });
});

test('a wait that was rounded down to seconds is outlasted, and runs come back at different times', async () => {
  await check(fc.integer({ min: 1000, max: 86_400_000 }), random, (trueMs, chance) => {
    const askedMs = Math.floor(trueMs / 1000) * 1000;
    const delayAt = (each) => afterOutage(NO_OUTAGE, { tookMs: 0, askedMs }, modelPatience, each).delayMs;
    expect(delayAt(chance)).toBeGreaterThan(trueMs);
    expect(delayAt(chance)).toBeLessThanOrEqual(trueMs + 61_000);
    expect(delayAt(1) - delayAt(0)).toBeGreaterThanOrEqual(1000);
  });
});

test('waits that are asked for go on for a day, and a longer one is not begun', () => {
  const { total, over } = waitsFor({ askedMs: 56_000 }, 0.5);
  expect([over, Math.round(total / (60 * MINUTE))]).toEqual(['rateLimit', 24]);
  for (const askedMs of [25 * 60 * MINUTE, Infinity])
    expect(waitsFor({ askedMs }, 0.5)).toMatchObject({ delays: [], over: 'rateLimit' });
});

test('a request that outlasts the patience is still made three times', () => {
  expect(waitsFor({ tookMs: 15 * MINUTE }, 0.5).delays).toHaveLength(2);
});
