import { afterEach, describe, expect, jest, test } from '@jest/globals';
import * as fc from 'fast-check';
import { ENGINES, times, useEngines } from './engines.ts';

const { fresh } = useEngines();
afterEach(() => void jest.restoreAllMocks());

function stoppedClock() {
  const clock = { now: 1_000_000 };
  jest.spyOn(Date, 'now').mockImplementation(() => clock.now);
  return clock;
}

describe.each(ENGINES)('on %s', (engine) => {
  test('calls that ask at once get only so many turns, and a taken one counts until it is spent', async () => {
    const { rates } = await fresh(engine);
    const clock = stoppedClock();
    const rate = { name: 'send', max: 3, perMs: 1000 };
    const answers = await times(8, (index) => rates.take(rate, `call-${index}`, 'run'));
    expect(answers.flatMap(({ waitMs }) => waitMs ?? []).sort((a, b) => a - b)).toEqual([1000, 1000, 1000, 2000, 2000]);

    await rates.leave('run');
    clock.now += 5000;
    expect(await rates.take(rate, 'next', 'run')).toHaveProperty('waitMs');
    await rates.giveBack(answers.find(({ turn }) => turn).turn);
    expect(await rates.take(rate, 'next', 'run')).toHaveProperty('turn');
  });

  test('whenever calls come, and however late they wake, no span holds too many and all go in order', async () => {
    const { rates } = await fresh(engine);
    const clock = stoppedClock();
    const calls = fc.array(fc.record({ after: fc.nat(400), late: fc.nat(300) }), { minLength: 6, maxLength: 12 });
    let names = 0;
    const property = fc.asyncProperty(fc.integer({ min: 1, max: 3 }), calls, async (max, arrivals) => {
      const rate = { name: `tool-${names++}`, max, perMs: 1000 };
      let at = clock.now;
      const waiting = arrivals.map(({ after, late }, index) => ({ index, late, wakeAt: (at += after + 1) }));
      const sent = [];
      while (waiting.length > 0) {
        const call = waiting.sort((a, b) => a.wakeAt - b.wakeAt)[0];
        clock.now = call.wakeAt;
        const taken = await rates.take(rate, `call-${call.index}`, 'run');
        if ('waitMs' in taken) call.wakeAt += taken.waitMs + call.late;
        else {
          await rates.spend(taken.turn, rate);
          sent.push({ ...waiting.shift(), at: clock.now });
        }
      }
      sent.slice(max).forEach((call, index) => expect(call.at - sent[index].at).toBeGreaterThanOrEqual(1000));
      // A call overtakes only those for which a turn is being kept.
      sent.forEach(({ index }, place) => expect(index - place).toBeLessThan(max));
    });
    await fc.assert(property, { seed: 15, numRuns: engine === 'sqlite' ? 30 : 3 });
  });
});
