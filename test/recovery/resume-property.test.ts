/** Programs of several shapes are stopped at random payments, and resumed until they complete. */
import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { harness } from '../support/harness.ts';
import { bank, ended, undone } from './support.ts';

/** Each pays `names`, with a memo that no later attempt would make again. */
const SHAPES = [
  'for (const to of names) await pay(to);',
  'await Promise.all(names.map(pay));',
  'for (const { reason } of await Promise.allSettled(names.map(pay))) if (reason) throw reason;',
  'await Promise.all([0, 1].map(async () => { while (names.length > 0) await pay(names.shift()); }));',
  'for (const to of names) try { await pay(to); } catch (error) { throw new Error(`At ${to}`); }',
];
const PAY = `const pay = (to) => tools.pay({ to, memo: Date.now() + ' ' + Math.random() });`;

const stage = fc.record({
  shape: fc.constantFrom(...SHAPES),
  refused: fc.array(fc.boolean(), { minLength: 1, maxLength: 4 }),
});
const JOBS = await fc.sample(fc.array(stage, { minLength: 1, maxLength: 3 }), {
  seed: 15,
  numRuns: Number(process.env.RESUME_JOBS ?? 8),
});

test('however a program is stopped, resuming makes each write once, and an undo takes each back once', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  let resumes = 0;

  async function finish(stages: (typeof JOBS)[number], job: number) {
    const names = stages.map(({ refused }, at) => refused.map((_, index) => `${job}.${at}.${index}`));
    const refused = names.flatMap((some, at) => some.filter((_, index) => stages[at]!.refused[index]));
    for (const name of refused) refuse.add(name);
    const blocks = stages.map(({ shape }, at) => `{ const names = ${JSON.stringify(names[at])}; ${shape} }`);
    let run = await ended(h.client.exec([PAY, ...blocks].join('\n')));
    for (const name of refused) {
      expect(run.end.status).toBe('failed');
      refuse.delete(name);
      run = await ended(run.resume());
      resumes++;
    }
    expect(run.end).toMatchObject({ status: 'completed', confidence: 'high' });
    await undone(h, run);
    const own = log.filter((line) => line.replace('undo id-', '').startsWith(`${job}.`));
    expect(own.sort()).toEqual(
      names
        .flat()
        .flatMap((name) => [name, `undo id-${name}`])
        .sort(),
    );
  }

  for (let from = 0; from < JOBS.length; from += 4) {
    await Promise.all(JOBS.slice(from, from + 4).map((stages, index) => finish(stages, from + index)));
  }
  expect(resumes).toBeGreaterThan(JOBS.length);
}, 600_000);
