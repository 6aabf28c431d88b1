import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { describePlan } from '../../src/cli/plan-view.ts';
import { totalsOf } from '../../src/domain/plan.ts';

function planOf(given, rest = {}) {
  const lines = given.map((line, at) => ({ line: at + 1, tool: 'pay', reasons: [], ...line }));
  return { lines, totals: totalsOf(lines), ...rest };
}
const whole = (plan, width = 100) => describePlan(plan, { width });
const brief = (plan, width = 100) => describePlan(plan, { width, seeAll: 'toolwright plan 7' });

test('a plan is a row for each write, then its totals and all that qualifies it', () => {
  const plan = planOf(
    [
      { args: { to: '東京', amount: 5 }, cost: 5 },
      { args: { to: 'Ana ', amount: 12_000 }, cost: 12_000, reasons: ['Large'], rules: [{ role: 'cfo', quorum: 2 }] },
      { tool: 'mail', args: { to: 'known after line 2' } },
    ],
    {
      struck: [{ tool: 'pay', args: { amount: 9 }, by: 'dana' }],
      made: [{ tool: 'pay', args: { amount: 1 }, status: 'unknown' }],
      incomplete: 'A read takes the result of line 3',
    },
  );
  expect(brief(plan).split('\n')).toEqual([
    'line  tool  to                  amount    cost  rule  reasons',
    '   1  pay   東京                     5       5',
    '   2  pay   "Ana "               12000  12,000  A     Large.',
    '   3  mail  known after line 2',
    'Total: 2 pay (cost 12,005), 1 mail; in all, cost 12,005',
    'Rule A: 2 people with the role cfo',
    'Struck, and not to be made:',
    '  - by dana: pay {"amount":9}',
    'Writes before this plan:',
    '  - unknown: pay {"amount":1}',
    'This plan is incomplete: A read takes the result of line 3.',
  ]);
});

test('no text in a plan steers the terminal, hides, or passes for another row', () => {
  const text = 'a\u001b[2J\n   2  pay\r\u202e\u200b\u{e0041}';
  const write = { tool: text, args: { [text]: text }, by: text, status: 'done' };
  const line = { ...write, reasons: [text], note: text, rules: [{ role: text }] };
  const shown = whole(planOf([line], { incomplete: text, struck: [write], made: [write] }), 1000);
  expect(shown).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}]|^ +2 {2}pay/mu);
  expect(shown).toContain(String.raw`a\u001b[2J\n   2  pay\r\u202e\u200b\udb40\udc41`);
});

test('at any width and with any columns, every character of every value is there, and no row is too wide', async () => {
  const value = fc.oneof(fc.stringMatching(/^[XYZ ]{0,300}$/, { size: 'max' }), fc.integer());
  const args = fc.dictionary(fc.stringMatching(/^[a-f]{1,40}$/), value, { maxKeys: 12, size: 'max' });
  const letters = (text) => text.match(/[XYZ]/g)?.length ?? 0;
  await fc.assert(
    fc.property(fc.array(args, { minLength: 1, maxLength: 6 }), fc.integer({ min: 50, max: 250 }), (all, width) => {
      const shown = whole(planOf(all.map((each) => ({ args: each }))), width);
      expect(letters(shown)).toBe(letters(JSON.stringify(all)));
      expect(shown.split('\n').filter((line) => line.length > width)).toEqual([]);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('columns that do not fit become a block for each line', () => {
  const args = { first_long_name: 'one', second_long_name: 'two', third_long_name: 3 };
  expect(whole(planOf([{ args }]), 50)).toMatch(/^line 1\n {2}tool +pay\n {2}first_long_name +one\n/);
});

test('a question says whatever it leaves out, and still totals every line', () => {
  const lines = Array.from({ length: 10_000 }, (_, n) => ({ args: { n }, cost: 1, reasons: n > 9997 ? ['Odd'] : [] }));
  expect(brief(planOf(lines)).split('\n').slice(-3)).toEqual([
    '… and 9,900 more lines, 2 with a reason to ask.',
    'Total: 10,000 pay (cost 10,000)',
    'Cut short; see all: toolwright plan 7',
  ]);
  expect(whole(planOf(lines))).toMatch(/\n10000 +pay +9999 +1 +Odd\.\nTotal[^\n]*$/);

  const made = Array.from({ length: 11 }, () => ({ tool: 'pay', args: {}, status: 'done' }));
  for (const plan of [planOf([{ args: { memo: 'x'.repeat(201) } }]), planOf([{ args: {} }], { made })]) {
    expect(brief(plan)).toContain('Cut short');
    expect(whole(plan)).not.toMatch(/Cut short|…|more/);
  }
});
