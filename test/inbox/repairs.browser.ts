import { expect, test } from '@jest/globals';
import { defineCascade, ToolError, z } from '../../src/index.ts';
import { inspect, open, PHONE } from './browser.ts';
import { served } from '../http/support.ts';

test('a tenant settles the write that a cancelled run left unknown, and resets its own breaker', async () => {
  const quote = defineCascade({
    name: 'quote',
    description: 'A price',
    input: z.object({}),
    effect: 'read',
    strategies: [{ name: 'live', level: 'ideal', run: () => Promise.reject(new ToolError('HTTP 503')) }],
  });
  const { as, url, client } = await served({ tools: [quote] });
  await Promise.all(['acme', 'globex'].map((name) => as(name).finish({ kind: 'call', tool: 'quote' })));
  await as('acme').ask({ kind: 'call', tool: 'wire', args: { amount: 5 }, id: 'left' });
  await as('acme').post('runs/left/cancel');

  const page = await open(url, 'acme', PHONE);
  await page.goto(`${url}/#/runs/left`);
  const happened = page.getByRole('button', { name: 'It happened' });
  await happened.waitFor();
  await inspect(page, 'phone-left');
  page.once('dialog', (dialog) => dialog.accept());
  await happened.click();
  await happened.waitFor({ state: 'detached' });
  expect((await as('acme').result('left')).writes).toMatchObject([{ status: 'done' }]);

  await page.getByRole('link', { name: 'Breakers' }).click();
  await page.getByText('in scope acme').waitFor();
  await page.getByRole('button', { name: 'Reset' }).click();
  await page.getByText('No source is failing').waitFor();
  expect(await client.breakers.list()).toMatchObject([{ scope: 'globex' }]);
});
