// Stand-ins for three outside services. Nothing here leaves the process, and no money moves.
import { ToolError } from 'toolwright';

/** Always down, so that the cascade has something to fall from. */
export function liveRate(): never {
  throw new ToolError('HTTP 503, service unavailable');
}

const REFERENCE_USD = { USD: 1, EUR: 1.08, GBP: 1.27 };
export type Currency = keyof typeof REFERENCE_USD;

export function referenceRate(from: Currency, to: Currency): number {
  return REFERENCE_USD[from] / REFERENCE_USD[to];
}

const orders = new Map<string, object>();

/** Like a real ordering service, it answers a key that it has seen with the order that it already took. */
export function placeOrder(order: object, key: string): object {
  if (!orders.has(key)) orders.set(key, { orderId: `PO-${key.slice(0, 6).toUpperCase()}`, ...order });
  return orders.get(key)!;
}
