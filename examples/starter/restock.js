// A program: it runs in the sandbox, and reaches only the tools of toolwright.config.ts.
export default async function restock() {
  const orders = [];
  for (const { sku, stock, target, price } of await tools.list_parts({})) {
    const quantity = target - stock;
    if (quantity > 0) orders.push(await tools.order_part({ sku, quantity, cost: quantity * price }));
  }
  return orders;
}
