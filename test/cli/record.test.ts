import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { onSharedServer } from '../support/cli.ts';
import { paste } from './paste.ts';
import { ASKS, createShop, tokenOf, WITH_TOKENS } from './shop.ts';

jest.setTimeout(300_000);

const shop = createShop({ ...onSharedServer(), ...WITH_TOKENS });
afterAll(() => shop.remove());

beforeAll(async () => {
  await shop.startWorker();
  shop.write(
    'batch.js',
    `await tools.buy({ part: 'nut\\u009b2J', amount: 5 });
await tools.buy({ part: 'motor', amount: 2000 }); // \u001b[2J
throw new Error('Out of Zinc');`,
  );
  const batch = shop.start(['exec', 'batch.js', '--id', '=batch', ...tokenOf('dana')]);
  await shop.run(['approve', (await batch.prints(ASKS))[1], ...tokenOf('omar')]);
  await batch.ended;
  await shop.json(['run', 'What does a nut cost?', '--id', 'nut-price', '--scope', 'acme']);
});

const printed = async (...words) => (await shop.run(words)).stdout;

test('show --code puts each write under its line, and prints a conversation, all as text', async () => {
  const [program, agent] = await Promise.all(['=batch', 'nut-price'].map((id) => printed('show', id, '--code')));
  expect(program).toMatch(
    /2 │ await tools.buy.*\n +↳ buy \{"part":"motor".*: done, approved by omar, key \w+\n +3 │ throw.*\n +↳ stopped/,
  );
  expect(agent).toMatch(/│ What does a nut cost\?[^]*The model calls get_price[^]*get_price gave:\n +│ 3000/);
  expect(program + agent).not.toMatch(/(?!\n)\p{Cc}/u);
});

test('runs finds a failed run and says why, and each list gives the command for its next page', async () => {
  const [found, runs, audit] = await Promise.all([
    printed('runs', '--search', 'zinc', '--since', '1h'),
    shop.run(['runs', '--limit', '1']),
    shop.run(['audit', '--limit', '1', '--started-by', 'dana']),
  ]);
  expect(found).toMatch(/^RUN.*\n=batch +failed.*\n +↳ program_error: .*Out of Zinc\n$/);
  expect(audit.stdout).toMatch(/=batch +2 +default +dana +buy +done +omar/);
  const next = await Promise.all([runs, audit].map(({ stderr }) => paste(shop, /More: (.*)/.exec(stderr)[1])));
  expect(next).toMatchObject([
    { stdout: expect.stringContaining('=batch'), stderr: '' },
    { stdout: expect.stringContaining('nut\\u009b2J'), stderr: '' },
  ]);
});

test('the audit is CSV or JSON lines, usage is summed, and prune says what it would remove', async () => {
  const [csv, lines, usage, prune, vague] = await Promise.all([
    printed('audit', '--format', 'csv', '--approver', 'omar'),
    printed('audit', '--format', 'jsonl'),
    printed('usage', '--by', 'scope,day', '--timezone', 'Europe/Paris'),
    printed('prune', '--older-than', '1ms', '--dry-run', '--export', 'old.csv'),
    shop.run(['audit', '--format', 'csv', '--since', '1/2/2026']),
  ]);
  expect(csv).toMatch(/^\uFEFFat,runId,.*\r\n[^,]+,'=batch,default,dana,buy,.*\r\n$/);
  expect(
    lines
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).args.part),
  ).toEqual(['motor', 'nut\u009b2J']);
  expect(usage).toMatch(/^SCOPE +DAY \(Europe\/Paris\)[^]*\nTotal +2 +[1-9][\d,]* +[1-9]\d* +2 +0\n$/);
  expect(prune).toContain('2 writes in the audit');
  expect(shop.read('old.csv')).toContain(csv);
  expect(vague).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('which part is the month') });
});

test('help goes as deep as it is asked', async () => {
  const [deep, unknown] = await Promise.all([
    printed('help', 'schedule', 'create'),
    shop.run(['help', 'schedule', 'x']),
  ]);
  expect(deep).toContain('--cron');
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('no command "schedule x"') });
});
