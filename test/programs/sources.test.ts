import { expect, jest, test } from '@jest/globals';
import { ProgramSources } from '../../src/store/programs.ts';
import { answer, bank, ended, payAll } from '../recovery/support.ts';
import { afterTest, harness } from '../support/harness.ts';

test('the record has each made tool that ran, at the line that called it, and one that only reads once', async () => {
  const h = await harness({ tools: bank().tools });
  const common = { description: 'A made tool', input: { type: 'object' }, examples: [] };
  const writing = await h.client.tools.add({ ...common, name: 'pay_a', uses: ['pay'], code: payAll('a') });
  await answer(h, writing);
  await writing.result();
  const examples = [{ input: {}, output: 7 }];
  await ended(h.client.tools.add({ ...common, name: 'seven', uses: [], code: 'return 3 + 4;', examples }));

  const run = await ended(h.client.exec('for (const _ of [1, 2, 3]) await tools.seven({});\n\nawait tools.pay_a({});'));
  expect((await run.code()).programs).toMatchObject([
    { path: '0' },
    { tool: 'seven', source: 'return 3 + 4;' },
    { tool: 'pay_a', version: 1, calledAt: { path: '0', line: 3 }, writes: [{ tool: 'pay', line: 1 }] },
  ]);
});

test('a made tool that only reads is on record, though the store failed at its first use', async () => {
  const h = await harness({});
  const seven = { name: 'seven', description: 'A made tool', input: { type: 'object' }, uses: [], code: 'return 7;' };
  await ended(h.client.tools.add({ ...seven, examples: [{ input: {}, output: 7 }] }));
  const add = jest.spyOn(ProgramSources.prototype, 'add');
  afterTest(() => add.mockRestore());
  add.mockRejectedValueOnce(new Error('database is locked'));

  const run = await ended(h.client.call('seven', {}));
  expect(await run.result()).toMatchObject({ status: 'completed', result: 7 });
  expect((await run.code()).programs).toMatchObject([{ tool: 'seven', source: 'return 7;' }]);
});
