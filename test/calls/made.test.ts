import { expect, test } from '@jest/globals';
import { defineTool, ToolError, z } from '../../src/index.ts';
import { workshop } from '../authoring/support.ts';

const refuse = defineTool({
  name: 'refuse',
  description: 'Refuses',
  input: z.object({}),
  effect: 'read',
  run: () => {
    throw new ToolError('Over your quota: see our limits.', { code: 'limit_exceeded' });
  },
});

test("whether a failure is a made tool's own does not rest on its wording", async () => {
  const { add, call, tools } = await workshop({ tools: [refuse], limits: { logKb: 1 } });
  const examples = [{ input: { how: 'fine' }, output: 1 }];
  const inner = `if (input.how === 'loud') console.log('x'.repeat(2000)); return 1;`;
  await add({ name: 'inner', description: 'Prints', examples, code: inner });
  const code = `if (input.how === 'quota') await tools.refuse({});
    if (input.how === 'reworded') await tools.inner({ how: 'loud' }).catch((error) => {
      error.message = 'Failed. ' + error.message;
      throw error;
    });
    return tools.inner(input);`;
  await add({ name: 'outer', description: 'Calls others', examples, uses: ['inner', 'refuse'], code });

  for (const how of ['loud', 'reworded']) {
    expect((await call('outer', { how })).error).toMatchObject({ limit: 'logKb', madeTool: 'outer' });
  }
  expect((await call('outer', { how: 'quota' })).error.code).toBe('limit_exceeded');
  expect((await tools.show('inner')).usage).toMatchObject({ calls: 2, failures: 2 });
  expect((await tools.show('outer')).usage).toMatchObject({ calls: 3, failures: 0 });
});

test('a table past a limit counts against the made tool that reads it', async () => {
  const { add, call, tools } = await workshop({ limits: { resultMb: 1 } });
  const examples = [{ input: { path: 'a.csv' }, output: 0, mocks: { read_table: [] } }];
  const code = 'return (await tools.read_table(input)).length;';
  await add({ name: 'rows', description: 'Counts rows', examples, uses: ['read_table'], code });
  const files = [{ path: 'a.csv', data: Buffer.from(`${'n'.repeat(100)}\n${'1\n'.repeat(20_000)}`) }];
  expect((await call('rows', { path: 'a.csv' }, { files })).error).toMatchObject({ limit: 'resultMb' });
  expect((await tools.show('rows')).usage).toMatchObject({ failures: 1 });
});
