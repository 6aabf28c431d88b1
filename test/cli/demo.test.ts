import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterEach, expect, test } from '@jest/globals';
import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { buyerScript } from '../../examples/procurement/scripted-buyer.ts';
import { createProject } from '../support/cli.ts';
import { startGeminiServer } from '../support/gemini-server.ts';

const EXAMPLE = fileURLToPath(new URL('../../examples/procurement/', import.meta.url));

let project;
afterEach(() => project.remove());

async function cheapest(file, part, quantity) {
  const rows = await parquetReadObjects({ file: await asyncBufferFromFile(file) });
  expect(rows).toHaveLength(50_000);
  const offers = rows.filter((row) => row.part === part && row.in_stock >= quantity);
  const [{ supplier, price_eur }] = offers.sort((a, b) => a.price_eur - b.price_eur);
  return { part, quantity, supplier, totalUsd: expect.closeTo(price_eur * quantity * 1.08, 1.9) };
}

async function expectPurchases({ writes }, file) {
  expect(writes.map(({ args, status, approvedBy }) => [args, status, approvedBy])).toEqual([
    [await cheapest(file, 'bolt-042', 400), 'done', 'demo approver'],
    [await cheapest(file, 'motor-117', 12), 'done', 'demo approver'],
  ]);
}

test('the demo makes its tool, buys the cheapest offers, says what is scripted and leaves nothing behind', async () => {
  project = createProject();
  const temporary = join(project.folder, 'tmp');
  mkdirSync(temporary);
  const env = { TMPDIR: temporary, TOOLWRIGHT_DATABASE_URL: 'sqlite:real.db' };
  const { code, stdout, stderr } = await project.run(['demo', '--json'], { env });
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining("the model's replies are scripted") });
  expect(stderr).toMatch(/Draft 1 of read_parquet failed its tests[^]*ran on the real sample/);

  expect(stderr).toMatch(/1 +make_purchase +bolt-042[^]*2 +make_purchase +motor-117[^]*Total: 2 make_purchase/);

  const result = JSON.parse(stdout);
  expect(result).toMatchObject({ confidence: 'low', reason: expect.stringContaining('503') });
  await expectPurchases(result, join(EXAMPLE, 'prices.parquet'));
  expect(readdirSync(project.folder).sort()).toEqual(['node_modules', 'tmp']);
  expect(readdirSync(temporary).filter((name) => name.startsWith('toolwright'))).toEqual([]);
});

test('with a key it speaks to Gemini, here a scripted server, and another price list gives another answer', async () => {
  project = createProject();
  const file = join(project.folder, 'next week.parquet');
  execFileSync(process.execPath, [join(EXAMPLE, 'generate-prices.js'), file, '2']);
  const gemini = await startGeminiServer(buyerScript);
  const running = project.run(['demo', '--json', '--file', file], { env: gemini.env });
  const { stdout, stderr } = await running.finally(() => gemini.close());
  expect(stderr).toContain('The model is Gemini.');
  const result = JSON.parse(stdout);
  expect(gemini.requests).toHaveLength(result.usage.turns + result.usage.generationCalls);
  await expectPurchases(result, file);
  expect(result.writes[1].args).not.toEqual(await cheapest(join(EXAMPLE, 'prices.parquet'), 'motor-117', 12));
});
