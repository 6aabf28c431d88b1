import { defineTool, scripted, z } from '../../src/index.ts';
import { openStore } from '../../src/store/store.ts';
import { harness } from '../support/harness.ts';

export const js = (code) => `\`\`\`js\n${code}\n\`\`\``;

export const SLUGIFY = {
  name: 'slugify',
  description: 'Turns text into a URL slug',
  examples: [{ input: { text: 'Hi there' }, output: 'hi-there' }],
};
export const RIGHT = `export default ({ text }) => text.toLowerCase().match(/[a-z0-9]+/g).join('-');`;
export const slugCase = (text, output) => ({ input: { text }, output });
export const CASES = [slugCase('A b c', 'a-b-c'), slugCase('One', 'one'), slugCase('x,  Y!', 'x-y')];

/** A harness whose scripted model keeps its requests. `drafts` and `agent` are its lines. */
export async function workshop({ drafts = [], cases = [], agent = [], ...config } = {}) {
  const model = scripted({ generate: drafts, cases: [{ json: { cases } }], agent });
  const requests = [];
  const generate = (request, options) => (requests.push(request), model.generate(request, options));
  const models = [{ ...model, generate }];
  const base = await harness({ models, agent: { createTools: true }, ...config });
  const { tools } = base.client;
  return {
    ...base,
    tools,
    histories: (runId) => base.histories(runId),
    /** Every request for this purpose, as text. */
    prompts: (purpose) => requests.filter((each) => each.purpose === purpose).map((each) => JSON.stringify(each)),
    create: async (spec, options) => (await tools.create(spec, options)).result(),
    add: async (manifest, options) => (await tools.add(manifest, options)).result(),
    /** Leaves a current version with only the fields that the first release stored. */
    addAsReleased: async (manifest, changes = {}) => {
      await (await tools.add(manifest)).result();
      const store = await openStore(base.settings);
      const { record } = await store.madeTools.current('default', manifest.name);
      const { calls: _calls, cases: _cases, owners: _owners, ...released } = record;
      const evidence = { ...record.evidence, ...changes };
      await store.madeTools.add('default', { ...released, evidence }, manifest.name).finally(() => store.close());
    },
    /** Answers the run's next question, and gives it. */
    answer: async (run, approved, note) => {
      const [question] = await base.questions(run);
      await base.client.decide(question.id, { approved, by: 'ops', note });
      return question;
    },
  };
}

/** A shop's tools. `bought` is what really happened. */
export function shop() {
  const bought = [];
  const read = (name, input, output, run) =>
    defineTool({ name, description: name, input, output, effect: 'read', run });
  const tools = [
    read(
      'get_order',
      z.object({ id: z.number() }),
      z.object({ customerId: z.string(), total: z.number() }),
      ({ id }) => ({
        customerId: `c${id}`,
        total: id * 10,
      }),
    ),
    read('get_customer', z.object({ id: z.string() }), z.object({ email: z.string() }), ({ id }) => ({
      email: `${id}@example.com`,
    })),
    defineTool({
      name: 'buy',
      description: 'Buy',
      input: z.object({ amount: z.number() }),
      effect: 'write',
      expose: 'both',
      confirm: ({ amount }) => amount >= 1000,
      run: ({ amount }) => ({ receipt: bought.push(amount) }),
    }),
    defineTool({
      name: 'wipe',
      description: 'Wipe',
      input: z.object({}),
      effect: 'write',
      run: () => bought.push('all'),
    }),
  ];
  return { tools, bought };
}
