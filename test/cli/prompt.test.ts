import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { changesOf, describeEdits } from '../../src/cli/changes.ts';
import { redirectNotes } from '../../src/cli/output.ts';
import { converse } from '../../src/cli/prompt.ts';
import { movesRun } from '../../src/cli/votes.ts';

const notes = [];
beforeAll(() => redirectNotes((text) => notes.push(text)));
afterAll(() => redirectNotes(undefined));

const inputs = {
  pay: { properties: { to: { type: 'string' }, amount: { type: 'number' }, memo: { type: 'string' } } },
};
const plan = {
  kind: 'plan',
  inputs,
  lines: [
    { line: 1, tool: 'pay', args: { to: 'ANA', amount: 5 }, given: { to: 'ana', amount: 5 }, reasons: [] },
    { line: 2, tool: 'pay', args: { to: 'known after line 1', amount: 6 }, reasons: [] },
    { line: 3, tool: 'pay', args: { to: 'ben', amount: 7 }, reasons: [] },
  ],
};

async function type(question, typed, refused) {
  const prompts = [];
  const answer = await converse(async (text) => (prompts.push(text), typed.shift()), question, refused);
  return { answer, last: prompts.at(-1) };
}

test('a person strikes, edits field by field and takes a change back, and the last prompt says what a yes does', async () => {
  const typed = ['strike 2-3', 'keep 2', 'edit 1', '', '50', '007', 'edit 2', '', '60', '', 'y'];
  expect(await type(plan, typed)).toEqual({
    answer: {
      approved: true,
      strike: [3],
      edits: { 1: { to: 'ana', amount: 50, memo: '007' }, 2: { to: 'known after line 1', amount: 60 } },
    },
    last: 'Approve, with line 3 struck and lines 1-2 edited? [y/n] ',
  });
});

test('a slip changes nothing and is explained, and a no drops the changes', async () => {
  const slips = ['strike 1,4', 'strike', 'edit 1 {amount: 1}', 'edit 1', '', 'lots', 'yes please'];
  expect((await type(plan, [...slips])).last).toBe('Approve? [y/n] ');
  expect(notes.join('\n')).toMatch(
    /no line 4[^]*takes line numbers[^]*double quotes[^]*value of amount[^]*Type y or n/,
  );
  expect((await type(plan, ['strike 1', 'n', 'too dear'])).answer).toEqual({ approved: false, note: 'too dear' });
});

test('after an answer that did not fit, its strikes are still there', async () => {
  const refused = { approved: true, strike: [1], edits: { 3: { amount: -1 } } };
  expect((await type(plan, ['keep 3', 'y'], refused)).answer).toEqual({ approved: true, strike: [1], edits: {} });
});

test('a single call is edited only if it has a form', async () => {
  const call = { kind: 'call', tool: 'pay', args: { to: 'ana', amount: 5 } };
  const typed = ['edit {"to":"ben","amount":4}', 'y'];
  expect((await type({ ...call, inputs }, [...typed])).answer).toEqual({
    approved: true,
    args: { to: 'ben', amount: 4 },
  });
  expect((await type(call, [...typed])).answer).toEqual({ approved: true });
});

test('--strike takes lists and ranges, and --edit is repeated', async () => {
  expect(await changesOf({ strike: ['7, 2', '3-5,4'], edit: ['1={"a":"x=y"}', '9={}'] })).toEqual({
    strike: [2, 3, 4, 5, 7],
    edits: { 1: { a: 'x=y' }, 9: {} },
  });
});

test.each([
  ...['', '0', '9-3', '2,', 'two', '1-99999999999'].map((text) => [{ strike: [text] }, /takes line numbers/]),
  [{ edit: ['{"a":1}'] }, /takes a line's number/],
  [{ edit: ['1=[]'] }, /must be a JSON object/],
  [{ edit: ['1={"id":12345678901234567891}'] }, /12345678901234567891/],
  [{ edit: ['1={}', '01={}'] }, /two edits/],
  [{ strike: ['1-3'], edit: ['2={}'] }, /both struck and edited/],
])('%j is refused', async (flags, message) => {
  await expect(changesOf(flags)).rejects.toThrow(message);
});

test('only an answer that ends or changes a question needs a worker', () => {
  const rule = { role: 'finance', quorum: 2 };
  const after = (...voters) => ({
    rules: [rule],
    votes: voters.map((by) => ({ by })),
    needs: [{ ...rule, voters, missing: 2 - voters.length }],
  });
  const [dana, yes] = [{ by: 'Dana', roles: ['finance'] }, { approved: true }];
  expect(movesRun({}, undefined, yes, false)).toBe(true);
  expect(movesRun(after('omar'), dana, yes, false)).toBe(true);
  expect(movesRun(after(), dana, yes, true)).toBe(true);
  expect(movesRun(after(), dana, { approved: false }, false)).toBe(true);
  expect(movesRun(after(), dana, yes, false)).toBe(false);
  expect(movesRun(after('dana'), dana, yes, false)).toBe(false);
  expect(movesRun(after('omar'), undefined, yes, false)).toBe(false);
});

test('an edit is told field by field, with what it left out', () => {
  const lines = [
    { line: 1, args: { invoice: 'K', amount: 500, memo: 'x' }, given: { invoice: 'K', amount: 5, memo: 'x' } },
  ];
  expect(describeEdits({ lines }, { edits: { 1: { invoice: 'L', amount: 5 } } })).toEqual([
    'Line 1: invoice "K" → "L", memo "x" → (left out)',
  ]);
});
