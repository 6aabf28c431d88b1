import { expect, test } from '@jest/globals';
import { answer, bank, ended, payAll } from '../recovery/support.ts';
import { harness } from '../support/harness.ts';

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
