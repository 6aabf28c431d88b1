import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from '@jest/globals';
import { createProject, onSharedServer } from '../support/cli.ts';

const project = createProject({}, onSharedServer());
afterAll(() => project.remove());

test('the refund example pays once for each order, keeps customers and merchants apart, and prints what its README shows', async () => {
  const main = fileURLToPath(new URL('../../examples/refunds/main.ts', import.meta.url));
  const { code, stdout } = await project.spawn(process.execPath, [main]).ended;

  expect(stdout.split('The provider paid:\n')[1].match(/\$.*/g)).toEqual([
    '$40 for order 17 of acme',
    '$25 for order 17 of globex',
    '$900 for order 18 of acme',
  ]);
  expect(stdout).toMatch(/ben-at-acme: .*\n.*You have no order 17/);
  expect(stdout).toMatch(/staff-at-globex approves: not_found\n.*staff-at-acme approves: accepted/);
  expect(readFileSync(main.replace(/main\.ts$/, 'README.md'), 'utf8')).toContain(stdout);
  expect(code).toBe(0);
});
