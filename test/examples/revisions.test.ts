import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from '@jest/globals';
import { REVISIONS } from '../../examples/revisions/wiki.ts';
import { createProject, onSharedServer } from '../support/cli.ts';

const MAIN = fileURLToPath(new URL('../../examples/revisions/main.ts', import.meta.url));
const project = createProject({}, onSharedServer());
afterAll(() => project.remove());

test('both ways count the revisions rightly, and code sends far less to the model', async () => {
  const { code, stdout } = await project.spawn(process.execPath, [MAIN, '2014-06-01']).ended;
  const [direct, fromCode] = [...stdout.matchAll(/(\d+) revisions, \d+ turns, ([\d,]+) bytes/g)].map(
    ([, count, bytes]) => ({ count: Number(count), bytes: Number(bytes.replaceAll(',', '')) }),
  );
  const { length } = REVISIONS.filter(({ timestamp }) => new Date(timestamp) < new Date('2014-06-01'));

  expect(stdout).toContain('The model is scripted.');
  expect([code, direct.count, fromCode.count]).toEqual([0, length, length]);
  expect(direct.bytes).toBeGreaterThan(JSON.stringify(REVISIONS).length);
  expect(direct.bytes / fromCode.bytes).toBeGreaterThan(50);
});

test('a date that is none is refused', async () => {
  const { code, stderr } = await project.spawn(process.execPath, [MAIN, '2014-02-30']).ended;
  expect([code, stderr]).toEqual([2, '"2014-02-30" is not a date like 2020-01-01.\n']);
});
