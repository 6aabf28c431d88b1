import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from '@jest/globals';
import { BIN, createProject, onSharedServer } from '../support/cli.ts';

const EXAMPLE = fileURLToPath(new URL('../../examples/payables/', import.meta.url));
const sources = readdirSync(EXAMPLE).filter((name) => /\.(ts|js|md)$|^invoices/.test(name));
const files = Object.fromEntries(sources.map((name) => [name, readFileSync(join(EXAMPLE, name), 'utf8')]));
const project = createProject(files, onSharedServer());
afterAll(() => project.remove());

const [setUp, ...blocks] = [...files['README.md'].matchAll(/```sh\n([^`]*)```/g)].map(([, block]) => block);
const commands = blocks.flatMap((block) => block.trim().split(/(?<!\\)\n/));
const ASKS = /toolwright approve (\w+)/;

test("the README's commands pay six invoices once each, as two people other than the starter corrected and approved them", async () => {
  const { stdout: variables } = await project.spawn('sh', ['-c', `${setUp}env | grep -E '^(SAM|DANA|OMAR)_'`]).ended;
  const secrets = Object.fromEntries(variables.match(/.+/g).map((line) => line.split('=')));
  const env = { ...secrets, NODE: process.execPath, BIN };
  const printed = [];
  const next = () => {
    const shell = project.spawn('sh', ['-c', commands.shift().replace('toolwright', 'exec "$NODE" "$BIN"')], { env });
    printed.push(shell.output);
    return shell;
  };
  const isUnpaid = () => !existsSync(join(project.folder, 'bank.jsonl'));
  // The worker has none of the secrets.
  const [dryRun] = await Promise.all([next().ended, project.startWorker()]);
  expect(dryRun).toMatchObject({ code: 0, stderr: expect.stringContaining('nothing was written') });
  expect(files['README.md']).toContain(`\`\`\`text\n${dryRun.stdout}\`\`\``);

  const started = next();
  env.PLAN = (await started.prints(ASKS))[1];
  const [stopped, starter, unvouched] = await Promise.all([started.stop('SIGINT'), next().ended, next().ended]);
  expect(stopped).toMatchObject({ code: 130, stderr: expect.stringMatching(/Started by +sam/) });
  expect(starter).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('sam started this run') });
  expect(unvouched).toMatchObject({ code: 1, stderr: expect.stringMatching(/Nothing vouches.*TOOLWRIGHT_TOKEN/) });

  const corrected = await next().ended;
  expect(corrected).toMatchObject({ code: 0, stdout: expect.stringMatching(/new question.*dana.*1 more person/) });
  expect(corrected.stdout).not.toContain('Approved');
  const [stale, saved] = await Promise.all([project.json(['approve', env.PLAN], 1), next().ended]);
  env.PLAN = ASKS.exec(corrected.stdout)[1];
  expect([stale.next, saved.code]).toEqual([env.PLAN, 0]);
  expect(project.read('march.csv')).toMatch(/INV-5526,Dogwood Tools,PO-704,845,.*edited by dana/);
  expect(isUnpaid()).toBe(true);

  expect(await next().ended).toMatchObject({ code: 0, stdout: 'Approved: the plan, in run march.\n' });
  const done = await next().ended;
  expect(JSON.parse(done.stdout).skipped).toEqual(['INV-7730']);
  expect(done.stderr).toMatch(/"amount":845}: done, edited, approved by dana and omar/);
  const transfers = project
    .read('bank.jsonl')
    .match(/.+/g)
    .map((line) => JSON.parse(line));
  expect(transfers.map(({ invoice, amount }) => [invoice, amount])).toEqual([
    ['INV-2041', 312.4],
    ['INV-7730', 2180],
    ['INV-0918', 640],
    ['INV-5526', 845],
    ['INV-3307', 24_800],
    ['INV-1184', 96.5],
  ]);
  expect(commands).toEqual([]);
  for (const secret of Object.values(secrets)) expect(JSON.stringify(printed)).not.toContain(secret);
}, 300_000);
