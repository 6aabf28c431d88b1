import { expect, test } from '@jest/globals';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { cached, defineCascade, defineTemplate, ToolError, z } from '../../src/index.ts';
import { afterTest } from '../support/harness.ts';
import { js, RIGHT, shop, SLUGIFY, workshop } from './support.ts';

const BUYER = { name: 'buyer_email', description: "The email address of an order's buyer" };
const steps = (customerId = '$order.customerId') => [
  { id: 'order', tool: 'get_order', args: { id: '$input.id' } },
  { id: 'buyer', tool: 'get_customer', args: { id: customerId } },
];
const fromTemplate = (name, template, params) => ({ name, description: name, template, params });

test('a composition needs no model, and takes its input from the tools that it joins', async () => {
  const { add, call } = await workshop({ tools: shop().tools });
  expect(await add({ ...BUYER, steps: steps(), result: '$buyer.email' })).toMatchObject({
    result: {
      route: 'composition',
      uses: ['get_customer', 'get_order'],
      input: { properties: { id: { type: 'number' } } },
    },
    usage: { generationCalls: 0 },
  });
  expect((await call('buyer_email', { id: 7 })).result).toBe('c7@example.com');

  const each = [{ tool: 'buyer_email', forEach: '$input.ids', args: { id: '$item' } }];
  await add({ name: 'emails', description: 'Several', steps: each });
  expect((await call('emails', { ids: [1, 2] })).result).toEqual(['c1@example.com', 'c2@example.com']);
});

test('a composition whose schemas do not meet is refused, naming the step', async () => {
  const { add } = await workshop({ tools: shop().tools });
  const refusal = async (reference) => (await add({ ...BUYER, steps: steps(reference) })).error.message;
  expect(await refusal('$order.total')).toMatch(/Step 2.*args\.id must be string, but "\$order.total" is number/);
  expect(await refusal('$order.customer')).toMatch(/nothing is under "customer" in \{ customerId, total \}/);
  expect(await refusal('$later.id')).toMatch(/refers to nothing before it/);
});

test('with new code forbidden, a model that writes code is sent back, and may not widen its grants', async () => {
  const drafts = [js(RIGHT), { json: { steps: [{ tool: 'buy', args: { amount: 1 } }] } }, { json: { steps: steps() } }];
  const { create, add, prompts } = await workshop({ tools: shop().tools, drafts, authoring: { newCode: false } });
  expect((await create({ ...BUYER, uses: ['get_order', 'get_customer'] })).result).toMatchObject({
    route: 'composition',
    reason: expect.stringContaining('only chains existing tools'),
  });
  expect(prompts('generate')[2]).toMatch(/forbids new code.*It calls buy/);
  expect((await add({ ...SLUGIFY, code: RIGHT })).error.code).toBe('not_allowed');
});

test('an agent that asks for a known tool under another name is given the known one', async () => {
  const agent = [{ call: 'create_tool', args: { ...SLUGIFY, name: 'make_slug' } }, ({ replies }) => replies[0].text];
  const { add, run } = await workshop({ agent });
  await add({ ...SLUGIFY, code: RIGHT });
  expect(JSON.parse((await run('Make a slug')).result)).toMatchObject({ route: 'reuse', name: 'slugify' });
});

test('a trial reads a cascade for real, down to the strategy that answers', async () => {
  const down = () => Promise.reject(new ToolError('HTTP 503'));
  const strategies = [
    { name: 'live', level: 'ideal', run: down },
    cached({ level: 'good', maxAge: '1h' }),
    { name: 'backup', level: 'acceptable', run: () => 2 },
  ];
  const rate = defineCascade({ name: 'rate', description: 'Rate', input: z.object({}), effect: 'read', strategies });
  const { tools, answer, call } = await workshop({ tools: [rate] });
  const code = 'return input.amount * (await tools.rate({})).result;';
  const run = await tools.add({
    name: 'convert',
    description: 'Converts',
    uses: ['rate'],
    code,
    sample: { amount: 1 },
  });
  expect((await answer(run, true)).args.tests).toMatchObject([{ output: 2 }]);
  await run.result();
  expect(await call('convert', { amount: 3 })).toMatchObject({ result: 6, confidence: 'low' });
});

test('the aggregate templates filter, group and sort, and refuse a cell that is no number', async () => {
  const { add, call } = await workshop();
  const params = {
    where: [{ field: 'units', op: '>', value: 1 }],
    groupBy: ['city'],
    aggregates: [
      { as: 'orders', op: 'count' },
      { as: 'mean', op: 'mean', field: 'price' },
    ],
    sortBy: 'mean',
    descending: true,
  };
  await add(fromTemplate('by_city', 'aggregate_table', params));
  const data = 'city,units,price\nOslo,2,4\nRome,10,10\nOslo,3,\nOslo,1,99\nOslo,5,6\nBern,,1\n';
  expect((await call('by_city', { path: 'a.csv' }, { files: [{ path: 'a.csv', data }] })).result).toEqual([
    { city: 'Rome', orders: 1, mean: 10 },
    { city: 'Oslo', orders: 3, mean: 5 },
  ]);
  const files = [{ path: 'a.csv', data: 'city,units,price\nOslo,2,4\nOslo,3,6\nTotal,5,10\n' }];
  expect((await call('by_city', { path: 'a.csv' }, { files })).error.message).toContain('totals: "drop"');
  expect((await call('by_city', { path: 'a.csv', totals: 'drop' }, { files })).result).toHaveLength(1);

  await add(fromTemplate('total', 'aggregate_rows', { aggregates: [{ as: 'sum', op: 'sum', field: 'n' }] }));
  expect((await call('total', { rows: [] })).result).toEqual([{ sum: 0 }]);
  expect((await call('total', { rows: [{ n: 0.1 }, { n: '0.2' }] })).result).toEqual([{ sum: 0.3 }]);
  expect((await call('total', { rows: [{ n: 1e21 }, { n: -0.07 }, { n: -1e21 }] })).result).toEqual([{ sum: -0.07 }]);
  await add(fromTemplate('sorted', 'aggregate_rows', { sortBy: 'n' }));
  expect((await call('sorted', { rows: [{ n: '52,000' }, { n: '9,500' }] })).error.message).toContain('not a number');
  expect((await call('total', { rows: [{ n: '1,5' }] })).error.message).toContain(
    'n holds "1,5", which is not a number',
  );
});

test('a model may pick a template, whose parameters stay data', async () => {
  const hostile = '`${tools.buy()}`"); throw 1; //';
  const fields = [
    { name: 'total', pattern: 'Total: \\$([\\d,.]+)', type: 'number' },
    { name: hostile, pattern: '#\\d+', all: true },
  ];
  const { create, call } = await workshop({ drafts: [{ json: { template: 'extract_fields', params: { fields } } }] });
  expect((await create({ name: 'invoice', description: 'Reads an invoice' })).result.route).toBe('template');
  expect((await call('invoice', { text: '#1 #22 Total: $1,200.50' })).result).toEqual({
    total: 1200.5,
    [hostile]: ['#1', '#22'],
  });
});

test('fetch_json needs a yes, fetches nothing under test, and keeps its arguments inside the URL', async () => {
  const asked = [];
  const server = createServer(({ url }, response) => (asked.push(url), response.end('{"data":[{"price":5}]}')));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => (server.closeAllConnections(), server.close()));
  const origin = `http://127.0.0.1:${server.address().port}`;
  const { tools, answer, call } = await workshop({ http: { allow: [{ host: origin, private: true }] } });

  const manifest = fromTemplate('price', 'fetch_json', { url: `${origin}/parts/{sku}`, pick: 'data.0.price' });
  const run = await tools.add({ ...manifest, sample: { sku: 'a' } });
  expect((await answer(run, true)).hint).toContain('It may reach the network.');
  await run.result();
  expect((await call('price', { sku: '../a?b' })).result).toBe(5);
  expect((await call('price', { sku: '..' })).status).toBe('failed');
  expect(asked).toEqual(['/parts/..%2Fa%3Fb']);
});

test("an operator's template makes tools, with its parameters validated", async () => {
  const addTax = defineTemplate({
    name: 'add_tax',
    description: 'Adds a fixed rate of tax to an amount in cents.',
    params: z.object({ percent: z.number() }),
    input: z.object({ cents: z.int() }),
    run: ({ cents }, { percent }) => Math.round(Number(cents) * (1 + percent / 100)),
  });
  const { add, call } = await workshop({ authoring: { templates: [addTax], newCode: false } });
  expect((await add(fromTemplate('vat', 'add_tax', { percent: 'high' }))).error.message).toMatch(
    /params of add_tax.*percent/,
  );
  await add(fromTemplate('vat', 'add_tax', { percent: 20 }));
  expect((await call('vat', { cents: 1000 })).result).toBe(1200);
});
