import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterEach, expect, test } from '@jest/globals';
import { createProject } from '../support/cli.ts';

const pathOf = (file) => fileURLToPath(new URL(`../../${file}`, import.meta.url));
const read = (file) => readFileSync(pathOf(file), 'utf8');

let project;
afterEach(() => project.remove());
const node = (...args) => project.spawn(process.execPath, args).ended;

test("the manual's sample passes under node --test, on a server of its own, and the process ends", async () => {
  project = createProject({
    'toolwright.config.ts': read('examples/starter/toolwright.config.ts'),
    'sample.test.mjs': /```js\n([^]*?)```/.exec(read('docs/testing.md'))[1],
  });
  expect(await node('--test', '--test-reporter=tap')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('# pass 2'),
  });
});

test('require loads it', async () => {
  project = createProject({ 'load.cjs': `console.log(Object.keys(require('toolwright/testing')).join());` });
  expect((await node('load.cjs')).stdout).toBe('createTestbed,scripted\n');
});

test('its types accept right use and catch a slip', async () => {
  project = createProject({
    'use.mts': `import { createTestbed, scripted } from 'toolwright/testing';
      await using testbed = await createTestbed({});
      const run = await testbed.run('Hi', { model: scripted(['Hello']), approve: ({ tool }) => tool === 'pay' });
      run.approvals[0].hint.length + run.approvals[0].colour;`,
  });
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'esnext'];
  const { stdout } = await node(pathOf('node_modules/typescript/bin/tsc'), ...flags, 'use.mts');
  expect(stdout.trim().split('\n')).toEqual([expect.stringContaining("'colour' does not exist")]);
});
