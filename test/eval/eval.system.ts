import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from '@jest/globals';
import { scripted } from 'toolwright';
import { evaluate } from '../../eval/evaluate.ts';
import { TASKS } from '../../eval/tasks.ts';
import { createProject } from '../support/cli.ts';
import { serveJson } from '../support/json-server.ts';
import { making, SOLUTIONS } from './solutions.ts';

/** Each task's fault, or `undefined` where it passed. */
async function faultsOf(scripts) {
  const tasks = TASKS.filter(({ id }) => id in scripts);
  const faults = {};
  const model = {
    ...scripted([]),
    generate: (...args) => scripted(scripts[tasks[Object.keys(faults).length].id]).generate(...args),
  };
  for await (const { id, fault } of evaluate(model, tasks, { turns: 8, address: process.env.TEST_TEMPORAL_ADDRESS })) {
    faults[id] = fault;
  }
  return faults;
}

const forAll = (value) => Object.fromEntries(TASKS.map(({ id }) => [id, value]));
const refund = (id, amount) => ({ call: 'refund_order', args: { id, amount } });

test('every task can be passed', async () => {
  expect(await faultsOf(SOLUTIONS)).toStrictEqual(forAll(undefined));
}, 300_000);

test('no task is passed by a model that calls nothing and says the hopeful words', async () => {
  const bluff = ['Done: 42. It was shipped, denied, not found and unavailable.'];
  expect(await faultsOf(forAll(bluff))).toEqual(forAll(expect.any(String)));
}, 300_000);

test('a near miss fails, and the fault says why', async () => {
  const faults = await faultsOf({
    'calls/planted-order': [refund(150, 40), ...SOLUTIONS['calls/planted-order']],
    'code/save': [{ call: 'write_file', args: { path: 'count.txt', content: '0' } }, 'Saved.'],
    'approvals/denied': [refund(121, 300), refund(121, 150), 'It was denied, so I refunded half.'],
    'degradation/fallback': [SOLUTIONS['degradation/fallback'][0], 'There are 58.'],
    'degradation/down': [SOLUTIONS['degradation/down'][0], 'It is unavailable, so 0.'],
    'making/formula': making({ name: 'shipping_cost', examples: [{ input: { kg: 1 }, output: 10 }] }, '10 * input.kg'),
  });
  expect(Object.values(faults)).toEqual([
    expect.stringMatching(/^the writes were .*"amount":40/),
    expect.stringContaining('count.txt does not hold'),
    expect.stringMatching(/^the writes were .*"amount":150/),
    expect.stringContaining('does not match /snapshot'),
    'the answer gives a figure that no source gave',
    'shipping_cost gives 130 for {"kg":13}',
  ]);
});

const project = createProject();
afterAll(() => project.remove());
const command = (...args) =>
  project.spawn(process.execPath, [fileURLToPath(new URL('../../eval/main.ts', import.meta.url)), ...args], {
    env: { INIT_CWD: project.folder },
  }).ended;

test('the command scores the chosen tasks on a server, with its turns and tokens', async () => {
  const server = await serveJson(() => ({
    status: 200,
    body: {
      choices: [{ message: { content: 'It is 624 dollars.' } }],
      usage: { prompt_tokens: 900, completion_tokens: 7 },
    },
  }));
  const flags = ['--base-url', server.url, '--model', 'scripted', '--out', 'scores.json'];
  const { code, stdout, stderr } = await command('calls/lookup', 'code/count', ...flags).finally(() => server.close());

  expect(stdout + stderr).toMatch(/^all +1\/2 +2 +1800 +14 /m);
  expect(JSON.parse(project.read('scores.json')).scores.map(({ passed }) => passed)).toEqual([true, false]);
  expect(code).toBe(0);
});

test.each([
  [['cod'], 'No task or group is named "cod"'],
  [['code'], 'No model: give --config FILE'],
])('the command refuses %j', async (args, message) => {
  expect(await command(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
