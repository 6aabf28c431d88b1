/** A release's runs name no config file. On the embedded server, the commands of this build still carry them on. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, jest, test } from '@jest/globals';
import { createProject } from '../support/cli.ts';
import { afterTest } from '../support/harness.ts';
import { RELEASES, unpack } from './left.ts';

jest.setTimeout(300_000);

test.each(RELEASES)('the runs that %s left in a home go on with an answer, or under a worker', async (release) => {
  const project = createProject({
    'office.mjs': readFileSync(new URL('office.js', import.meta.url)),
    'named.mjs': `import * as toolwright from 'toolwright';
      import { office } from './office.mjs';
      export default office(toolwright, '.toolwright/book.txt');`,
  });
  afterTest(() => project.remove());
  const { questions, made } = unpack(release, 'sqlite', join(project.folder, '.toolwright'));
  const named = (...args) => project.json([...args, '--config', 'named.mjs']);

  expect((await project.json(['approve', questions.confirming], 2)).error.message).toMatch(/no tool "purge"/);
  await named('approve', questions.confirming);
  expect(made('purge')).toEqual(['purge logs']);

  await project.start(['worker', '--config', 'named.mjs']).prints(/The worker is running/);
  await named('approve', questions.agent);
  expect(await named('wait', 'agent')).toMatchObject({ result: 'All three are paid.' });
  expect(made('agent')).toHaveLength(3);
});
