/** Finding a run, and reading what it did. */
import { text } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { defineTool, scripted, z } from '../../src/index.ts';
import { until } from '../support/harness.ts';
import { follow, inspect, open, PHONE, press, shows, stopsShowing, TALL } from './browser.ts';
import { agency, doubler, served, trip } from '../http/support.ts';

const writesOn = (page) => page.getByRole('list', { name: 'Writes' }).getByRole('listitem');
const counts = (locator, amount) => until(async () => (await locator.count()) === amount);

test('one failed run is found among 150, and its page says why it failed', async () => {
  const { as, url, client, workers } = await agency();
  const { runId } = await as('backend').finish(trip());
  await workers[0].stop();
  await Promise.all(Array.from({ length: 149 }, (_, n) => client.exec(`// Report ${n}`)));

  const page = await open(url, 'ana', TALL);
  const rows = page.locator('.rows li');
  await follow(page, 'Runs');
  const seen = new Set();
  for (const turn of [1, 2, 3]) {
    await until(async () => (await rows.count()) === 50 && !seen.has(await rows.first().locator('strong').innerText()));
    for (const title of await rows.locator('strong').allInnerTexts()) seen.add(title);
    if (turn < 3) await press(page, 'Older');
  }
  expect([seen.size, await page.getByRole('button', { name: 'Older' }).isDisabled()]).toEqual([150, true]);

  await press(page, 'More filters');
  for (const narrow of [
    () => page.getByLabel('Status').selectOption('failed'),
    () => page.getByLabel('Started by').fill('backend'),
  ]) {
    await narrow();
    await counts(rows, 1);
    await press(page, 'Clear filters');
    await counts(rows, 50);
  }
  await page.getByLabel('To', { exact: true }).fill('2020-01-01');
  await shows(page, 'No run matches');
  await page.getByLabel('To', { exact: true }).fill(await page.evaluate(`new Date().toLocaleDateString('sv')`));
  await page.getByLabel('Search runs').fill('CAR left');
  await counts(rows, 1);
  await follow(page, /No car is left/);
  await page.reload();
  await shows(page, 'Line 5 of the program');
  await counts(rows, 1);
  expect(await page.getByRole('article').innerText()).toMatch(
    new RegExp(`${runId}.*Why it failed.*No car is left.*Code\\s+tool_failed.*Line\\s+5.*"nextFree": "Tuesday"`, 's'),
  );
  expect(await page.locator('.line.failed').innerText()).toContain("what: 'car'");
  await inspect(page, 'failed');
  await page.setViewportSize(PHONE.viewport);
  await inspect(page, 'phone-failed');
  await follow(page, 'All runs');
  await inspect(page, 'phone-runs');
  expect(await page.getByLabel('Search runs').inputValue()).toBe('CAR left');
});

test('every write of a long run can be reached, the failed first, and each leads to its line', async () => {
  const { as, url } = await agency();
  const code = `await Promise.allSettled(input.map((what) =>\n  tools.book({ what }),\n));`;
  const input = [...Array.from({ length: 104 }, (_, n) => `seat ${n}`), 'car', 'Électricité'];
  const { runId } = await as('ana').finish({ kind: 'program', code, input });
  const page = await open(url, 'ana', TALL);
  await page.goto(`${url}/#/runs/${runId}`);
  await shows(page, '1–20 of 106');
  expect(await writesOn(page).first().innerText()).toMatch(/failed.*"car".*line 2.*No car is left/s);
  const seen = new Set();
  const calls = () => writesOn(page).locator('code').allInnerTexts();
  for (const turn of [1, 2, 3, 4, 5, 6]) {
    if (turn > 1) await press(page, 'Next');
    await until(async () => !seen.has((await calls())[0]));
    for (const call of await calls()) seen.add(call);
  }
  expect(seen.size).toBe(106);
  await inspect(page, 'writes');
  await page.getByLabel('Writes to show').selectOption('failed');
  await counts(writesOn(page), 1);
  await page.getByLabel('Writes to show').selectOption('done');
  await page.getByLabel('Search writes').fill('électricité');
  await page.reload();
  await counts(writesOn(page), 1);

  await follow(page, 'line 2');
  expect(await page.locator('.line[aria-current]').innerText()).toMatch(
    /tools\.book.*106 writes: 105 done, 1 failed.*Électricité.*"car"/s,
  );
  await inspect(page, 'code');
});

test('a reused or conflicting write is not a plain "done", and a finished run stays current', async () => {
  const landing = Promise.withResolvers();
  const slow = defineTool({
    name: 'slow',
    description: 'Lands late',
    input: z.object({}),
    effect: 'write',
    expose: 'both',
    timeout: '50ms',
    run: () => landing.promise,
  });
  const { as, url } = await agency({ tools: [slow] });
  const ana = as('ana');
  await ana.finish({ kind: 'call', tool: 'book', args: { what: 'hotel' } });
  const { id, runId } = await ana.ask({
    kind: 'program',
    code: `await tools.book({ what: 'hotel' });\nawait tools.slow({});`,
  });
  await ana.post(`approvals/${id}/decision`, { outcome: 'not-happened' });
  await ana.result(runId);

  const page = await open(url, 'ana', TALL);
  await page.goto(`${url}/#/runs/${runId}`);
  await counts(writesOn(page), 2);
  expect(await writesOn(page).allInnerTexts()).toEqual([
    expect.stringMatching(/^failed\s+slow/),
    expect.stringMatching(/^done\s+reused.*Made by an earlier call/s),
  ]);
  landing.resolve('receipt');
  await shows(page, 'so check what was made');
  await shows(page, 'Conflict in slow');
  expect(await writesOn(page).first().innerText()).toMatch(/^done\s+in conflict/);
  expect(await writesOn(page).locator('.good').count()).toBe(0);
  await inspect(page, 'conflict');

  await follow(page, 'Audit');
  await shows(page, 'in conflict');
  await shows(page, /^reused$/);
});

test("a live run shows its files, writes, logs and errors, on its question's page too", async () => {
  const sent = Promise.withResolvers();
  const common = { description: 'A service', input: z.object({}), expose: 'both' };
  const mail = defineTool({ ...common, name: 'mail', effect: 'write', run: () => sent.promise });
  const { as, url } = await agency({ tools: [mail] });
  const code = `console.log('Checked 3 offers');
    await tools.write_file({ path: 'offers.txt', content: 'three' });
    await tools.book({ what: 'car' }).catch(() => {});
    await tools.mail({});
    await tools.buy({ part: 'van', amount: 5000 });`;
  const { runId } = (await as('ana').post('runs', { kind: 'program', code })).body;
  const page = await open(url, 'ana', TALL);
  await page.goto(`${url}/#/runs/${runId}`);
  await shows(page, /^sending$/);
  sent.resolve('sent');
  await stopsShowing(page, /^sending$/);

  for (const name of ['live', 'live-question']) {
    await shows(page, 'Checked 3 offers');
    const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'offers.txt')]);
    expect(await text(await download.createReadStream())).toBe('three');
    await writesOn(page).getByRole('button', { name: 'Details' }).click();
    expect(await writesOn(page).first().innerText()).toMatch(/line 3.*No car is left.*tool_failed.*Tuesday/s);
    await inspect(page, name);
    if (name === 'live') await follow(page, /^Buy van/).then(() => shows(page, 'What the run has done'));
  }
});

test("an agent's conversation has each program at its call, with each write and error at its line", async () => {
  const code = `await tools.book({ what: '<b>flight</b>' });\nconst offer = null;\nreturn offer.price;`;
  const turns = [
    { call: 'run_code', args: { code } },
    { call: 'buy', args: { part: 'van', amount: 5000 } },
    'The flight and the van are booked.',
  ];
  const { as, url } = await agency({ models: [scripted(turns)] });
  const { runId, id } = await as('ana').ask({ kind: 'agent', task: 'Book my trip' });
  const page = await open(url, 'dana', TALL);
  await page.goto(`${url}/#/questions/${id}`);
  await shows(page, 'Latest errors');
  await page.getByRole('complementary').getByRole('link', { name: /^3/ }).click();
  expect(await page.locator('.line[aria-current]').innerText()).toMatch(/offer\.price.*program_error/s);
  await as('dana').post(`approvals/${id}/decision`, { approved: true });
  await shows(page, 'The flight and the van are booked');
  expect(await page.locator('.conversation').innerText()).toMatch(
    /User\s+Book my trip.*run_code.*1\s+await tools\.book.*done\s+book {"what":"<b>flight<\/b>"}.*2\s+const offer.*done\s+buy.*approved by dana/s,
  );
  expect(page.url()).toContain(runId);
  await inspect(page, 'conversation');
  await page.setViewportSize(PHONE.viewport);
  await inspect(page, 'phone-conversation');
});

test('the writes and the error of a made tool are shown at their lines in it', async () => {
  const { as, url, client, questions } = await served();
  const added = await client.tools.add({
    ...doubler,
    name: 'stock',
    uses: ['buy'],
    code: `if (input.n < 0) {\n  throw new Error('Too few');\n}\nreturn tools.buy({ part: 'bolt', amount: input.n });`,
    examples: [{ input: { n: 2 }, output: 'r1', mocks: { buy: 'r1' } }],
  });
  await client.decide((await questions(added))[0].id, { approved: true });
  await added.result();
  const code = `// Stock up\n\nfor (const n of [1, 2, -1]) await tools.stock({ n });`;
  const { runId } = await as('ana').finish({ kind: 'program', code });
  const page = await open(url, 'ana', TALL);
  await page.goto(`${url}/#/runs/${runId}`);
  await shows(page, 'Line 2 of the made tool stock');
  expect(await page.locator('.line.failed').allInnerTexts()).toEqual([
    expect.stringContaining('tools.stock'),
    expect.stringContaining('Too few'),
  ]);
  await follow(page, 'Line 2 of the made tool stock');
  expect(await page.locator('.line[aria-current]').innerText()).toContain("throw new Error('Too few')");
  expect(await page.getByRole('article').innerText()).toMatch(
    /tools\.stock.*It ran 3 times.*tools\.buy.*"amount":1.*"amount":2/s,
  );
  await inspect(page, 'made-tool-code');
});

test('every version of a made tool can be read, with what it changed', async () => {
  const { url, client } = await served();
  const narrow = { ...doubler.input, properties: { n: { type: 'number', maximum: 100 } } };
  const sum = 'return input.n + input.n;';
  for (const change of [{}, { code: sum }, { code: sum, input: narrow }]) {
    await (await client.tools.add({ ...doubler, ...change })).result();
  }
  const page = await open(url, 'ana', TALL);
  const added = async () => (await page.locator('.added').allInnerTexts()).join();
  await follow(page, /^Tools$/);
  await follow(page, /double/);
  await shows(page, 'Changes from version 2');
  expect(await added()).toContain('maximum: 100');
  await follow(page, /^Version 2$/);
  await page.reload();
  await shows(page, 'Changes from version 1');
  expect(await added()).toContain(sum);
  await inspect(page, 'version');
  await follow(page, 'v1');
  await shows(page, 'Code of version 1');
  expect(await page.getByRole('article').innerText()).toMatch(
    /current one is version 3(?!.*Changes from).*input\.n \* 2/s,
  );
});

test('the audit is filtered and downloaded, leads to the code, and is summed as usage', async () => {
  const { as, url } = await agency();
  await as('acme').finish(trip());
  const { id, runId } = await as('backend').ask({
    kind: 'program',
    code: `\nawait tools.buy({ part: 'van', amount: 5000 });`,
  });
  await as('dana').post(`approvals/${id}/decision`, { approved: true });
  await as('ana').result(runId);

  const page = await open(url, 'ana');
  const rows = page.locator('tbody tr');
  await follow(page, 'Audit');
  await counts(rows, 5);
  await inspect(page, 'audit');
  await page.getByLabel('Approved by').fill('dana');
  await page.reload();
  await counts(rows, 1);
  expect(await rows.innerText()).toMatch(/"van".*done.*backend\s+dana/s);
  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download CSV')]);
  expect((await text(await download.createReadStream())).trim().split('\n')).toEqual([
    expect.stringContaining('runId'),
    expect.stringContaining(runId),
  ]);
  await follow(page, /line\s2/);
  expect(await page.locator('.line[aria-current]').innerText()).toMatch(/tools\.buy.*approved by dana/s);
  await page.goBack();
  await page.setViewportSize(PHONE.viewport);
  await counts(rows, 1);
  await inspect(page, 'phone-audit');

  await page.setViewportSize(TALL.viewport);
  await follow(page, 'Usage');
  await page.getByLabel('Sum by').selectOption('Scope');
  await counts(rows, 3);
  expect(await rows.first().innerText()).toMatch(/acme\s+1\s+0\s+0\s+3\s+240\.00/);
  await inspect(page, 'usage');
});
