import { expect, test } from '@jest/globals';
import { fieldsOf, readFields } from '../../src/inbox/edit/fields.ts';
import { z } from '../../src/index.ts';

const schema = z.toJSONSchema(
  z.looseObject({
    to: z.object({ name: z.string().min(1), city: z.string().optional() }),
    amount: z.number().positive(),
    count: z.int().nullable(),
    urgent: z.boolean().default(false),
    tags: z.array(z.string()),
    memo: z.string(),
  }),
  { io: 'input' },
);
const args = {
  to: { name: 'Ada', city: '' },
  amount: 'known after line 3',
  count: 2,
  tags: [],
  memo: 'a\r\nb',
  id: '007',
};
const edit = (typed) => readFields(fieldsOf(schema, args), args, new Map(Object.entries(typed)));

test('each argument gets a field that suits its schema', () => {
  expect(
    fieldsOf(schema, args)
      .map(({ label, control }) => `${label} ${control}`)
      .join(', '),
  ).toBe('to.name text, to.city text, amount number, count number, urgent choice, tags json, memo text, id text');
});

test('an edit has all the arguments, and those that were not touched are exactly as they were', () => {
  expect(edit({})).toEqual({ args, problems: new Map() });
  expect(edit({ 'to.name': '5', count: '', urgent: 'true', tags: '["a"]', memo: '', id: '' }).args).toEqual({
    to: { name: '5', city: '' },
    amount: 'known after line 3',
    count: null,
    urgent: true,
    tags: ['a'],
    memo: '',
  });
});

test.each([
  ['amount', '1,200', 'no comma'],
  ['amount', '0x10', 'Give a number'],
  ['amount', '', 'needs a value'],
  ['amount', '0', 'more than 0'],
  ['amount', '1.000000000000000001', 'cannot keep'],
  ['count', '1.5', 'whole number'],
  ['tags', '[2512292042121000001]', 'cannot keep'],
  ['tags', '[a]', 'not JSON'],
  ['to.name', '', 'needs a value'],
])('%s cannot be %j', (label, text, problem) => {
  expect(edit({ [label]: text }).problems.get(label)).toContain(problem);
});
