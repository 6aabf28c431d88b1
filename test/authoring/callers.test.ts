import { expect, test } from '@jest/globals';
import { defineTool, z } from '../../src/index.ts';
import { js, workshop } from './support.ts';

const [ANN, BOB] = [{ context: { user: 'ann' } }, { context: { user: 'bob' } }];
const BROKEN = `export default ({ card }) => {\n  if (card !== 'ok') throw new Error('Bad card ' + card);\n  return true;\n};`;
const MENDED = `export default ({ card }) => card === 'ok';`;
const CHECK = { name: 'check', description: 'Checks a card', examples: [{ input: { card: 'ok' }, output: true }] };
const SECRET = { card: 'wombat-4111', quokka: 1 };

/** All that a finished run shows, and that its history holds. */
async function traceOf({ histories }, run) {
  const shown = JSON.stringify([await run.result(), await run.timeline()]);
  const events = (await histories(run.id)).flatMap((history) => history.events);
  const results = events.flatMap((event) => event.activityTaskCompletedEventAttributes?.result?.payloads ?? []);
  return shown + results.map(({ data }) => Buffer.from(data ?? []).toString()).join();
}

test('a repair is tried on the input that failed for another caller, and is shown none of it', async () => {
  let draft = BROKEN;
  const made = await workshop({ drafts: () => js(draft), authoring: { review: 'always' } });
  const { tools, call, answer, prompts } = made;
  const adding = await tools.add({ ...CHECK, code: BROKEN });
  await answer(adding, true);
  await adding.result();
  await call('check', SECRET, ANN);

  const failing = await tools.repair('check', BOB);
  expect((await failing.result()).error.message).toContain('It still fails on the input that it last failed on');
  draft = MENDED;
  const passing = await tools.repair('check', BOB);
  expect((await answer(passing, true)).args.tests).toContainEqual({
    label: 'The trial on the sample',
    status: 'unchecked',
    note: expect.stringContaining("another caller's"),
  });
  const seen = [
    await traceOf(made, failing),
    await traceOf(made, passing),
    ...prompts('generate'),
    ...prompts('cases'),
  ];
  expect(seen.join()).not.toMatch(/wombat|quokka/);
});

test('the caller whose input failed is shown it', async () => {
  const { add, call, tools } = await workshop({ drafts: () => js(BROKEN) });
  await add({ ...CHECK, code: BROKEN });
  await call('check', SECRET, ANN);
  expect((await (await tools.repair('check', ANN)).result()).error.message).toContain('wombat-4111');
});

test("a repair reads nothing with another caller's input", async () => {
  const asked = [];
  const lookUp = defineTool({
    name: 'look_up',
    description: 'Looks up a card',
    input: z.object({ card: z.string() }),
    effect: 'read',
    run: ({ card }, { context }) => asked.push([context.user, card]),
  });
  const reading = (code) => code.replace('({ card }) => {', 'async ({ card }) => { await tools.look_up({ card });');
  const { add, call, tools } = await workshop({ tools: [lookUp], drafts: () => js(reading(BROKEN)) });
  await add({ ...CHECK, uses: ['look_up'], code: reading(BROKEN) });
  await call('check', { card: SECRET.card }, ANN);
  await (await tools.repair('check', BOB)).result();
  expect(asked.filter(([, card]) => card !== 'ok')).toEqual([['ann', SECRET.card]]);
});

test("an example that one caller's agent gave binds later versions, and no other caller is shown it", async () => {
  const examples = [{ input: { card: 'wombat-4111' }, output: false }];
  const agent = [{ call: 'create_tool', args: { ...CHECK, examples } }, 'Made.'];
  let draft = MENDED;
  const { run, tools, prompts } = await workshop({ agent, drafts: () => js(draft) });
  await run('Check my card', ANN);
  const before = [prompts('generate').length, prompts('cases').length];
  expect((await (await tools.repair('check', BOB)).result()).result.version).toBe(2);
  draft = BROKEN;
  const failing = await tools.repair('check', BOB);
  expect((await failing.result()).error.code).toBe('tests_failed');
  const asked = [...prompts('generate').slice(before[0]), ...prompts('cases').slice(before[1])];
  expect(JSON.stringify([await failing.result(), await failing.timeline(), asked])).not.toContain('wombat');
  expect((await (await tools.repair('check', ANN)).result()).error.message).toContain('wombat');
});

test('examples that came with a context are shown to no other caller, and those of a deploy to all', async () => {
  const { add, tools, prompts } = await workshop({ drafts: () => js(BROKEN) });
  const refused = (card) => ({ ...CHECK, code: MENDED, examples: [{ input: { card }, output: false }] });
  await add(refused('public-0000'));
  await add(refused('wombat-4111'), ANN);
  const failing = await tools.repair('check', BOB);
  const seen = JSON.stringify([await failing.result(), await failing.timeline(), prompts('generate')]);
  expect(seen).toContain('public-0000');
  expect(seen).not.toContain('wombat');
});
