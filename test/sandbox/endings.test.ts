import { describe, expect, test } from '@jest/globals';
import { useSandbox } from './support.ts';

const { run } = useSandbox();

/** Runs a program whose `order` waits for ever, as for a yes that nobody gives. Timers are skipped while no call is open. */
async function play(source, sleeps: 'skip' | 'wait' = source.includes('order') ? 'wait' : 'skip') {
  const saved = [];
  const tools = { save: ({ id }) => saved.push(id), order: () => new Promise(() => {}) };
  return { ...(await run(source, { tools, sleeps, limits: { calls: 50_000 } })), saved };
}

/** All but the value of its last line. */
async function effectsOf(...given: Parameters<typeof play>) {
  const { value: _value, ...effects } = await play(...given);
  return effects;
}

const MAIN = 'async function main() { await tools.echo(); await tools.save({ id: 1 }); return 7 }\n';
const EACH = '[1, 2].forEach(async (id) => { await tools.echo({ id }); await tools.save({ id }) });\n';
/** Two at a time, with no await of those that are left. */
const POOL = `const pool = new Set();
  for (const id of [1, 2, 3]) {
    const work = (async () => { for (let n = 0; n < id * 9; n++) await tools.echo(); await tools.save({ id }); pool.delete(work) })();
    if (pool.add(work).size === 2) await Promise.race(pool);
  }`;
const DAY = 86_400_000;

/** Ways to stop waiting for `work()` after 5 ms. */
const DEADLINES = [
  ['a race', 'await Promise.race([work(), sleep(5).then(() => "late")]);'],
  ['Promise.any', 'await Promise.any([work(), sleep(5)]);'],
  ['a race of a chain', 'await Promise.race([work().then(() => tools.save({ id: 9 })).finally(() => {}), sleep(5)]);'],
  [
    'a race of an async function',
    'await Promise.race([(async () => { await tools.echo(); await work() })(), sleep(5)]);',
  ],
  ['a race of a returned promise', 'await Promise.race([(async () => work())(), sleep(5)]);'],
  ['a race of Promise.all', 'await Promise.race([Promise.all([work(), work()]), sleep(5)]);'],
  ['a race of Promise.allSettled', 'await Promise.race([Promise.allSettled([work(), work()]), sleep(5)]);'],
  [
    'a race of a generator',
    'async function* all() { yield await work() } await Promise.race([(async () => { for await (const _ of all()); })(), sleep(5)]);',
  ],
  [
    'a race with handlers on the side',
    'const p = work(); p.then(() => {}); await Promise.race([p, sleep(5)]); p.catch(() => {}); p.finally(() => {});',
  ],
  [
    'a race with a rejection',
    'await Promise.race([work(), new Promise((_, no) => setTimeout(() => no(1), 5))]).catch(() => {});',
  ],
  [
    'a hand-made deadline',
    'await new Promise((yes, no) => { setTimeout(() => no(1), 5); work().then((v) => yes(v), (e) => no(e)) }).catch(() => {});',
  ],
  [
    'a hand-made deadline around an async function',
    'await new Promise((yes) => { sleep(5).then(() => yes()); (async () => yes(await work()))() });',
  ],
  [
    'Promise.withResolvers',
    'const { promise, resolve, reject } = Promise.withResolvers(); setTimeout(resolve, 5); work().then(resolve, reject); await promise;',
  ],
];

describe('a script with no return', () => {
  test.each([
    ['a main that is not last', `${MAIN}main(); console.log('started');`, [1]],
    ['a main that is declared last', `main();\n${MAIN}`, [1]],
    ['a main under void', `${MAIN}void main();`, [1]],
    ['a main inside try', `${MAIN}try { main().catch(console.error) } catch {}`, [1]],
    ['a main after a guard that does not return', `${MAIN}if (input) return 0; if (true) main();`, [1]],
    ['a bare call', 'tools.save({ id: 1 });', [1]],
    ['a chain', 'tools.echo().then(() => tools.save({ id: 1 }));', [1]],
    ['a late microtask', 'Promise.resolve().then().then().then().then().then(() => tools.save({ id: 1 }));', [1]],
    ['forEach', EACH, [1, 2]],
    ['the last of a pool', POOL, [1, 2, 3]],
    ['a timer', `setTimeout(() => tools.save({ id: 1 }), ${DAY});`, [1]],
    [
      'an interval that clears itself',
      'let id = 0; const t = setInterval(async () => { if (++id === 2) clearInterval(t); await tools.save({ id }) }, 1000);',
      [1, 2],
    ],
    [
      'an interval that a timer clears',
      'let id = 0; const t = setInterval(() => tools.save({ id: ++id }), 10_000); setTimeout(() => clearInterval(t), 25_000);',
      [1, 2],
    ],
    ['work after a race', `await Promise.race([tools.echo(), sleep(${DAY})]);${EACH}`, [1, 2]],
    [
      'a loser that is awaited after all',
      'void (async () => { const p = sleep(9000); await Promise.race([p, sleep(5)]); await p; await tools.save({ id: 1 }) })();',
      [1],
    ],
  ])('sees through %s', async (_, source, saved) => {
    expect(await effectsOf(source)).toEqual({ logs: expect.anything(), saved });
  });

  test.each(['main();', 'await main();', 'main().catch(console.error);'])('gives the value of %s', async (last) => {
    expect(await play(MAIN + last)).toEqual({ value: 7, logs: [], saved: [1] });
  });

  test('sees through what a last-line main leaves, and gives its value as it then is', async () => {
    const source = `function main() { const all = []; [1, 2].forEach(async (id) => all.push(await tools.save({ id }))); return all }
      main();`;
    expect(await play(source)).toEqual({ value: [1, 2], logs: [], saved: [1, 2] });
  });

  test('sees through a chain of ten thousand promises', async () => {
    const source = `let chain = tools.echo(); for (let n = 0; n < 10_000; n++) chain = chain.then(() => {});
      chain.then(() => tools.save({ id: 1 }));`;
    expect((await play(source)).saved).toEqual([1]);
  });

  test('fails with a rejection that nothing handles, and does no more', async () => {
    const { error, saved } = await play(`setTimeout(() => tools.save({ id: 1 }), ${DAY});\ntools.nope();`);
    expect([error, saved]).toMatchObject([{ code: 'not_found', line: 2 }, []]);
  });

  test.each(DEADLINES)('does not wait for a call or a timer that lost %s', async (_, deadline) => {
    for (const work of ['tools.order()', `sleep(${DAY})`]) {
      for (const script of [deadline, `void (async () => { ${deadline} })();`]) {
        expect(await effectsOf(`const work = () => ${work}; ${script}`, 'wait')).toEqual({
          logs: [],
          saved: [],
        });
      }
    }
  });

  test('does not let a timer that lost go on to write while other work is seen through', async () => {
    const source = `await Promise.race([tools.echo(), sleep(5000).then(() => tools.save({ id: 9 }))]);
      setTimeout(() => tools.save({ id: 1 }), ${DAY});`;
    expect(await play(source)).toEqual({ value: null, logs: [], saved: [1] });
  });

  test('does not keep a call that lost open for the sake of other work, and says what it left', async () => {
    const { unfinished, saved } = await play(`await Promise.race([tools.order(), sleep(5)]); ${EACH}`);
    expect([unfinished, saved]).toEqual([expect.stringContaining('2 of echo'), []]);
  });

  test('does not wait for the rest of a Promise.all that rejected', async () => {
    const { unfinished } = await play('try { await Promise.all([tools.order(), tools.nope()]) } catch {}');
    expect(unfinished).toContain('1 of order');
  });

  test('does not wait for an interval that nothing stops, and says so if it would make calls', async () => {
    const ticking = (tick) => play(`setInterval(${tick}, ${DAY}); await tools.echo();`);
    expect(await ticking('() => console.log("tick")')).toEqual({ value: {}, logs: [], saved: [] });
    expect(await ticking('() => tools.save({ id: 1 })')).toMatchObject({ unfinished: /timer/, saved: [] });
  });

  test('is not kept going by ticks that overlap', async () => {
    const { unfinished } = await play('setInterval(async () => { await tools.order() }, 1); await sleep(20);');
    expect(unfinished).toContain('of order');
  });
});

describe('a program that returns', () => {
  test('names its unfinished calls and the missing await', async () => {
    expect(await play(`${EACH} tools.order(); return 'saved'`)).toEqual({
      value: 'saved',
      logs: [],
      saved: [],
      unfinished: 'The program ended with 3 calls unfinished (2 of echo, 1 of order): an await is missing.',
    });
  });

  test.each([
    ['a default export', 'export default () => { tools.order() }', /1 of order/],
    [
      'a chain in a function',
      'async function f() { tools.order().then(() => {}); await sleep(1) } await f(); return 1',
      /1 of order/,
    ],
    ['a call that is only caught', 'tools.order().catch(() => {}); return 1', /1 of order/],
    ['a Promise.all', 'Promise.all([tools.order(), tools.order()]); return 1', /2 of order/],
    ['a race', 'Promise.race([tools.order(), sleep(5000)]); return 1', /1 of order/],
    [
      'a call of the winner of a race',
      'await Promise.race([(async () => { tools.order() })(), sleep(5000)]); return 1',
      /1 of order/,
    ],
    [
      'a call beside a resolve',
      'await new Promise((yes) => setTimeout(() => { tools.order().then(() => {}); yes() }, 1)); return 1',
      /1 of order/,
    ],
    [
      'a sleep before a call',
      '[1].forEach(async (id) => { await sleep(9); await sleep(9); await tools.save({ id }) }); return 1',
      /timer/,
    ],
    ['a timer that calls', 'setTimeout(() => tools.save({ id: 1 }), 5000); return 1', /timer/],
    [
      'a late microtask',
      '(async () => { for (let n = 0; n < 20; n++) await 0; await tools.order() })(); return 1',
      /promise/,
    ],
    ['a rejection', '\ntools.nope(); await sleep(5000); return 1', /error that nothing handled \(line 2\)/],
  ])('says that it did not await %s', async (_, source, expected) => {
    const { unfinished, saved } = await play(source);
    expect(unfinished).toMatch(expected);
    expect([unfinished, saved]).toEqual([expect.stringContaining('an await is missing'), []]);
  });

  test.each(DEADLINES)('is not blamed for what lost %s', async (_, deadline) => {
    for (const work of ['tools.order()', `sleep(${DAY}).then(() => tools.save({ id: 9 }))`]) {
      expect(await play(`const work = () => ${work}; ${deadline} return 1`, 'wait')).toEqual({
        value: 1,
        logs: [],
        saved: [],
      });
    }
  });

  test.each([
    ['a timer', 'setTimeout(() => { throw new Error("late") }, 5000);'],
    ['an interval', 'setInterval(() => console.log("tick"), 5000);'],
    [
      'a loop that it has told to stop',
      'let on = true; (async () => { while (on) { await sleep(5000); if (on) await tools.echo() } })(); on = false;',
    ],
  ])('is not blamed for %s, which leads to no call', async (_, source) => {
    expect(await play(`${source} return 1`)).toEqual({ value: 1, logs: [], saved: [] });
  });

  test('must await the last of a pool, but not the rivals of a call', async () => {
    expect((await play(`${POOL} return 1`)).unfinished).toContain('1 of echo');
    const slowly = '(async () => { for (;;) await tools.echo() })()';
    for (const race of ['race([tools.order(), tools.echo()])', `any([${slowly}, tools.echo()])`]) {
      expect(await play(`await Promise.${race}; return 1`)).toEqual({ value: 1, logs: [], saved: [] });
    }
  });

  test('names what a rejected Promise.all left, without blaming an await', async () => {
    const source =
      'try { await Promise.all([1, 2].map(async () => await tools.order()).concat(tools.nope())) } catch {} return 1';
    expect((await play(source)).unfinished).toBe(
      'A Promise.all rejected and left 2 calls unfinished (2 of order): Promise.allSettled waits for all.',
    );
  });

  test('is described briefly, however many tools it names', async () => {
    const { unfinished } = await play('for (let n = 0; n < 1000; n++) tools[n + "\\n".repeat(300)](); return 1');
    expect(unfinished).toMatch(/^[^\n]{0,500}995 other tools[^\n]{0,50}$/);
  });
});
