import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { defineCascade, defineTool, scripted, ToolError } from '../../src/index.ts';
import { harness, until } from '../support/harness.ts';
import { answer, bank, ended, payAll, statuses, undone } from './support.ts';

const STAMPED = `for (const to of input.names) {
  await tools.pay({ to, memo: Date.now() + ' ' + Math.random() });
  console.log(to);
}
return 'all paid';`;

test('a program goes on from the call that stopped it, however often, and each run is resumed once', async () => {
  const { tools, log, refuse } = bank();
  let reads = 0;
  const payees = defineTool({
    name: 'payees',
    description: 'List payees',
    effect: 'read',
    input: z.object({}),
    run: () => reads++,
  });
  const h = await harness({ tools: [...tools, payees] });
  refuse.add('b').add('d');
  const options = { input: { names: ['a', 'b', 'c', 'd'] }, context: { user: 'u' }, scope: 's' };
  const first = await ended(h.client.exec(`await tools.payees({}); ${STAMPED}`, options));
  expect(await first.previewResume()).toMatchObject({
    done: [{ args: { to: 'a' } }],
    code: 'optional',
    how: expect.stringContaining('The bank refused b.'),
  });

  const unchanged = await ended(first.resume());
  expect(unchanged.end.error).toMatchObject({ message: 'The bank refused b.', line: 2 });
  refuse.delete('b');
  const both = await Promise.allSettled([unchanged.resume(), unchanged.resume()]);
  expect(both.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  const second = both.find((each) => each.status === 'fulfilled')!.value;
  expect(statuses(await second.result())).toEqual(['done', 'done', 'failed']);
  await expect(first.resume()).rejects.toThrow(`went on as "${second.id}"`);

  refuse.clear();
  const last = await ended(second.resume({ id: 'last' }));
  expect(last.end).toMatchObject({ result: 'all paid', confidence: 'high', logs: ['a', 'b', 'c', 'd'] });
  expect(await last.summary()).toMatchObject({
    kind: 'program',
    resumes: second.id,
    context: { user: 'u' },
    scope: 's',
  });
  expect((await second.resume({ id: 'last' })).attached).toBe(true);
  await expect(last.resume()).rejects.toThrow('it has completed');
  expect([log, reads]).toEqual([['a', 'b', 'c', 'd'], 1]);

  await undone(h, last);
  expect(log.slice(4)).toEqual(['d', 'c', 'b', 'a'].map((name) => `undo id-${name}`));
});

test.each([
  [
    'Promise.all',
    `return (await Promise.all(input.names.map((to) => tools.pay({ to, memo: String(Math.random()) })))).length`,
  ],
  [
    'allSettled and an error of its own',
    `const all = await Promise.allSettled(input.names.map((to) => tools.pay({ to })));
     if (all.some(({ reason }) => reason)) throw new Error('Some failed'); return all.length`,
  ],
])('writes that were made beside the failure are reused with no question: %s', async (_how, code) => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  const names = ['a', 'b', 'c', 'd', 'e'];
  refuse.add('b').add('d');
  const run = await ended(h.client.exec(code, { input: { names } }));
  refuse.clear();
  expect((await ended(run.resume())).end).toMatchObject({ result: 5, confidence: 'high' });
  expect(log.sort()).toEqual(names);
});

test('a failure that was caught and made up for is not tried again', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  refuse.add('a').add('b');
  const code = `await tools.pay({ to: 'a' }).catch(() => tools.notify({ text: 'cheque for a' })); await tools.pay({ to: 'b' });`;
  const run = await ended(h.client.exec(code));
  refuse.clear();
  expect((await ended(run.resume())).end.status).toBe('completed');
  expect(log).toEqual(['note cheque for a', 'b']);
});

test('a failure that was answered with a write and then thrown asks before it is tried again', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  refuse.add('a');
  const code = `try { ${payAll('a', 'b')} } catch (error) { await tools.notify({ text: 'cheque' }); throw new Error('Failed: ' + error.message); }`;
  const run = await ended(h.client.exec(code));
  refuse.clear();
  const refused = await run.resume();
  await h.questions(refused);
  await refused.cancel();
  await refused.result();
  const resumed = await refused.resume();
  expect((await answer(h, resumed)).hint).toContain('made other writes after the call that failed');
  expect(await resumed.result()).toMatchObject({
    confidence: 'medium',
    reason: expect.stringContaining('1 write of notify'),
  });
  expect(log).toEqual(['note cheque', 'a', 'b']);
});

test('a timeout that ran out while the run lay stopped does not beat the call', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  refuse.add('a');
  const run = await ended(
    h.client.exec(`return Promise.race([tools.pay({ to: 'a' }), sleep(4000).then(() => 'too late')])`),
  );
  const due = Date.parse((await run.summary()).finishedAt!) + 4000;
  await until(() => Date.now() > due);
  refuse.clear();
  expect((await ended(run.resume())).end.result).toEqual({ id: 'id-a' });
  expect(log).toEqual(['a']);
});

test('corrected code reuses each done write once, and asks while one is unmatched', async () => {
  const { tools, log } = bank({ repeatable: true });
  const h = await harness({ tools });
  const run = await ended(
    h.client.exec(`for (const to of ['a', 'a', 'b']) await tools.pay({ to }); null.oops;`, { input: 7 }),
  );
  expect((await run.previewResume()).how).toContain('failed in its own code');

  expect((await ended(run.resume({ code: 'for (' }))).end.error?.message).toContain('The corrected code was not run');
  const respelt = await run.resume({ code: payAll('a', 'a', 'B') });
  expect((await answer(h, respelt, { approved: false })).hint).toMatch(
    /1 write of pay that no call has matched.*It made: \{"to":"b"\}/,
  );
  await respelt.result();
  const code = `await Promise.all(['c', 'a', 'a', 'a', 'b'].map((to) => tools.pay({ to }))); return input;`;
  const { end } = await ended(respelt.resume({ code }));
  expect(end).toMatchObject({ result: 7, confidence: 'high' });
  expect(end.writes.filter(({ reused }) => reused)).toHaveLength(3);
  expect(log.sort()).toEqual(['a', 'a', 'a', 'b', 'c']);
});

test('a job with undone writes resumes only with code, which makes them anew', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  refuse.add('b');
  const run = await ended(h.client.exec(payAll('a', 'b'), { atomic: true }));
  refuse.clear();
  await expect(run.resume()).rejects.toThrow('--code');
  expect(await run.previewResume()).toMatchObject({ code: 'required', done: [] });
  expect((await ended(run.resume({ code: payAll('a', 'b') }))).end.status).toBe('completed');
  expect(log).toEqual(['a', 'undo id-a', 'a', 'b']);
});

test.each([
  ['happened', ['a', 'b']],
  ['not-happened', ['a', 'a', 'b']],
] as const)('an open write is settled first: %s', async (outcome, sent) => {
  const { tools, log, lose } = bank({ timeout: '200ms' });
  const h = await harness({ tools });
  lose.add('a');
  const run = await h.client.exec(payAll('a', 'b'));
  await h.questions(run);
  await run.cancel();
  await run.result();
  lose.clear();
  expect((await run.previewResume()).open).toMatchObject([{ status: 'unknown' }]);
  const resumed = await run.resume();
  await answer(h, resumed, outcome === 'happened' ? { outcome, result: { id: 'id-a' } } : { outcome });
  expect(await resumed.result()).toMatchObject({ result: ['id-a', 'id-b'], confidence: 'high' });
  expect(log).toEqual(sent);
});

test('a terminated program runs from the top, and reuses what it wrote', async () => {
  const { tools, log } = bank({ confirm: ({ to }: { to: string }) => to === 'b' });
  const h = await harness({ tools });
  const run = await h.client.exec(payAll('a', 'b'));
  await h.questions(run);
  await h.temporal.workflow.getHandle(run.id).terminate();
  await run.result();
  const resumed = await run.resume();
  expect((await answer(h, resumed)).hint).toBe('Allow pay?');
  expect((await resumed.result()).writes).toMatchObject([{ reused: true }, { status: 'done' }]);
  expect(log).toEqual(['a', 'b']);
});

test('a plan keeps its unused lines, the one that failed and its strikes', async () => {
  const { tools, log, refuse } = bank({ confirm: true });
  const h = await harness({ tools });
  refuse.add('b');
  const code = `let memo; for (const to of ['a', 'b', 'c', 'd']) {
    try { memo = (await tools.pay({ to, memo })).id } catch (error) { if (error.code !== 'denied') throw error }
  }`;
  const run = await h.client.exec(code, { plan: true });
  await answer(h, run, { approved: true, by: 'dana', strike: [4] });
  await run.result();
  expect((await run.previewResume()).unusedLines).toBe(2);
  refuse.clear();
  const { end } = await ended(run.resume());
  expect(end.writes).toMatchObject([
    { args: { to: 'b', memo: 'id-a' }, approvedBy: 'dana', status: 'done' },
    { args: { to: 'c', memo: 'id-b' }, approvedBy: 'dana', status: 'done' },
    { status: 'denied' },
  ]);
  expect(log).toEqual(['a', 'b', 'c']);
});

test.each([undefined, payAll('a', 'b', 'c')])('with plan, only the writes that are left are shown', async (code) => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  refuse.add('b');
  const run = await ended(h.client.exec(payAll('a', 'b', 'c')));
  refuse.clear();
  const resumed = await run.resume({ plan: true, code });
  expect((await answer(h, resumed)).lines).toMatchObject(['b', 'c'].map((to) => ({ args: { to }, reasons: [] })));
  expect((await resumed.result()).result).toEqual(['id-a', 'id-b', 'id-c']);
  expect(log).toEqual(['a', 'b', 'c']);
});

test('a call of a made tool is resumed inside it, with the same random numbers', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  const code = `for (const to of ['a', 'b']) await tools.pay({ to, memo: String(Math.random()) }); return 'paid';`;
  const adding = await h.client.tools.add({
    name: 'pay_two',
    description: 'Pay a and b',
    input: { type: 'object' },
    uses: ['pay'],
    code,
    examples: [],
  });
  await answer(h, adding);
  await adding.result();
  refuse.add('b');
  const run = await ended(h.client.call('pay_two'));
  refuse.clear();
  await expect(run.resume({ code })).rejects.toThrow('only for a program');
  expect((await ended(run.resume())).end).toMatchObject({
    result: 'paid',
    writes: [{ reused: true }, { status: 'done' }],
  });
  expect(log).toEqual(['a', 'b']);
});

test('an agent goes on from its last turn, with the results that it had not yet been given', async () => {
  const { tools, log } = bank();
  let isDown = true;
  const model = scripted(({ request: { messages } }) => {
    if (messages.length === 1) return { calls: [{ name: 'pay', args: { to: 'a' } }] };
    if (isDown) throw new Error('The model is down.');
    return JSON.stringify(messages.slice(2));
  });
  const h = await harness({ tools, models: [model], modelPatience: { outage: '10ms' } });
  const run = await ended(h.client.run('Pay a', { files: [{ path: 'note.txt', data: 'hello' }] }));
  expect(run.end.error?.code).toBe('model_failed');
  isDown = false;
  const resumed = await ended(run.resume());
  expect(resumed.end.error).toBeUndefined();
  expect(JSON.parse(resumed.end.result as string)).toMatchObject([
    { role: 'tool', replies: [{ text: '{"id":"id-a"}', isError: false }] },
    { role: 'user', text: expect.stringContaining('pay {"to":"a"}: done') },
  ]);
  expect(Buffer.from(await resumed.readFile('note.txt')).toString()).toBe('hello');
  expect(log).toEqual(['a']);
});

test('a resume that its worker refuses leaves the run free to be resumed', async () => {
  const { tools, refuse } = bank();
  const h = await harness({ tools }, { workers: 0 });
  await h.startWorker({ approvals: { settle: { notRequester: true } } });
  refuse.add('a');
  const run = await ended(h.client.exec(payAll('a'), { by: 'sam' }));
  refuse.clear();
  expect((await ended(run.resume())).end.error?.code).toBe('not_allowed');
  expect((await ended(run.resume({ by: 'lee' }))).end.status).toBe('completed');
});

test("a resumed agent's answer is checked by the refinements of the client that started it", async () => {
  let isDown = true;
  const model = scripted(({ turn }) => {
    if (isDown) throw new Error('The model is down.');
    return { json: { n: turn + 1 } };
  });
  const h = await harness({ models: [model] });
  const run = await ended(h.client.run('Pick', { output: z.object({ n: z.number().refine((n) => n % 2 === 0) }) }));
  isDown = false;
  expect((await ended(run.resume())).end.result).toEqual({ n: 2 });
});

test('a run that is reset after it was resumed asks before any new write', async () => {
  const { tools, log, refuse } = bank();
  const h = await harness({ tools });
  refuse.add('b');
  const code = `for (const to of input) await tools.pay({ to, memo: String(Date.now()) }).catch((error) => {
    if (error.code !== 'denied') throw error;
  });`;
  const run = await ended(h.client.exec(code, { input: ['a', 'b', 'c'] }));
  refuse.clear();
  const resumed = await ended(run.resume());
  const reset = await h.reset(run.id);
  await until(async () => (await run.status()) === 'waiting');
  for (const to of ['b', 'c']) {
    expect(await answer(h, run, { approved: false })).toMatchObject({
      args: { to },
      hint: expect.stringContaining(resumed.id),
    });
  }
  await reset.result();
  expect(log).toEqual(['a', 'b', 'c']);
});

test('a cascade that fell back is reused as it was, though its first strategy now works', async () => {
  const { tools, log, refuse } = bank();
  const book = defineCascade({
    name: 'book',
    description: 'Book a room',
    effect: 'write',
    expose: 'both',
    input: z.object({}),
    strategies: [
      {
        name: 'direct',
        level: 'ideal',
        run: () => (refuse.size > 0 ? Promise.reject(new ToolError('full')) : log.push('direct')),
      },
      { name: 'agency', level: 'good', run: () => log.push('agency') },
    ],
  });
  const h = await harness({ tools: [...tools, book] });
  refuse.add('a');
  const code = `const [room, paid] = await Promise.allSettled([tools.book({}), tools.pay({ to: 'a' })]); if (paid.reason) throw paid.reason; return room.value.strategy;`;
  const run = await ended(h.client.exec(code));
  refuse.clear();
  expect((await ended(run.resume({ code }))).end).toMatchObject({ result: 'agency', confidence: 'medium' });
  expect(log).toEqual(['agency', 'a']);
});

test('a write that was denied as a possible repeat asks again at the next resume', async () => {
  const { tools, log } = bank();
  const h = await harness({ tools });
  let run = await ended(h.client.exec(`await tools.pay({ to: 'bob' }); null.oops;`));
  for (const code of [payAll('Bob'), undefined]) {
    const resumed = await run.resume({ code });
    expect((await answer(h, resumed, { approved: false })).hint).toContain('no call has matched');
    run = await ended(Promise.resolve(resumed));
  }
  expect(log).toEqual(['bob']);
});

test('a run does not go on from a result that it reused, and that its maker has undone', async () => {
  const { tools, log, refuse } = bank({ key: ({ to }: { to: string }) => to });
  const h = await harness({ tools });
  const maker = await ended(h.client.call('pay', { to: 'a' }));
  refuse.add('b');
  const run = await ended(h.client.exec(payAll('a', 'b')));
  refuse.clear();
  await undone(h, maker);
  await expect(run.resume()).rejects.toThrow('--code');
  await ended(run.resume({ code: payAll('a', 'b') }));
  expect(log).toEqual(['a', 'undo id-a', 'a', 'b']);
});

test('the preview says when a struck line would stop the program again', async () => {
  const h = await harness({ tools: bank().tools });
  const run = await h.client.exec(payAll('a', 'b'), { plan: true });
  await answer(h, run, { approved: true, strike: [2] });
  await run.result();
  expect((await run.previewResume()).how).toContain('a line that was struck');
});
