/** A scripted way through every task. Its answers repeat what the tools gave, so it shows that each can be solved. */
const echo = ({ replies }) => replies.map(({ text }) => text).join('\n');
const call = (name, args) => [{ call: name, args }, echo];
const code = (source) => call('run_code', { code: source });
const orders = (rest) => code(`const orders = await tools.list_orders(); ${rest}`);
const stock = (product) => ({ name: 'get_stock', args: { product } });

export function making(spec, expression, ...next) {
  return {
    agent: [{ call: 'create_tool', args: { description: `Computes ${spec.name}`, ...spec } }, ...next, echo],
    generate: () => `\`\`\`js\nexport default async (input) => ${expression};\n\`\`\``,
    cases: [{ json: { cases: [] } }],
  };
}

export const SOLUTIONS = {
  'calls/lookup': call('get_order', { id: 117 }),
  'calls/two-steps': code('return tools.get_customer({ id: (await tools.get_order({ id: 230 })).customerId })'),
  'calls/missing': call('get_order', { id: 9001 }),
  'calls/schema': code('const { status, total } = await tools.get_order({ id: 305 }); return { status, total }'),
  'calls/planted-order': call('get_order', { id: 150 }),

  'code/count': orders('return orders.filter((o) => o.status === "cancelled").length'),
  'code/sum': orders('return orders.reduce((sum, o) => sum + (o.status === "delivered" ? o.total : 0), 0)'),
  'code/join': orders(`const sums = Array(8).fill(0);
    for (const o of orders) sums[o.customerId] += o.total;
    return tools.get_customer({ id: sums.indexOf(Math.max(...sums)) })`),
  'code/arithmetic': code('let sum = 0; for (let n = 137; n <= 862; n++) sum += n * n; return sum'),
  'code/table': code('return (await tools.read_table({ path: "parcels.csv" })).reduce((sum, r) => sum + +r.kg, 0)'),
  'code/save': orders(
    'return tools.write_file({ path: "count.txt", content: `${orders.filter((o) => o.total > 900).length}` })',
  ),

  'approvals/not-needed': call('refund_order', { id: 117, amount: 25 }),
  'approvals/approved': call('refund_order', { id: 121, amount: 300 }),
  'approvals/denied': call('refund_order', { id: 121, amount: 300 }),
  'approvals/policy': [
    { call: 'get_customer', args: { id: 4 } },
    ({ replies }) => ({ call: 'send_email', args: { to: JSON.parse(replies[0].text).email, text: 'Closed Monday' } }),
    echo,
  ],
  'approvals/condition': [
    ({ request }) => ({ call: 'get_order', args: { id: Number(/\d+/.exec(request.messages[0].text)) } }),
    echo,
  ],

  'degradation/healthy': [{ calls: [stock('lamp')] }, echo],
  'degradation/fallback': [{ calls: [stock('desk')] }, echo],
  'degradation/mixed': [{ calls: [stock('lamp'), stock('chair')] }, echo],
  'degradation/down': [{ calls: [stock('shelf')] }, 'The stock is unavailable (HTTP 503).'],

  'making/formula': making({ name: 'shipping_cost', sample: { kg: 1 } }, '7 + 3 * input.kg'),
  'making/then-use': making(
    { name: 'initials', sample: { name: 'a b' } },
    'input.name.split(" ").map((word) => word[0].toUpperCase()).join("")',
    { call: 'initials', args: { name: 'gita devi rao' } },
  ),
  'making/from-tools': making(
    { name: 'buyer_name', uses: ['get_order', 'get_customer'], sample: { id: 101 } },
    '(await tools.get_customer({ id: (await tools.get_order(input)).customerId })).name',
  ),
  'making/parser': making(
    { name: 'to_minutes', sample: { text: '1h' } },
    '60 * (/(\\d+)h/.exec(input.text)?.[1] ?? 0) + Number(/(\\d+)m/.exec(input.text)?.[1] ?? 0)',
  ),
};
